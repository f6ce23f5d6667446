#include <algorithm>

#include "registry/http/dashboard/pager.h"

namespace eurekapeer::http::dashboard {
namespace {

Html render_caller_row(const protocol::CallerInfo& caller) {
  Html notes;
  if (caller.refused_count > 0)
    notes += render_badge("DOWN", format_count(caller.refused_count) + " refused");
  if (caller.uses_previous_password) notes += render_badge("late", "previous password");
  if (caller.uses_plain_http) notes += render_badge("plain", "plain HTTP");
  if (caller.link) notes += render_badge("plain", "registry");
  if (caller.list_age && !caller.has_cursor && !caller.link)
    notes += render_badge("plain", "no cursor");
  return format_html(
      R"(<tr><td class="code">{}</td><td>{}</td><td>{}</td><td data-label="List from">{}</td>)"
      R"(<td data-label="Fetches every">{}</td><td data-label="Renewed">{}</td><td>{}</td></tr>)",
      caller.address, caller.login, caller.instance.empty() ? caller.client : caller.instance,
      format_age(caller.list_age),
      caller.fetch_interval
          ? format_duration(std::chrono::round<std::chrono::seconds>(*caller.fetch_interval))
          : "–",
      format_age(caller.last_renewal_age), notes);
}

}  // namespace

HtmlPage render_callers_page(const RequestContext& context, const QueryPeersCallback& query_peers) {
  const protocol::CallerFilter& selected_filter =
      protocol::parse_caller_filter(context.find_parameter("only").value_or("all"));
  protocol::CallerReport report = collect_callers(context, query_peers, selected_filter);
  // Sort by `fetch_interval`, since sorting by `list_age` would reorder the rows on each update.
  std::ranges::stable_sort(report.callers, std::greater(), [](const protocol::CallerInfo& caller) {
    return std::pair(caller.refused_count > 0, caller.fetch_interval.transform([](auto interval) {
      return std::chrono::round<std::chrono::seconds>(interval);
    }));
  });
  Html tabs;
  for (const protocol::CallerFilter& filter : protocol::kCallerFilters) {
    tabs += render_tab(build_href_with_parameter(context, "only", std::string(filter.name)),
                       filter.name, filter.name == selected_filter.name);
  }
  Html gaps;
  for (const std::string& gap : report.coverage_gaps)
    gaps += format_html(R"(<p class="quiet">The list may be incomplete: {}.</p>)", gap);
  return {
      "Callers",
      format_html(
          R"(<div class="title"><h1>Callers of all peers <span class="quiet">{}</span></h1></div><section><nav class="tabs">{}</nav>{}{}</section>)",
          format_count(report.callers.size()), tabs, gaps,
          render_paged_table(context,
                             render_header_cells({"Address", "Login", "Client", "List from",
                                                  "Fetches every", "Renewed", ""}),
                             report.callers, render_caller_row, "There is no such caller.")),
      "callers"};
}

}  // namespace eurekapeer::http::dashboard
