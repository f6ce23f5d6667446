#include "registry/http/eureka/lists.h"

#include "registry/http/negotiation.h"
#include "registry/protocol/cookie.h"

namespace eurekapeer::http {
namespace {

using cache::ListScope;
using net::Response;

// Returns whether `user_agent` fetches lists but calls no service, so that a drain need not wait
// for it.
bool is_monitoring_agent(std::string_view user_agent) {
  return user_agent.starts_with("eurekactl/") || user_agent.starts_with("Prometheus/") ||
         user_agent.starts_with("Mozilla/");
}

Response make_list_response(const node::ListResult& result, const node::ListRequest& request) {
  const cache::BodyPtr& body = result.body;
  Response response{.content_type = get_content_type(request.encoding.layout.style.format),
                    .shared_body = net::SharedBody(body, &body->parts)};
  if (request.scope != ListScope::all && request.scope != ListScope::delta) return response;
  std::string& headers = response.headers;
  headers.reserve(160);
  headers += "Cache-Control: no-store\r\n";
  if (request.encoding.is_gzip) headers += "Content-Encoding: gzip\r\n";
  if (result.cursor) {
    headers.append("Set-Cookie: ").append(protocol::kCursorCookie);
    headers.append(result.cursor->to_string()).append("; Path=/\r\n");
  }
  return response;
}

std::string describe_list_unavailability(const protocol::NodeStatus& status) {
  if (!status.restart_wait) return "server is starting: the initial copy is incomplete";
  return fmt::format(
      "server restarted: lists are withheld for up to {} s until clients register again",
      std::chrono::ceil<std::chrono::seconds>(*status.restart_wait).count());
}

// A fetch without `caller` is not recorded. `context` keeps `request.view_filter` alive.
Response serve_list_request(const RequestContext& context, node::ListRequest request,
                            const std::optional<node::CallerIdentity>& caller) {
  node::Node& node = context.node;
  const node::ListResult result =
      caller ? node::serve_list(node, context.callers, *caller, request, context.clock().steady)
             : node.get_list(request);
  using enum node::ListResult::Kind;
  switch (result.kind) {
    case listed: return make_list_response(result, request);
    case no_such_app: return {.status = 404};
    // Retry-After is omitted, since Spring's client would sleep for that duration and miss its next
    // fetch.
    case incomplete:
      return {.status = 503,
              .headers = fmt::format("{}: {}\r\n", protocol::kReasonHeader,
                                     describe_list_unavailability(node.get_status()))};
    case regions_pending: return {.status = 403};
    case would_block: break;
  }
  request.can_block = true;
  return Response::make_deferred(
      [context, request, caller] { return serve_list_request(context, request, caller); },
      net::WorkerPool::bulk);
}

Response list_overrides(const RequestContext& context) {
  Response response{.content_type = get_content_type(protocol::Format::json)};
  protocol::DocumentWriter writer(response.body, {protocol::Format::json});
  writer.open_document();
  for (const auto& page : context.node.get_records({}, context.get_widest_view_filter())) {
    for (const core::RecordPtr& record : page->records) {
      if (record->server_fields.overridden_status == protocol::Status::unknown) continue;
      writer.write_map_entry(record->instance.get_key().second,
                             to_string(record->server_fields.overridden_status));
    }
  }
  writer.close_document();
  return response;
}

}  // namespace

Response get_list(const RequestContext& context, ListScope scope) {
  const auto style = negotiate_list_style(context.request);
  if (!style) return {.status = 406};
  if (scope == ListScope::delta && context.settings->cache.is_delta_disabled)
    return {.status = 403};
  const bool is_registry_wide = scope == ListScope::all || scope == ListScope::delta;
  const bool should_gzip = is_registry_wide && is_gzip_accepted(context.request);
  const std::string_view regions =
      is_registry_wide ? context.find_parameter("regions").value_or("") : "";
  const auto& [identity_header, server_identity] = protocol::kServerIdentityHeader;
  const net::Request& request = context.request;
  const bool is_any_network =
      request.get_header(protocol::kAnyNetworkHeader.first) == protocol::kAnyNetworkHeader.second;
  const bool is_server = request.get_header(identity_header) == server_identity;
  node::ListRequest list_request{.scope = scope,
                                 .name = scope == ListScope::app ? context.app : context.id,
                                 .encoding = {{*style, scope == ListScope::app}, should_gzip},
                                 .view_filter = is_any_network ? &context.get_widest_view_filter()
                                                               : &context.caller.get_view_filter(),
                                 .is_from_server = is_any_network || is_server};
  if (!regions.empty()) list_request.regions = regions;
  if (is_registry_wide)
    list_request.cursor =
        cache::Cursor::from_string(protocol::extract_cursor(request.get_header("Cookie")));
  std::optional<node::CallerIdentity> caller;
  if (!is_monitoring_agent(request.get_header("User-Agent")))
    caller = {std::string(context.caller.get_claimed_name()), context.address};
  if (caller && is_server) {
    const std::string_view link_header = request.get_header(protocol::kCallersHeader);
    if (link_header != protocol::kNoCallersValue) caller->link_header = link_header;
  }
  return serve_list_request(context, std::move(list_request), caller);
}

Response get_overrides(const RequestContext& context) {
  return Response::make_deferred([context] { return list_overrides(context); },
                                 net::WorkerPool::bulk);
}

}  // namespace eurekapeer::http
