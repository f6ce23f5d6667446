#include "registry/client/connection.h"

#include <fmt/format.h>

#include "registry/base/text.h"
#include "registry/protocol/cookie.h"
#include "registry/protocol/encode.h"
#include "registry/protocol/node_status.h"

namespace eurekapeer::client {
namespace {

using protocol::Format;

std::string build_app_path(std::string_view app) {
  return "apps/" + net::percent_encode(app);
}

std::string build_instance_path(std::string_view app, std::string_view id) {
  return fmt::format("{}/{}", build_app_path(app), net::percent_encode(id));
}

// Returns whether every server would return the same status as `reply`. A starting stock server
// returns 403, which is not final.
bool is_final(const net::ClientResponse& reply) {
  return reply.is_success() || reply.status == 400 || reply.status == 404;
}

std::string format_reply_error(const net::Url& server, const net::ClientResponse& reply) {
  std::string error = server.to_string() + ": " + reply.format_summary();
  if (reply.status == 401) {
    return error + (server.login ? ", invalid user name or password"
                                 : ", authentication is required, but the URL has no login");
  }
  const std::string reason =
      reply.body.empty() ? reply.get_header(protocol::kReasonHeader) : reply.body;
  if (!reason.empty()) error += " " + text::quote_text(reason);
  return error;
}

WriteReceipt parse_write_receipt(const net::ClientResponse& reply) {
  if (reply.get_header(protocol::kDurableHeader) != "false") return {};
  const std::string reason = reply.get_header(protocol::kReasonHeader);
  return {reason.empty() ? fmt::format("the response has no {} header", protocol::kReasonHeader)
                         : text::quote_text(reason)};
}

}  // namespace

Connection::Connection(const std::vector<net::Url>& urls, const net::HttpClient::Options& options,
                       std::stop_token stop_token)
    : failover_(urls.size()), stop_token_(std::move(stop_token)) {
  if (urls.empty()) throw std::invalid_argument("urls must contain at least one service URL");
  for (const net::Url& url : urls) servers_.emplace_back(url, options);
}

CallResult<> Connection::register_instance(const protocol::Instance& instance) {
  return send_write({.method = "POST",
                     .target = build_app_path(instance.app),
                     .body = protocol::encode_instance(instance, Format::json)});
}

CallResult<> Connection::send_heartbeat(const protocol::Instance& instance) {
  std::string target = fmt::format("{}?status={}", build_instance_path(instance.app, instance.id),
                                   to_string(instance.server_fields.status));
  if (instance.last_dirty_timestamp != 0)
    target += fmt::format("&lastDirtyTimestamp={}", instance.last_dirty_timestamp);
  return send_write({.method = "PUT", .target = target});
}

CallResult<> Connection::cancel_registration(std::string_view app, std::string_view id) {
  return send_write({.method = "DELETE", .target = build_instance_path(app, id)});
}

CallResult<> Connection::override_status(std::string_view app, std::string_view id,
                                         std::optional<protocol::Status> status,
                                         std::string_view reason) {
  return write_override(app, id, status, reason).transform([](const WriteReceipt& /*receipt*/) {});
}

CallResult<WriteReceipt> Connection::write_override(std::string_view app, std::string_view id,
                                                    std::optional<protocol::Status> status,
                                                    std::string_view reason) {
  std::vector<std::string> query;
  if (status) query.push_back(fmt::format("value={}", to_string(*status)));
  if (!reason.empty()) query.push_back("reason=" + net::percent_encode(reason));
  return send_request({.method = status ? "PUT" : "DELETE",
                       .target = fmt::format("{}/status{}{}", build_instance_path(app, id),
                                             query.empty() ? "" : "?", fmt::join(query, "&"))})
      .transform(parse_write_receipt);
}

CallResult<std::string> Connection::fetch_override(std::string_view app, std::string_view id) {
  return fetch_document(build_instance_path(app, id) + "/override");
}

CallResult<> Connection::hold_instance(std::string_view app, std::string_view id,
                                       std::string_view address, std::chrono::seconds duration) {
  return send_write(
      {.method = "PUT",
       .target = fmt::format("{}/hold?address={}&seconds={}", build_instance_path(app, id),
                             net::percent_encode(address), duration.count())});
}

CallResult<ListResponse> Connection::fetch_applications(
    const protocol::InstanceCallback& on_instance, std::string_view cursor) {
  CallResult<ListResponse> result = fetch_list("apps/", on_instance, cursor);
  if (is_not_found(result)) result.error().message += "; a service URL usually ends in /eureka/";
  return result;
}

CallResult<ListResponse> Connection::fetch_delta(const protocol::InstanceCallback& on_instance,
                                                 std::string_view cursor) {
  return fetch_list("apps/delta", on_instance, cursor);
}

CallResult<ListResponse> Connection::fetch_application(std::string_view app) {
  return fetch_list(build_app_path(app));
}

CallResult<ListResponse> Connection::fetch_instance(std::string_view app, std::string_view id) {
  return fetch_list(build_instance_path(app, id));
}

CallResult<std::string> Connection::fetch_document(std::string target, Format format) {
  return send_request({.target = std::move(target),
                       .headers = {{"Accept", std::string(get_content_type(format))}}})
      .transform([](net::ClientResponse reply) { return std::move(reply.body); });
}

CallResult<net::ClientResponse> Connection::send_request(net::ClientRequest request) {
  request.headers.try_emplace("Accept", get_content_type(Format::json));
  CallError error;
  for (const std::size_t server_index : failover_.get_server_order()) {
    if (request_hook_) request_hook_(request);
    net::ClientResponse reply = servers_[server_index].send_request(request, stop_token_);
    is_final(reply) ? failover_.record_success(server_index)
                    : failover_.record_failure(server_index);
    if (reply.is_success()) return reply;
    error = {reply.status, format_reply_error(servers_[server_index].get_base_url(), reply)};
    if (is_final(reply)) break;
  }
  return std::unexpected(std::move(error));
}

CallResult<> Connection::send_write(net::ClientRequest request) {
  return send_request(std::move(request)).transform([](const net::ClientResponse& /*reply*/) {});
}

CallResult<ListResponse> Connection::fetch_list(std::string target,
                                                const protocol::InstanceCallback& on_instance,
                                                std::string_view cursor) {
  net::ClientRequest request{.target = std::move(target)};
  if (!cursor.empty())
    request.headers["Cookie"] = fmt::format("{}{}", protocol::kCursorCookie, cursor);
  const auto reply = send_request(std::move(request));
  if (!reply) return std::unexpected(reply.error());
  try {
    return ListResponse{on_instance
                            ? protocol::decode_applications(reply->body, Format::json, on_instance)
                            : protocol::decode_applications(reply->body, Format::json),
                        std::string(protocol::extract_cursor(reply->get_header("set-cookie")))};
  } catch (const protocol::MalformedInput& error) {
    return std::unexpected(
        CallError{reply->status, fmt::format("invalid list response: {}", error.what())});
  }
}

}  // namespace eurekapeer::client
