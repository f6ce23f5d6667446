#include <algorithm>

#include "registry/http/dashboard/instance_matcher.h"
#include "registry/http/dashboard/late_instance_index.h"
#include "registry/http/dashboard/pager.h"

namespace eurekapeer::http::dashboard {
namespace {

struct Candidate {
  const core::Record* record = nullptr;
  std::optional<core::Duration> heartbeat_age;
  InstanceMatcher::Rank rank{};

  [[nodiscard]] bool is_up() const { return record->server_fields.status == protocol::Status::up; }
  // Sorts instances that are not UP, or are late, first.
  [[nodiscard]] std::pair<bool, bool> get_health_sort_key() const {
    return {is_up(), !heartbeat_age};
  }
};

struct InstanceFilter {
  std::string_view name;
  const char* label;
  bool (*predicate)(const Candidate&);
};

constexpr auto kFilters = std::to_array<InstanceFilter>({
    {"", "All", [](const Candidate& /*candidate*/) { return true; }},
    {"up", "Up", [](const Candidate& candidate) { return candidate.is_up(); }},
    {"not-up", "Not up", [](const Candidate& candidate) { return !candidate.is_up(); }},
    {"late", "Late",
     [](const Candidate& candidate) { return candidate.heartbeat_age.has_value(); }},
    {"overridden", "Overridden",
     [](const Candidate& candidate) {
       return candidate.record->server_fields.overridden_status != protocol::Status::unknown;
     }},
});

// Removes the `candidates` that the filter in the `show` parameter rejects, and returns a tab for
// each of `kFilters`.
Html apply_filter(const RequestContext& context, std::vector<Candidate>& candidates) {
  const auto* selected_filter =
      std::ranges::find(kFilters, get_trimmed_parameter(context, "show"), &InstanceFilter::name);
  if (selected_filter == kFilters.end()) selected_filter = kFilters.begin();
  Html tabs;
  for (const InstanceFilter& filter : kFilters) {
    const std::string label = fmt::format(
        "{} {}", filter.label, format_count(std::ranges::count_if(candidates, filter.predicate)));
    tabs += render_tab(build_href_with_parameter(context, "show", std::string(filter.name)), label,
                       &filter == selected_filter);
  }
  std::erase_if(candidates, std::not_fn(selected_filter->predicate));
  return format_html(R"(<nav class="tabs">{}</nav>)", tabs);
}

// `candidates` is initially sorted by app and id.
void apply_order(std::string_view order, std::vector<Candidate>& candidates) {
  if (order == "changed") {
    std::ranges::stable_sort(candidates, std::greater(), [](const Candidate& candidate) {
      return candidate.record->server_fields.last_updated_timestamp;
    });
  } else if (order != "name") {
    std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) {
      return std::pair(candidate.rank, candidate.get_health_sort_key());
    });
  }
}

Html render_sortable_headers(const RequestContext& context, bool is_searching) {
  const auto render_header = [&](const char* label, const char* order) {
    return format_html("<th>{}</th>",
                       render_tab(build_href_with_parameter(context, "sort", order), label,
                                  get_trimmed_parameter(context, "sort") == order));
  };
  return format_html("{}{}<th>App</th><th>Address</th>{}{}", render_header("Instance", "name"),
                     render_header("Status", ""), render_header("Changed", "changed"),
                     is_searching ? render_header_cells({"Matched"}) : Html());
}

Html render_instance_row(const Candidate& candidate, InstanceMatcher* search,
                         protocol::Timestamp now) {
  const core::Record& record = *candidate.record;
  const protocol::Instance instance = record.instance.to_instance();
  Html status = render_status_badge(record.server_fields.status);
  if (candidate.heartbeat_age)
    status += render_badge("late", "silent for " + format_duration(*candidate.heartbeat_age));
  if (const auto link = record.instance.get_metadata(protocol::kLinkKey); !link.empty())
    status += render_badge("plain", fmt::format("from {}", link));
  if (get_instance_network(record.instance) == protocol::NetworkScope::outside)
    status += render_badge("plain", "outside");
  Html match_cell;
  if (const auto match = search != nullptr ? search->find_best_match(record) : std::nullopt) {
    match_cell = format_html(R"(<td><span class="quiet">{}</span> <mark>{}</mark></td>)",
                             match->field, match->value);
  }
  const protocol::Port port = instance.port.is_enabled ? instance.port : instance.secure_port;
  return format_html(
      R"(<tr><td>{}</td><td>{}</td><td>{}</td><td class="code">{}</td><td>{}</td>{}</tr>)",
      render_instance_link(instance.app, instance.id), status, render_app_link(instance.app),
      net::Url{.host = instance.ip, .port = port.number}.format_authority(),
      render_relative_time(record.server_fields.last_updated_timestamp, now), match_cell);
}

}  // namespace

HtmlPage render_instance_list_page(const RequestContext& context) {
  const std::string_view search_text = get_trimmed_parameter(context, "q");
  const cache::Pages pages =
      context.node.get_records(context.app, context.get_widest_view_filter());
  const LateInstanceIndex late_index(context.node);
  InstanceMatcher search(search_text);
  std::vector<Candidate> candidates;
  for (const auto& page : pages) {
    for (const core::RecordPtr& record : page->records) {
      const auto match = search_text.empty() ? std::nullopt : search.find_best_match(*record);
      if (match || search_text.empty())
        candidates.emplace_back(record.get(), late_index.find_heartbeat_age(*record),
                                match ? match->rank : InstanceMatcher::Rank());
    }
  }
  if (candidates.empty() && search_text.empty() && !context.app.empty()) {
    return {
        context.app,
        format_html(
            R"(<div class="title"><h1>{}</h1></div><section><h2>App has no instances</h2>{}</section>)",
            context.app, render_change_table(context)),
        "instances"};
  }
  const Html tabs = apply_filter(context, candidates);
  apply_order(get_trimmed_parameter(context, "sort"), candidates);

  std::string title = context.app.empty() ? "Instances" : context.app;
  if (!search_text.empty()) title += fmt::format(" with “{}”", search_text);
  const Html history_link =
      context.app.empty() ? Html()
                          : format_html(R"(<a href="{}">Its changes</a>)",
                                        build_href({{"view", "changes"}, {"app", context.app}}));
  const auto render_row = [&, now = context.node.get_status().now](const Candidate& candidate) {
    return render_instance_row(candidate, search_text.empty() ? nullptr : &search, now);
  };
  return {title,
          format_html(
              R"(<div class="title"><h1>{}</h1>{}</div><section>{}{}</section>)", title,
              history_link, tabs,
              render_paged_table(context, render_sortable_headers(context, !search_text.empty()),
                                 candidates, render_row, "No instance matches.")),
          "instances"};
}

}  // namespace eurekapeer::http::dashboard
