#include <algorithm>

#include "registry/http/dashboard/late_instance_index.h"
#include "registry/http/dashboard/pager.h"
#include "registry/http/dashboard/plot.h"

namespace eurekapeer::http::dashboard {
namespace {

using protocol::NodeStatus;
using protocol::Status;

struct AppSummary {
  std::string_view name;
  protocol::StatusCounts counts;
  std::size_t late_count = 0;
  std::size_t healthy_count = 0;  // The number of instances that are UP and not late.

  [[nodiscard]] int get_severity() const {
    if (healthy_count == 0) return 2;
    return healthy_count < counts.get_total() ? 1 : 0;
  }
};

// Returns the summaries in descending order of severity.
std::vector<AppSummary> summarize_apps(const cache::Pages& pages,
                                       const LateInstanceIndex& late_index,
                                       const std::vector<std::string>& emptied_apps) {
  std::vector<AppSummary> apps;
  for (const auto& page : pages) {
    for (const core::RecordPtr& record : page->records) {
      const std::string_view name = record->instance.get_key().first;
      AppSummary& app =
          apps.empty() || apps.back().name != name ? apps.emplace_back(name) : apps.back();
      const bool is_late = late_index.find_heartbeat_age(*record).has_value();
      app.counts.increment_count(record->server_fields.status);
      app.late_count += is_late ? 1 : 0;
      app.healthy_count += !is_late && record->server_fields.status == Status::up ? 1 : 0;
    }
  }
  for (const std::string& name : emptied_apps) {
    if (!std::ranges::contains(apps, name, &AppSummary::name)) apps.emplace_back(name);
  }
  std::ranges::stable_sort(apps, std::greater(), &AppSummary::get_severity);
  return apps;
}

// Returns the apps that get_app_counts() still reports with 0 instances.
std::vector<std::string> find_emptied_apps(const RequestContext& context) {
  std::vector<std::string> names;
  if (context.caller.get_view_filter().is_restricted()) return names;
  for (const auto& [name, counts] : context.node.get_app_counts()) {
    if (counts.get_total() == 0) names.push_back(name);
  }
  return names;
}

Html render_app_row(const AppSummary& app) {
  const auto render_count_link = [&](const char* filter_name, std::size_t count,
                                     std::string_view style, std::string_view label) {
    if (count == 0) return Html();
    return format_html(R"(<a class="badge {}" href="{}">{} {}</a> )", style,
                       build_href({{"app", std::string(app.name)}, {"show", filter_name}}),
                       format_count(count), label);
  };
  Html badges = render_count_link("up", app.counts.get_count(Status::up), "UP", "UP");
  for (const Status status :
       {Status::starting, Status::out_of_service, Status::down, Status::unknown}) {
    badges += render_count_link("not-up", app.counts.get_count(status), to_string(status),
                                to_string(status));
  }
  if (app.counts.get_total() == 0) badges = render_badge("DOWN", "all gone");
  badges += render_count_link("late", app.late_count, "late", "late");
  return format_html(
      R"(<tr><td>{}</td><td><progress value="{}" max="{}" aria-label="UP and on time"></progress></td><td>{}</td></tr>)",
      render_app_link(app.name), app.healthy_count, std::max(app.counts.get_total(), 1UZ), badges);
}

Html render_summary_tiles(const RequestContext& context, const std::vector<AppSummary>& apps) {
  std::size_t unavailable_app_count = 0;
  std::size_t up_count = 0;
  std::size_t total_count = 0;
  std::size_t late_count = 0;
  for (const AppSummary& app : apps) {
    unavailable_app_count += app.counts.get_count(Status::up) == 0 ? 1 : 0;
    up_count += app.counts.get_count(Status::up);
    total_count += app.counts.get_total();
    late_count += app.late_count;
  }
  const auto render_tile = [](const char* label, std::size_t count, const char* target,
                              const char* alert_style = "") {
    return format_html(R"(<a class="{}" href="{}">{} <b>{}</b></a>)", count > 0 ? alert_style : "",
                       target, label, format_count(count));
  };
  Html row = format_html(
      "{}{}{}{}{}", render_tile("Apps", apps.size(), "#apps"),
      render_tile("Apps with none up", unavailable_app_count, "#apps", "bad"),
      render_tile("Instances up", up_count, "?view=instances&show=up"),
      render_tile("Not up", total_count - up_count, "?view=instances&show=not-up", "warn"),
      render_tile("Late", late_count, "?view=instances&show=late", "warn"));
  if (!context.caller.get_view_filter().is_restricted()) {
    std::size_t caller_count = 0;
    for (const auto& [login, counts] : context.callers.get_login_counts())
      caller_count += counts.caller_count;
    row += render_tile("Callers here", caller_count, "?view=callers");
  }
  return format_html(R"(<div class="figures">{}</div>)", row);
}

Html render_peer_row(const protocol::PeerStatus& peer) {
  Html state =
      render_badge("UP", peer.kind == protocol::PeerKind::java ? "Java, answers" : "serving");
  if (describe_peer_fault(peer)) state = render_badge("DOWN", "behind");
  if (!peer.is_serving) state = render_badge("DOWN", "not serving");
  if (!peer.is_reachable) state = render_badge("DOWN", "unreachable");
  return format_html(
      R"(<tr><td title="{}">{}</td><td>{}</td><td data-label="Lag">{}</td><td data-label="Agreed">{}</td></tr>)",
      peer.url, peer.authority, state, format_duration(peer.lag),
      format_age(peer.last_agreement_age));
}

Html render_link_row(const protocol::LinkStatus& link) {
  const std::string search_href =
      build_href({{"q", fmt::format("{}={}", protocol::kLinkKey, link.name)}});
  return format_html(
      R"(<tr><td><a href="{}">{}</a></td><td>{}</td><td data-label="Instances">{}</td><td data-label="Fetched">{}</td></tr>)",
      search_href, link.name,
      link.error ? render_badge("DOWN", "down") : render_badge("UP", "answers"),
      format_count(link.instance_count), format_age(link.last_fetch_age));
}

Html render_server_health(const RequestContext& context) {
  if (context.caller.get_view_filter().is_restricted()) return {};
  const NodeStatus status = context.node.get_status();
  Html peers;
  for (const protocol::PeerStatus& peer : status.peers) {
    if (peer.is_distinct()) peers += render_peer_row(peer);
  }
  Html links;
  for (const protocol::LinkStatus& link : status.links) links += render_link_row(link);
  if (!links.empty())
    links = render_table(render_header_cells({"Link", "State", "Instances", "Fetched"}), links, "");
  return format_html(
      R"(<div class="pair"><section><h2>Heartbeats a minute</h2>{}</section><section><h2>Peers{}</h2>{}{}</section></div>)",
      render_heartbeat_plot(context.node.get_heartbeat_rates(), status.now),
      links.empty() ? "" : " and links",
      render_table(render_header_cells({"Peer", "State", "Lag", "Agreed"}), peers,
                   "This server runs alone."),
      links);
}

Html render_getting_started(const RequestContext& context) {
  const net::Request& request = context.request;
  const std::string_view login =
      context.caller.check_access(Permission::write) || !context.caller.get_name().empty()
          ? "USER:PASSWORD@"
          : "";
  const auto get_forwarded_header = [&](const char* header, std::string_view default_value) {
    return request.get_header(header).empty()
               ? default_value
               : text::split_once(request.get_header(header), ',').first;
  };
  const std::string url =
      fmt::format("{}://{}{}{}{}/eureka/",
                  get_forwarded_header("X-Forwarded-Proto", request.is_tls ? "https" : "http"),
                  login, get_forwarded_header("X-Forwarded-Host", request.get_header("Host")),
                  get_forwarded_header("X-Forwarded-Prefix", ""), context.settings->context_path);
  return format_html(
      "<section><h2>Connect a first service</h2><p>Nothing is registered yet. Give a Spring "
      "service this setting:</p>"
      "<pre>eureka.client.service-url.defaultZone={0}</pre><p>Or register any program:</p>"
      "<pre>eurekactl --url {0} run --app hello --ip 127.0.0.1 --port 8000 -- python3 -m "
      "http.server</pre>"
      "<p>On Kubernetes, give a pod the client Secret by <code>envFrom</code>, or list a Service "
      "as it is:</p>"
      "<pre>kubectl label service NAME eurekapeer.io/export=true</pre></section>",
      url);
}

}  // namespace

HtmlPage render_overview_page(const RequestContext& context) {
  const cache::Pages pages = context.node.get_records({}, context.get_widest_view_filter());
  const std::vector<std::string> emptied_apps = find_emptied_apps(context);
  const std::vector<AppSummary> apps =
      summarize_apps(pages, LateInstanceIndex(context.node), emptied_apps);
  const Html app_section =
      apps.empty() && context.node.get_status().is_serving_lists()
          ? render_getting_started(context)
          : format_html(
                R"(<section id="apps"><h2>Apps</h2>{}</section>)",
                render_paged_table(context, render_header_cells({"Name", "Health", "Instances"}),
                                   apps, render_app_row, ""));
  return {"Overview",
          format_html("{}{}{}{}", render_confirmation(context), render_summary_tiles(context, apps),
                      render_server_health(context), app_section),
          "overview"};
}

}  // namespace eurekapeer::http::dashboard
