#include "registry/server/transport.h"

#include <fmt/format.h>

#include <expected>

#include "registry/http/admin/callers.h"
#include "registry/http/admin/mesh.h"
#include "registry/protocol/decode.h"

namespace eurekapeer::server {
namespace {

using replication::PeerError;
using replication::PeerResponse;

enum class RequestKind { message, batch, list };

RequestKind get_request_kind(const replication::PeerRequest& request) {
  if (std::holds_alternative<replication::Message>(request)) return RequestKind::message;
  return std::holds_alternative<protocol::ReplicationBatch>(request) ? RequestKind::batch
                                                                     : RequestKind::list;
}

net::ClientRequest make_message_call(std::string_view route, std::string body) {
  return {.method = "POST",
          .target = std::string(route),
          .headers = {{"Content-Type", std::string(replication::kMessageType)}},
          .body = std::move(body)};
}

net::ClientRequest to_http_call(const replication::PeerRequest& request) {
  if (const auto* message = std::get_if<replication::Message>(&request)) {
    return make_message_call(replication::kMeshRoute, encode_message(*message));
  }
  if (const auto* batch = std::get_if<protocol::ReplicationBatch>(&request)) {
    return {"POST", "peerreplication/batch/", {}, protocol::encode_batch(*batch)};
  }
  return {.target = "apps/"};
}

PeerError classify_reply_error(const net::ClientResponse& reply, RequestKind request_kind,
                               bool is_member) {
  using enum PeerError::Kind;
  if (reply.failure == net::HttpFailure::tls) return {auth_failed, reply.format_summary()};
  if (reply.status == 401) {
    return {auth_failed, is_member ? "mesh secret mismatch (HTTP 401); check eurekapeer.mesh.secret"
                                   : "invalid user name or password (HTTP 401)"};
  }
  // A stock server responds to a list request with 403 just after it has started.
  if (reply.status == 403 && request_kind != RequestKind::list) {
    return {auth_failed,
            "the user lacks permission to replicate, or the peer requires a CSRF token (HTTP 403)"};
  }
  if (request_kind == RequestKind::message && (reply.status == 404 || reply.status == 405)) {
    return {unsupported, "peer is not a mesh member (" + reply.format_summary() + ")"};
  }
  const bool is_content_rejected =
      reply.status == 400 || reply.status == 413 || reply.status == 500;
  if (request_kind == RequestKind::batch && is_content_rejected)
    return {rejected, reply.format_summary()};
  if (reply.status == 404)
    return {unreachable, "no registry at the path of the peer URL (HTTP 404)"};
  const bool is_unreachable =
      reply.failure == net::HttpFailure::refused || reply.failure == net::HttpFailure::dns;
  return {is_unreachable ? unreachable : unresponsive, reply.format_summary()};
}

std::expected<void, PeerError> validate_reply(const net::ClientResponse& reply,
                                              RequestKind request_kind, bool is_member,
                                              const settings::Settings& settings) {
  if (reply.status != 200)
    return std::unexpected(classify_reply_error(reply, request_kind, is_member));
  if (is_member && !http::make_signer(settings).verify_signature(
                       replication::MessageDirection::reply, reply.body,
                       reply.get_header(std::string(replication::kSignatureHeader)))) {
    return std::unexpected(
        PeerError{PeerError::Kind::unreachable,
                  "peer is not a mesh member (response signature is missing or invalid)"});
  }
  return {};
}

protocol::CallerReport parse_caller_report(const net::ClientResponse& reply,
                                           const replication::Peer& peer,
                                           const settings::Settings& settings) {
  const auto make_gap_report = [&](std::string_view reason) {
    return protocol::CallerReport{
        .coverage_gaps = {fmt::format("{} did not report its callers: {}", peer.authority, reason)},
        .unreachable_peers = {peer.authority}};
  };
  if (const auto result =
          validate_reply(reply, RequestKind::message, peer.is_mesh_member, settings);
      !result) {
    return make_gap_report(result.error().reason);
  }
  auto report = protocol::decode_callers(reply.body);
  return report ? std::move(*report) : make_gap_report(report.error());
}

PeerResponse from_http_reply(const net::ClientResponse& reply, RequestKind request_kind,
                             bool is_member, const settings::Settings& settings) {
  if (auto result = validate_reply(reply, request_kind, is_member, settings); !result)
    return std::move(result).error();
  try {
    if (request_kind == RequestKind::batch) return protocol::decode_batch_reply(reply.body);
    if (request_kind == RequestKind::list)
      return protocol::decode_applications(reply.body, protocol::Format::json);
    if (reply.get_header("content-type") == replication::kMessageType)
      return replication::decode_message(reply.body);
    return PeerError{PeerError::Kind::unsupported, "peer is not a eurekapeer server"};
  } catch (const protocol::MalformedInput& error) {
    return PeerError{request_kind == RequestKind::batch ? PeerError::Kind::rejected
                                                        : PeerError::Kind::unresponsive,
                     fmt::format("invalid response: {}", error.what())};
  }
}

}  // namespace

Transport::~Transport() {
  stop_source_.request_stop();
  std::unique_lock lock(mutex_);
  call_completed_.wait(lock, [this] { return in_flight_count_ == 0; });
}

void Transport::set_targets(Targets peers, LoadedSettingsPtr loaded_settings) {
  const std::scoped_lock lock(mutex_);
  const bool has_same_options =
      loaded_settings_ && loaded_settings_->client_keys == loaded_settings->client_keys &&
      loaded_settings_->settings.peers.timeout == loaded_settings->settings.peers.timeout;
  loaded_settings_ = std::move(loaded_settings);
  std::erase_if(clients_, [&](const auto& client) {
    const auto peer = peers.find(client.first);
    return !has_same_options || peer == peers.end() || peer->second != targets_.at(client.first);
  });
  targets_ = std::move(peers);
  for (const auto& [peer, target] : targets_) {
    if (peer.address.empty()) continue;
    net::TlsConfig tls = loaded_settings_->client_keys;
    if (!target.ca_certificates.empty()) tls.ca_certificates = target.ca_certificates;
    clients_.try_emplace(peer, target.url,
                         net::HttpClient::Options{
                             .timeout = loaded_settings_->settings.peers.timeout,
                             .max_reply_bytes = loaded_settings_->settings.limits.max_reply_bytes,
                             .address = peer.address,
                             .tls = std::move(tls)});
  }
}

void Transport::send_call(const replication::PeerCall& call, CompletionCallback on_complete) {
  send_http_call(
      call.peer, to_http_call(call.request),
      [request_kind = get_request_kind(call.request), is_member = call.peer.is_mesh_member,
       on_complete = std::move(on_complete)](const net::ClientResponse& reply,
                                             const LoadedSettingsPtr& loaded_settings) {
        on_complete(from_http_reply(reply, request_kind, is_member, loaded_settings->settings));
      });
}

// The reply is parsed on the thread that waits for the future, to avoid blocking the HTTP client's
// threads.
std::future<protocol::CallerReport> Transport::query_callers(const replication::Peer& peer,
                                                             const protocol::CallerFilter& filter) {
  const auto reply_promise =
      std::make_shared<std::promise<std::pair<net::ClientResponse, LoadedSettingsPtr>>>();
  auto read_report = [peer, reply_future = reply_promise->get_future()]() mutable {
    const auto [http_reply, loaded_settings] = reply_future.get();
    return parse_caller_report(http_reply, peer, loaded_settings->settings);
  };
  send_http_call(peer, make_message_call(http::kLocalCallersRoute, std::string(filter.name)),
                 [reply_promise](const net::ClientResponse& http_reply,
                                 const LoadedSettingsPtr& loaded_settings) {
                   reply_promise->set_value({http_reply, loaded_settings});
                 });
  return std::async(std::launch::deferred, std::move(read_report));
}

void Transport::send_http_call(const replication::Peer& peer, net::ClientRequest call,
                               ReplyCallback on_reply) {
  std::unique_lock lock(mutex_);
  const LoadedSettingsPtr loaded_settings = loaded_settings_;
  const auto iterator = clients_.find(peer);
  if (iterator == clients_.end()) {
    lock.unlock();
    return on_reply({.failure = net::HttpFailure::dns}, loaded_settings);
  }
  const net::HttpClient client = iterator->second;
  ++in_flight_count_;
  lock.unlock();

  call.headers.insert({{"Accept", "application/json"}, protocol::kServerIdentityHeader});
  if (call.method == "GET") call.headers[protocol::kCallersHeader] = protocol::kNoCallersValue;
  if (peer.is_mesh_member) {
    call.headers[std::string(replication::kSignatureHeader)] =
        http::make_signer(loaded_settings->settings)
            .sign_body(replication::MessageDirection::request, call.body);
  }
  const auto handle_reply = [this, loaded_settings,
                             on_reply = std::move(on_reply)](const net::ClientResponse& reply) {
    on_reply(reply, loaded_settings);
    const std::scoped_lock completion_lock(mutex_);
    --in_flight_count_;
    call_completed_.notify_all();
  };
  client.send_request_async(call, handle_reply, stop_source_.get_token());
}

}  // namespace eurekapeer::server
