#include <algorithm>

#include "registry/http/dashboard/pager.h"

namespace eurekapeer::http::dashboard {
namespace {

using node::Event;

constexpr std::size_t kMaxSearchedEventCount = 10'000;
constexpr std::size_t kEventBatchSize = 500;

// Returns the events that match `context.app`, `context.id` and the `filter` parameter, newest
// first. Searches the last `kMaxSearchedEventCount` events.
std::vector<Event> find_matching_events(const RequestContext& context) {
  const std::string filter_text = text::to_lower(get_trimmed_parameter(context, "filter"));
  const auto matches_filter = [&](const Event& event) {
    return (context.app.empty() || event.app == context.app) &&
           (context.id.empty() || event.id == context.id) &&
           (filter_text.empty() || text::to_lower(event.format_summary()).contains(filter_text));
  };
  std::vector<Event> events;
  const std::uint64_t last_revision = context.node.get_revision();
  for (std::uint64_t revision =
           std::max<std::uint64_t>(last_revision, kMaxSearchedEventCount) - kMaxSearchedEventCount;
       revision < last_revision;) {
    const node::ChangePage changes = context.node.get_changes_after(revision, kEventBatchSize);
    revision += changes.missed_count + changes.events.size();
    for (const Event& unfiltered_event : changes.events) {
      if (auto event = unfiltered_event.redact_fields_for_view(context.caller.get_view_filter());
          event && matches_filter(*event))
        events.push_back(std::move(*event));
    }
  }
  std::ranges::reverse(events);
  return events;
}

Html render_event_row(const Event& event) {
  const Html time_cell = render_clock_time(event.time.wall);
  if (!event.is_instance_event()) {
    return format_html(R"(<tr><td>{}</td><td>{}</td><td colspan="3">{}</td></tr>)", time_cell,
                       render_badge("late", event.get_type_name()), event.detail);
  }
  Html details = event.type == Event::Type::registered ? render_status_badge(event.status) : Html();
  for (const auto& [field, old_value, new_value] : event.changes) {
    details +=
        format_html(R"(<div><span class="quiet">{}</span> {} → <b>{}</b></div>)", field,
                    old_value.empty() ? "none" : old_value, new_value.empty() ? "none" : new_value);
  }
  if (!event.reason.empty()) details += format_html("<div>“{}”</div>", event.reason);
  return format_html(
      R"(<tr><td>{}</td><td>{}</td><td>{}<br><a class="quiet" href="{}">{}</a></td><td>{}</td><td>{} <span class="quiet">{}</span></td></tr>)",
      time_cell,
      render_badge(event.type == Event::Type::evicted ? "DOWN" : "plain", event.get_type_name()),
      render_instance_link(event.app, event.id),
      build_href({{"view", "changes"}, {"app", event.app}}), event.app, details, event.login,
      event.source_address);
}

}  // namespace

Html render_change_table(const RequestContext& context) {
  return render_paged_table(context,
                            render_header_cells({"When", "Event", "Instance", "What", "By"}),
                            find_matching_events(context), render_event_row,
                            "No matching change in this server's event history.");
}

HtmlPage render_changes_page(const RequestContext& context) {
  const std::string title = context.app.empty() ? "Changes" : "Changes of " + context.app;
  return {
      title,
      format_html(
          R"(<div class="title"><h1>{}</h1><form><input type="hidden" name="view" value="changes"><input type="hidden" name="app" value="{}">)"
          R"(<input type="search" name="filter" value="{}" aria-label="Filter" placeholder="Filter: app, id, login, evicted"></form></div><section>{}</section>)",
          title, context.app, get_trimmed_parameter(context, "filter"),
          render_change_table(context)),
      "changes"};
}

}  // namespace eurekapeer::http::dashboard
