#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "registry/http/eureka/replication.h"
#include "registry/http/router.h"
#include "registry/protocol/decode.h"
#include "tests/fuzz/documents.h"
#include "tests/inspector.h"

namespace eurekapeer::fuzz {
namespace {

using namespace std::chrono_literals;
using protocol::Format;

// A complete server without sockets, with anonymous write access, one instance and one Java peer.
class ServerFixture {
 public:
  ServerFixture() {
    node_.set_peers({});
    node_.set_peers({java_peer_});
    const replication::PeerError unsupported_error{replication::PeerError::Kind::unsupported};
    node_.finish_call(node_.poll_calls().at(0).id, java_peer_, unsupported_error);
    node_.register_instance({.app = "A", .id = "a", .ip = "::1", .host_name = "h"});
  }

  // Returns whether the response status is below 400.
  bool submit_request(const net::Request& request) {
    const net::Response response = route_request(request);
    // Status 503 is valid while lists are withheld, after a request has indicated a server restart.
    require_invariant(
        response.status < 500 || (response.status == 503 && !node_.get_status().is_serving_lists()),
        "the status is below 500 unless lists are withheld: got " +
            std::to_string(response.status));
    require_invariant(!response.headers.contains("\r\n\r\n"),
                      "response headers contain no empty line");
    if (response.open_stream) response.open_stream([] {})();
    return response.status < 400;
  }

  // Checks that clients and peers can parse the server's output, regardless of earlier input.
  void check_invariants() {
    for (const replication::PeerCall& call : node_.poll_calls()) {
      const auto* batch = std::get_if<protocol::ReplicationBatch>(&call.request);
      if (batch != nullptr) require_well_formed(encode_batch(*batch), Format::json);
    }
    node_.run_tick();
    replication::decode_message(encode_message(node_.handle_message({.copy_bucket = 0})));
    for (const cache::ListScope scope : {cache::ListScope::all, cache::ListScope::delta}) {
      const cache::ListIndex& list_index = inspect_node(node_).views.get_local_index();
      for (const Format format : kFormats) {
        const cache::BodyPtr body = list_index.take_snapshot(scope).encode_body({{{format}}});
        const std::string encoded_list = fmt::to_string(fmt::join(body->parts, ""));
        require_well_formed(encoded_list, format);
        require_invariant(decode_applications(encoded_list, format).instances.size() ==
                              list_index.get_list(scope).get_status_counts().get_total(),
                          "the decoded list has the indexed instance count: " + encoded_list);
      }
    }
  }

 private:
  static core::ClockTime get_fixed_time() { return {core::Instant(1h), 1'800'000'000'000}; }

  static http::SettingsPtr make_anonymous_settings() {
    auto anonymous_settings = std::make_shared<settings::Settings>();
    anonymous_settings->auth.anonymous = settings::AnonymousAccess::write;
    anonymous_settings->is_dashboard_enabled = true;
    return anonymous_settings;
  }

  net::Response route_request(const net::Request& request) {
    net::Response response = router_.handle_request(request);
    while (response.deferred_handler) response = std::exchange(response.deferred_handler, {})();
    return response;
  }

  const replication::Peer java_peer_{"http://java/", "192.0.2.1"};
  node::Node node_{{}, get_fixed_time, 1};
  node::CallerTable callers_{std::chrono::seconds(30), get_fixed_time().steady};
  node::AuditLog audit_log_;
  http::Router router_{node_, callers_, audit_log_, make_anonymous_settings(), get_fixed_time};
};

// The format of `request_text` is "METHOD target", then "name:value" lines, an empty line, and the
// body.
net::Request parse_request(std::string_view request_text) {
  net::Request request;
  const auto [request_line, remaining_text] = text::split_once(request_text, '\n');
  const auto [method, target] = text::split_once(request_line, ' ');
  request.method = method;
  std::tie(request.path, request.query) = text::split_once(target, '?');
  for (request_text = remaining_text; !request_text.empty() && !request_text.starts_with('\n');
       request_text = text::split_once(request_text, '\n').second) {
    request.headers.push_back(text::split_once(text::split_once(request_text, '\n').first, ':'));
  }
  request.body = text::split_once(request_text, '\n').second;
  return request;
}

}  // namespace

// Parses `input` as requests with arbitrary path, query and headers, each terminated by a line with
// a tilde.
bool fuzz_request(std::string_view input) {
  ServerFixture server;
  bool all_succeeded = true;
  const std::vector<std::string> requests =
      absl::StrSplit(std::string(input), "\n~\n", absl::SkipEmpty());
  for (const std::string& request_text : requests)
    all_succeeded &= server.submit_request(parse_request(request_text));
  server.check_invariants();
  return all_succeeded;
}

// Submits `input` as a Java peer's batch or as a mesh message, and also decodes it as a peer's
// reply.
bool fuzz_peer_message(std::string_view input) {
  const bool is_java = input.starts_with('{');
  ServerFixture server;
  const bool is_accepted = server.submit_request(
      {.method = "POST",
       .path = is_java ? "/eureka/peerreplication/batch" : "/eureka/peerreplication/mesh/1",
       .headers = {{"Content-Type", is_java ? "application/json" : replication::kMessageType}},
       .body = input});
  server.check_invariants();
  try {
    if (!is_java) {
      const std::string encoded_message = encode_message(replication::decode_message(input));
      require_invariant(
          encode_message(replication::decode_message(encoded_message)) == encoded_message,
          "encoding and decoding preserve the message");
    } else if (input.contains("responseList")) {
      require_well_formed(encode_batch_reply(protocol::decode_batch_reply(input)), Format::json);
    } else {
      protocol::decode_applications(input, Format::json);
    }
  } catch (const protocol::MalformedInput&) {
    return is_accepted;
  }
  return true;
}

}  // namespace eurekapeer::fuzz
