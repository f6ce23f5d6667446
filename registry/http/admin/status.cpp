#include "registry/http/admin/status.h"

#include <fmt/format.h>
#include "registry/protocol/client_profile.h"
#include "registry/protocol/json_fields.h"

namespace eurekapeer::http {

net::Response get_status(const RequestContext& context) {
  protocol::NodeStatus status = context.node.get_status();
  status.revision = context.settings->revision;
  return {200, "application/json", encode_status(status)};
}

net::Response get_client_properties(const RequestContext& context) {
  const auto& clients = context.settings->clients;
  auto properties = protocol::build_client_profile(
      std::chrono::ceil<std::chrono::seconds>(clients.fetch_interval));
  protocol::apply_overrides(properties, clients.properties);
  return {200, "application/json", protocol::serialize_json(properties, 2) + "\n"};
}

// The ETag depends on `admin_revision`, not on registrations, so a poll returns 304 until the next
// admin write.
net::Response get_saved_state(const RequestContext& context) {
  const auto version = context.node.get_state_version();
  if (!version) return {.status = 503};
  const std::string etag =
      fmt::format(R"(W/"{:x}-{}")", context.node.get_status().id, version->admin_revision);
  const std::string headers = fmt::format("ETag: {}\r\nCache-Control: no-store\r\n", etag);
  if (context.request.get_header("If-None-Match") == etag)
    return {.status = 304, .headers = headers};
  const auto build_response = [&node = context.node, headers] {
    return net::Response{.content_type = "application/json",
                         .body = node.capture_state().encode_state(),
                         .headers = headers};
  };
  return net::Response::make_deferred(build_response, net::WorkerPool::bulk);
}

net::Response end_self_preservation(const RequestContext& context) {
  context.node.end_self_preservation(context.make_sender());
  return {.status = 204};
}

}  // namespace eurekapeer::http
