#include "operator/kube/api.h"

#include <fmt/format.h>

#include <cassert>
#include <exception>
#include <utility>

#include "operator/kube/line_splitter.h"
#include "operator/kube/metrics.h"
#include "operator/kube/sleep.h"
#include "registry/base/text.h"

namespace eurekapeer::kube {
namespace {

using namespace std::chrono_literals;

constexpr const char* kApplyContentType = "application/apply-patch+yaml";

// `kMaxEventBytes` is several times the size of the largest object that an API server stores.
constexpr std::size_t kMaxEventBytes = std::size_t{16} << 20;

constexpr int kMaxRetryCount = 10;

std::string build_collection_path(const Kind& kind, const std::string& ns) {
  return fmt::format("{}/{}/{}{}", kind.api_version == "v1" ? "api" : "apis", kind.api_version,
                     ns.empty() ? "" : "namespaces/" + net::percent_encode(ns) + '/', kind.plural);
}

std::string build_object_path(const Kind& kind, const ObjectKey& key) {
  return build_collection_path(kind, key.ns) + '/' + net::percent_encode(key.name);
}

std::string build_list_target(const ObjectSelector& selector) {
  return build_collection_path(selector.kind, selector.ns) +
         "?labelSelector=" + net::percent_encode(selector.label_selector);
}

std::string build_apply_target(const std::string& path) {
  return fmt::format("{}?fieldManager={}&force=true", path, kFieldManager);
}

// A server that is throttling or starting sends a Retry-After header.
std::optional<Duration> get_retry_delay(const net::ClientResponse& reply) {
  const auto seconds = eurekapeer::text::to_number<unsigned>(reply.get_header("retry-after"));
  if (!seconds || (reply.status != 429 && reply.status < 500)) return std::nullopt;
  return std::min<Duration>(std::chrono::seconds(*seconds), 30s);
}

void throw_on_error(const net::ClientRequest& call, const net::ClientResponse& reply) {
  if (reply.is_success()) return;
  const std::string message = get_string(Json::parse(reply.body, nullptr, false), {"message"});
  throw ApiError(reply.status, fmt::format("{} /{}: {}", call.method,
                                           call.target.substr(0, call.target.find('?')),
                                           message.empty() ? reply.format_summary() : message));
}

Json parse_reply(const net::ClientRequest& call, const net::ClientResponse& reply) {
  throw_on_error(call, reply);
  // The JSON parser's exception message would quote the body, which may be a Secret.
  Json body = Json::parse(reply.body, nullptr, false);
  if (body.is_discarded()) {
    throw ApiError(
        reply.status,
        fmt::format("invalid API server response: the body is not JSON (HTTP {}, {} bytes)",
                    reply.status, reply.body.size()));
  }
  return body;
}

}  // namespace

bool ApiError::is_rejection() const {
  // Server-side apply reports an unknown field as an internal server error.
  if (status == 500) return std::string_view(what()).contains("failed to create typed patch");
  return status == 400 || status == 403 || status == 422;
}

Api::Api(RestConfig config)
    : credentials_(std::make_shared<Credentials>(std::move(config), kMaxWatchDuration)) {}

Api Api::with_stop_token(std::stop_token stop_token) const {
  Api api_copy = *this;
  api_copy.stop_token_ = std::move(stop_token);
  return api_copy;
}

std::optional<Json> Api::get_object(const Kind& kind, const ObjectKey& key) const {
  const net::ClientRequest call{.target = build_object_path(kind, key)};
  const net::ClientResponse reply = send_request(call);
  if (reply.status == 404) return std::nullopt;
  return std::make_optional(parse_reply(call, reply));
}

std::string Api::get_namespace_uid(const std::string& ns) const {
  return get_string(read_json(build_object_path(kNamespace, {.name = ns})), {"metadata", "uid"});
}

std::string Api::list_objects(const ObjectSelector& selector, const Visitor& visitor) const {
  for (std::string continue_token;;) {
    const Json page = read_json(build_list_target(selector) +
                                "&limit=100&continue=" + net::percent_encode(continue_token));
    for (const Json& listed_object : get_field(page, {"items"})) visitor(listed_object);
    continue_token = get_string(page, {"metadata", "continue"});
    if (continue_token.empty()) return get_string(page, {"metadata", "resourceVersion"});
  }
}

void Api::watch_objects(const ObjectSelector& selector, const std::string& resource_version,
                        std::chrono::seconds duration, const Visitor& visitor,
                        const std::stop_token& stop_token) const {
  assert(duration <= kMaxWatchDuration);
  const std::string target = fmt::format(
      "{}&watch=1&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
      build_list_target(selector), net::percent_encode(resource_version), duration.count());

  const auto stream_events = [&](const Credentials::Session& session,
                                 const net::ClientRequest& call) {
    // `stream_response` preserves only an exception's message, but `run_watch_loop` needs
    // `ApiError::status`.
    std::exception_ptr exception;
    LineSplitter line_splitter(kMaxEventBytes);
    const auto on_data = [&](std::string_view chunk) {
      try {
        line_splitter.feed_chunk(chunk,
                                 [&visitor](std::string_view line) { visitor(Json::parse(line)); });
      } catch (const std::exception&) {
        exception = std::current_exception();
        throw;
      }
    };
    net::ClientResponse reply = session.watch_client.stream_response(call, on_data, stop_token);
    if (exception) std::rethrow_exception(exception);
    return reply;
  };
  const net::ClientRequest watch_call{.target = target};
  throw_on_error(watch_call, send_request_with_retries(watch_call, stream_events, stop_token));
}

Json Api::apply_object(const Kind& kind, const Json& object) const {
  return write_json("PATCH", build_apply_target(build_object_path(kind, get_key(object))),
                    kApplyContentType, object);
}

void Api::apply_status(const Kind& kind, const ObjectKey& key, const Json& status) const {
  Json object = make_object(kind, key);
  object["status"] = status;
  write_json("PATCH", build_apply_target(build_object_path(kind, key) + "/status"),
             kApplyContentType, object);
}

void Api::create_object(const Kind& kind, const Json& object) const {
  write_json("POST", build_collection_path(kind, get_key(object).ns), "application/json", object);
}

void Api::patch_object(const Kind& kind, const ObjectKey& key, const Json& patch) const {
  write_json("PATCH", build_object_path(kind, key), "application/merge-patch+json", patch);
}

void Api::delete_object(const Kind& kind, const ObjectKey& key) const {
  write_json("DELETE", build_object_path(kind, key), "application/json", Json::object());
}

void Api::replace_object(const Kind& kind, const Json& object) const {
  write_json("PUT", build_object_path(kind, get_key(object)), "application/json", object);
}

Json Api::read_json(std::string target) const {
  const net::ClientRequest call{.target = std::move(target)};
  return parse_reply(call, send_request(call));
}

Json Api::write_json(std::string method, std::string target, const char* content_type,
                     const Json& body) const {
  // `error_handler_t::replace` is needed because a status message may contain invalid UTF-8.
  const net::ClientRequest call{std::move(method),
                                std::move(target),
                                {{"Content-Type", content_type}},
                                body.dump(-1, ' ', false, Json::error_handler_t::replace)};
  return parse_reply(call, send_request(call));
}

net::ClientResponse Api::send_request_with_retries(net::ClientRequest call,
                                                   const Transport& transport,
                                                   const std::stop_token& stop_token) const {
  call.headers["Accept"] = "application/json";
  call.headers["User-Agent"] = fmt::format("{}/{}", kFieldManager, EUREKAPEER_VERSION);
  for (int retry_count = 0;; ++retry_count) {
    const Credentials::Session session =
        credentials_->get_session(std::chrono::system_clock::now());
    if (!session.token.empty()) call.headers["Authorization"] = "Bearer " + session.token;
    net::ClientResponse reply = transport(session, call);
    metrics::count_request(call.method, reply.status);
    if (reply.status == 401) credentials_->invalidate_session();
    const auto retry_delay = get_retry_delay(reply);
    if (!retry_delay || retry_count == kMaxRetryCount) return reply;
    sleep_for(*retry_delay, stop_token);
  }
}

net::ClientResponse Api::send_request(net::ClientRequest call) const {
  const auto transport = [this](const Credentials::Session& session,
                                const net::ClientRequest& authenticated_call) {
    return session.request_client.send_request(authenticated_call, stop_token_);
  };
  return send_request_with_retries(std::move(call), transport, stop_token_);
}

}  // namespace eurekapeer::kube
