#include "registry/http/dashboard/dashboard.h"

#include "registry/http/dashboard/pages.h"

namespace eurekapeer::http::dashboard {

RequestContext resolve_target_instance(RequestContext context) {
  context.app = protocol::normalize_app_name(get_trimmed_parameter(context, "app"));
  context.id = context.find_parameter("id").value_or("");
  return context;
}

HtmlPage render_view(const RequestContext& context, std::string_view view) {
  if (view == "changes") return render_changes_page(context);
  if (!context.id.empty()) return render_instance_page(context);
  if (view == "instances" || !context.app.empty() || !get_trimmed_parameter(context, "q").empty())
    return render_instance_list_page(context);
  return render_overview_page(context);
}

net::Response serve_page(const RequestContext& context, std::string_view default_view,
                         const QueryPeersCallback& query_peers) {
  if (!context.settings->is_dashboard_enabled) return {.status = 404};
  const std::string_view view =
      context.query.empty() ? default_view : get_trimmed_parameter(context, "view");
  // A browser prompts for a password only after a 401.
  if (view == "login" && context.caller.get_name().empty()) {
    if (auto challenge = context.caller.check_access(Permission::administer))
      return std::move(*challenge);
  }
  if (view == "login") return {.status = 303, .headers = "Location: " + build_href({}) + "\r\n"};
  if (view == "callers") {
    if (auto denial = context.caller.check_access(Permission::inspect)) return std::move(*denial);
    return net::Response::make_deferred(
        [context, &query_peers] {
          return render_page_response(context, render_callers_page(context, query_peers));
        },
        net::WorkerPool::blocking);
  }
  const auto render_response = [context = resolve_target_instance(context),
                                view = std::string(view)] {
    HtmlPage page = render_view(context, view);
    page.action_result = render_action_result(context);
    return render_page_response(context, page);
  };
  return net::Response::make_deferred(render_response, net::WorkerPool::bulk);
}

}  // namespace eurekapeer::http::dashboard
