#include "registry/http/router.h"

#include <fmt/format.h>

#include <array>
#include <cassert>

#include "registry/http/admin/event_stream.h"
#include "registry/http/admin/mesh.h"
#include "registry/http/admin/status.h"
#include "registry/http/caller_origin.h"
#include "registry/http/dashboard/dashboard.h"
#include "registry/http/eureka/instances.h"
#include "registry/http/eureka/lists.h"
#include "registry/http/eureka/replication.h"
#include "registry/http/eureka/stock_status.h"
#include "registry/http/path.h"

namespace eurekapeer::http {
namespace {

using cache::ListScope;
using net::Response;

template <Response (*Handler)(const RequestContext&)>
Response call_handler(Router& /*router*/, const RequestContext& context) {
  return Handler(context);
}

Response make_health_response(bool is_up) {
  return {is_up ? 200 : 503, "application/json",
          is_up ? R"({"status":"UP"})" : R"({"status":"OUT_OF_SERVICE"})"};
}

Response reject_auto_scaling_group(const RequestContext& /*context*/) {
  return Response::make_text(400, "auto-scaling groups are not supported");
}

// Steeltoe encodes a space in a path as `+`. An id with a literal plus sign takes precedence.
void undo_form_encoding(RequestContext& context) {
  if (!context.id.contains("+")) return;
  std::string decoded_id = context.id;
  std::ranges::replace(decoded_id, '+', ' ');
  if (!context.node.has_entry(context.get_key()) &&
      context.node.has_entry({context.app, decoded_id})) {
    context.id = decoded_id;
  }
}

// Runs `task`, and later any work that it defers. Maps invalid input to 400 or 413, and increments
// `reply_counts`.
template <class Task>
Response run_and_count_reply(const Task& task, ReplyCounts& reply_counts) {
  Response response;
  try {
    response = task();
  } catch (const protocol::LimitExceeded& error) {
    response = Response::make_text(413, error.what());
  } catch (const protocol::MalformedInput& error) {
    response = Response::make_text(400, error.what());
  } catch (const std::exception&) {
    ++reply_counts.back();
    throw;
  }
  if (response.deferred_handler) {
    response.deferred_handler = [continuation = std::move(response.deferred_handler),
                                 &reply_counts] {
      return run_and_count_reply(continuation, reply_counts);
    };
  } else {
    assert(response.status >= 200 && response.status < 600);
    reply_counts.at(response.status / 100 - 2).fetch_add(1, std::memory_order_relaxed);
  }
  return response;
}

}  // namespace

struct Router::Route {
  std::string_view method;
  std::string_view pattern;
  std::optional<Permission> permission;
  Response (*handler)(Router&, const RequestContext&);
  bool is_renewal = false;  // Whether a request counts as a lease renewal.
};

// dispatch_request() uses the first matching route, so the order of `kRoutes` is significant.
std::span<const Router::Route> Router::get_eureka_routes() {
  using enum Permission;
  static constexpr auto kRoutes = std::to_array<Route>({
      {"PUT", "apps/{app}/{id}/status", write, call_handler<set_override>},
      {"PUT", "apps/{app}/{id}/metadata", write, call_handler<edit_metadata>},
      {"PUT", "apps/{app}/{id}/hold", write, call_handler<hold_instance>},
      {"PUT", "apps/{app}/{id}", write, call_handler<handle_heartbeat>, true},
      {"GET", "apps/delta", read,
       [](Router& router, auto& context) { return router.serve_list(context, ListScope::delta); }},
      {"GET", "apps", read,
       [](Router& router, auto& context) { return router.serve_list(context, ListScope::all); }},
      {"GET", "apps/{app}", read,
       [](Router& router, auto& context) { return router.serve_list(context, ListScope::app); }},
      {"GET", "vips/{id}", read,
       [](Router& router, auto& context) { return router.serve_list(context, ListScope::vip); }},
      {"GET", "svips/{id}", read,
       [](Router& router, auto& context) {
         return router.serve_list(context, ListScope::secure_vip);
       }},
      {"GET", "apps/{app}/{id}/override", inspect, call_handler<get_override>},
      {"GET", "apps/{app}/{id}", read, call_handler<get_instance>},
      {"GET", "instances/{id}", read, call_handler<get_instance>},
      {"POST", "apps/{app}", write, call_handler<register_instance>},
      {"DELETE", "apps/{app}/{id}/status", write, call_handler<remove_override>},
      {"DELETE", "apps/{app}/{id}", write, call_handler<cancel_instance>},
      {"POST", replication::kMeshRoute, std::nullopt, call_handler<handle_mesh_message>},
      {"POST", kLocalCallersRoute, std::nullopt, call_handler<report_local_callers>},
      {"POST", "peerreplication/batch", replicate, call_handler<handle_batch>},
      {"PUT", "asg/{id}/status", administer, call_handler<reject_auto_scaling_group>},
      {"GET", "serverinfo/statusoverrides", read, call_handler<get_overrides>},
      {"GET", "status", inspect,
       [](Router& router, auto& context) { return get_stock_status(context, router.self_); }},
  });
  return kRoutes;
}

std::span<const Router::Route> Router::get_extension_routes() {
  static constexpr auto kRoutes = std::to_array<Route>({
      {"GET", protocol::kStatusRoute, Permission::inspect, call_handler<get_status>},
      {"DELETE", "eurekapeer/v1/self-preservation", Permission::administer,
       call_handler<end_self_preservation>},
      {"GET", protocol::kCallersRoute, Permission::inspect,
       [](Router& router, auto& context) { return get_callers(context, router.query_peers_); }},
      {"GET", protocol::kCallerSummaryRoute, Permission::read,
       [](Router& router, auto& context) {
         return get_caller_summary(context, router.query_peers_);
       }},
      {"GET", protocol::kStateRoute, Permission::inspect, call_handler<get_saved_state>},
      {"GET", "eurekapeer/v1/client-properties", Permission::read,
       call_handler<get_client_properties>},
      {"GET", "eurekapeer/v1/events", Permission::read,
       [](Router& router, auto& context) {
         return get_events(context, [&router] { return router.get_settings(); });
       }},
      {"GET", "metrics", Permission::inspect,
       [](Router& router, auto& context) {
         return router.metrics_.render_metrics(context.node, context.callers);
       }},
      {"GET", "", Permission::read,
       [](Router& router, auto& context) {
         return dashboard::serve_page(context, "", router.query_peers_);
       }},
      {"GET", "lastn", Permission::read,
       [](Router& router, auto& context) {
         return dashboard::serve_page(context, "changes", router.query_peers_);
       }},
      {"POST", "", Permission::administer, call_handler<dashboard::handle_action>},
      {"POST", "lastn", Permission::administer, call_handler<dashboard::handle_action>},
  });
  return kRoutes;
}

std::span<const Router::Route> Router::get_actuator_routes() {
  static constexpr auto kRoutes = std::to_array<Route>({
      {"GET", "actuator/health", std::nullopt,
       [](Router& router, auto&) { return make_health_response(router.is_ready()); }},
      {"GET", "actuator/health/readiness", std::nullopt,
       [](Router& router, auto&) { return make_health_response(router.is_ready()); }},
      {"GET", "actuator/health/liveness", std::nullopt,
       [](Router& router, auto&) { return make_health_response(router.node_.is_ticking()); }},
      {"GET", "actuator/info", std::nullopt,
       [](Router&, auto&) { return Response{200, "application/json", "{}"}; }},
      {"GET", "actuator/prometheus", Permission::inspect,
       [](Router& router, auto& context) {
         return router.metrics_.render_metrics(context.node, context.callers);
       }},
  });
  return kRoutes;
}

Router::Router(node::Node& node, node::CallerTable& callers, node::AuditLog& audit_log,
               SettingsPtr settings, core::Clock clock, protocol::Instance self,
               QueryPeersCallback query_peers)
    : node_(node),
      callers_(callers),
      audit_log_(audit_log),
      clock_(std::move(clock)),
      context_path_(settings->context_path),
      limiter_(clock_),
      self_(std::move(self)),
      query_peers_(std::move(query_peers)),
      settings_(std::move(settings)) {
  for (const auto routes : {get_eureka_routes(), get_extension_routes(), get_actuator_routes()}) {
    for (const Route& route : routes) {
      reply_counts_[&route] =
          &metrics_.add_route(fmt::format("{} /{}", route.method, route.pattern));
    }
  }
}

Response Router::handle_request(const net::Request& request) {
  SettingsPtr current_settings = get_settings();
  const AuthContext caller(request, *current_settings);
  RequestContext context{request,  node_,
                         callers_, audit_log_,
                         clock_,   current_settings,
                         caller,   get_caller_address(request, *current_settings)};
  if (request.method == "OPTIONS") return handle_options_request();
  std::optional<Response> response;
  if (!request.is_over_limit && request.local_port != management_port_)
    response = dispatch_on_main_port(context);
  if (const auto path =
          response ? std::nullopt : resolve_actuator_path(*current_settings, request.path)) {
    response = dispatch_request(get_actuator_routes(), *path, context);
  }
  if (response) return std::move(*response);
  return request.is_over_limit ? Response::make_connection_limit_error(
                                     current_settings->limits.server.max_connections)
                               : Response{.status = 404};
}

// OPTIONS is HAProxy's default health check.
Response Router::handle_options_request() {
  return {.status = is_ready() ? 200 : 503,
          .headers = "Allow: GET, HEAD, POST, PUT, DELETE, OPTIONS\r\n"};
}

std::optional<Response> Router::dispatch_on_main_port(RequestContext& context) {
  const auto path = strip_path_prefix(context_path_, context.request.path);
  if (!path) return std::nullopt;
  if (const auto eureka_path = strip_path_prefix("eureka", *path)) {
    auto response = dispatch_request(
        get_eureka_routes(), strip_path_prefix("v2", *eureka_path).value_or(*eureka_path), context);
    if (response) return response;
  }
  auto response = dispatch_request(get_extension_routes(), *path, context);
  const auto dashboard_subpath =
      response ? std::nullopt : strip_path_prefix(context.settings->dashboard_path, *path);
  return dashboard_subpath ? dispatch_request(get_extension_routes(), *dashboard_subpath, context)
                           : response;
}

std::optional<Response> Router::dispatch_request(std::span<const Route> routes,
                                                 std::string_view path, RequestContext& context) {
  for (const Route& route : routes) {
    auto captures =
        route.method == context.request.method ? match_path(route.pattern, path) : std::nullopt;
    if (!captures) continue;
    context.app = std::move(captures->app);
    context.id = std::move(captures->id);
    return run_and_count_reply([&] { return serve_route(route, context); },
                               *reply_counts_.at(&route));
  }
  std::string allowed_methods;
  for (const Route& route : routes) {
    if (!match_path(route.pattern, path) || allowed_methods.contains(route.method)) continue;
    allowed_methods.append(allowed_methods.empty() ? "" : ", ").append(route.method);
  }
  if (allowed_methods.empty()) return std::nullopt;
  return Response{.status = 405, .headers = "Allow: " + allowed_methods + "\r\n"};
}

Response Router::serve_route(const Route& route, RequestContext& context) {
  auto permission = route.permission;
  if ((permission || route.method != "GET") &&
      !is_host_allowed(context.request, *context.settings)) {
    return Response::make_text(403,
                               fmt::format("Host header {} is not allowed on a server without a "
                                           "password; add the host name to eurekapeer.auth.hosts",
                                           text::quote_text(context.request.get_header("Host"))));
  }
  // The TLS requirement is checked before the login, so that the response does not reveal whether a
  // password is valid.
  if (permission && is_missing_required_tls(context.request, *context.settings))
    return make_tls_required_response();
  if (permission) context.record_request(route.is_renewal);
  if (permission == Permission::write && is_replication(context.request))
    permission = Permission::replicate;
  if (auto denial =
          permission ? context.caller.check_access(*permission, context.app) : std::nullopt) {
    // WWW-Authenticate would make a browser prompt for a password, which blocks the dashboard's
    // script.
    if (context.request.get_header("X-Requested-With") == "XMLHttpRequest") denial->headers.clear();
    return std::move(*denial);
  }
  undo_form_encoding(context);
  context.query = net::parse_query(context.request.query);
  return route.handler(*this, context);
}

Response Router::serve_list(const RequestContext& context, ListScope scope) {
  if (!limiter_.admit_request(context.request, scope, *context.settings)) return {.status = 503};
  return get_list(context, scope);
}

bool Router::is_ready() {
  return !is_stopping_ && node_.is_ticking() && node_.get_status().is_ready;
}

}  // namespace eurekapeer::http
