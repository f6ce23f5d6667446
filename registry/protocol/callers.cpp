#include "registry/protocol/callers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <ranges>

#include "registry/base/text.h"
#include "registry/protocol/instance.h"
#include "registry/protocol/json_fields.h"

namespace eurekapeer::protocol {
namespace {

using nlohmann::ordered_json;

// If two peers' `last_request_age` for a caller differ by more than `kMaxConcurrentUseGap`, the
// older record predates the caller's switch between the peers.
constexpr std::chrono::seconds kMaxConcurrentUseGap{65};

constexpr std::size_t kMaxLinkIdLength = 32;
constexpr std::size_t kMaxLinkHeaderLength = 400;

// A link is keyed by `process_id` instead of `address`, which may differ between peers.
auto get_caller_key(const CallerInfo& caller) {
  using std::string_view;
  const string_view process_id = caller.link ? string_view(caller.link->process_id) : "";
  return std::tuple(string_view(caller.instance), string_view(caller.login),
                    process_id.empty() ? string_view(caller.address) : "", caller.link.has_value(),
                    process_id);
}

// Returns whether `successor` is the same link as `caller`, started after the last fetch of
// `caller`.
bool is_restart(const CallerInfo& caller, const CallerInfo& successor) {
  if (!caller.link || !successor.link || successor.link->id.empty()) return false;
  const bool is_same_link = caller.link->id.empty() ? caller.address == successor.address
                                                    : caller.link->id == successor.link->id;
  return is_same_link && caller.login == successor.login &&
         successor.link->uptime + successor.last_request_age < caller.last_request_age;
}

void write_link_fields(ordered_json& json, const LinkInfo& link) {
  json["linkId"] = link.id;
  json["linkProcess"] = link.process_id;
  json["uptimeMs"] = link.uptime.count();
  json["keepMs"] = link.retention.count();
  json["marginMs"] = link.margin.count();
}

// Clamps the duration in `field_name` to 10 years, so that sums of durations do not overflow.
std::optional<LinkInfo::Duration> read_link_duration(const ordered_json& json,
                                                     const char* field_name) {
  return get_duration_field(json, field_name).transform([](LinkInfo::Duration duration) {
    return std::clamp<LinkInfo::Duration>(duration, {}, std::chrono::years(10));
  });
}

std::optional<LinkInfo> read_link_fields(const ordered_json& json) {
  if (!json.contains("linkId")) return std::nullopt;
  const auto read_duration = [&](const char* field_name) {
    return read_link_duration(json, field_name).value_or(LinkInfo::Duration());
  };
  return LinkInfo{
      .id = json.value("linkId", "").substr(0, kMaxLinkIdLength),
      .process_id = json.value("linkProcess", "").substr(0, kMaxLinkIdLength),
      .uptime = read_duration("uptimeMs"),
      .retention = read_duration("keepMs"),
      .margin = std::min<LinkInfo::Duration>(read_duration("marginMs"), kStockCacheDuration)};
}

// A server of version 0.2.0 reports its unreachable peers only in the `gaps` field.
std::vector<std::string> extract_unreachable_peers(const std::vector<std::string>& gaps) {
  std::vector<std::string> peers;
  for (const std::string& gap : gaps) {
    if (gap.ends_with(" does not answer") || gap.contains(" does not tell its callers: "))
      peers.push_back(gap.substr(0, gap.find(' ')));
  }
  return peers;
}

void merge_caller(CallerInfo& newer_caller, const CallerInfo& older_caller) {
  if (newer_caller.link) return;  // Each fetch of a link reports all its callers.
  newer_caller.refused_count += older_caller.refused_count;
  if (!newer_caller.last_renewal_age) newer_caller.last_renewal_age = older_caller.last_renewal_age;
  if (older_caller.list_age)
    newer_caller.has_cursor =
        older_caller.has_cursor && (newer_caller.has_cursor || !newer_caller.list_age);
  newer_caller.fetch_interval = std::max(newer_caller.fetch_interval, older_caller.fetch_interval);
  newer_caller.list_age = std::max(newer_caller.list_age, older_caller.list_age);
  if (older_caller.last_request_age - newer_caller.last_request_age > kMaxConcurrentUseGap) return;
  newer_caller.uses_plain_http |= older_caller.uses_plain_http;
  newer_caller.uses_previous_password |= older_caller.uses_previous_password;
}

CallerInfo read_caller(const ordered_json& caller) {
  return {
      .login = caller.value("login", ""),
      .address = caller.value("address", ""),
      .client = caller.value("client", ""),
      .instance = caller.value("instance", ""),
      .last_request_age = get_duration_field(caller, "heardAgoMs").value_or(CallerInfo::Duration()),
      .last_renewal_age = get_duration_field(caller, "renewedAgoMs"),
      .fetch_interval = get_duration_field(caller, "intervalMs"),
      .list_age = get_duration_field(caller, "listAgeMs"),
      .has_cursor = caller.value("cursor", false),
      .uses_plain_http = caller.value("plainHttp", false),
      .uses_previous_password = caller.value("previousPassword", false),
      .refused_count = get_count_field(caller, "refused"),
      .link = read_link_fields(caller)};
}

}  // namespace

CallerInfo::Duration CallerInfo::estimate_margin() const {
  using std::chrono::seconds;
  if (link) return link->margin;
  return has_cursor && fetch_interval < seconds(3) ? seconds(1) : seconds(35);
}

void CallerReport::merge_report(CallerReport other_report) {
  if (other_report.replication_lag > replication_lag) {
    replication_lag = other_report.replication_lag;
    slowest_peer = other_report.slowest_peer;
  }
  unreachable_peers.append_range(other_report.unreachable_peers);
  std::ranges::sort(unreachable_peers);
  unreachable_peers.erase(std::ranges::unique(unreachable_peers).begin(), unreachable_peers.end());
  coverage_gaps.append_range(other_report.coverage_gaps);
  other_report.callers.append_range(std::exchange(callers, {}) | std::views::as_rvalue);
  std::ranges::sort(other_report.callers, {}, [](const CallerInfo& caller) {
    return std::pair(get_caller_key(caller), caller.last_request_age);
  });
  for (CallerInfo& caller : other_report.callers) {
    if (!callers.empty() && get_caller_key(callers.back()) == get_caller_key(caller)) {
      merge_caller(callers.back(), caller);
    } else {
      callers.push_back(std::move(caller));
    }
  }
}

void CallerReport::erase_stopped_links() {
  std::vector<CallerInfo> links;
  std::ranges::copy_if(callers, std::back_inserter(links),
                       [](const CallerInfo& caller) { return caller.link.has_value(); });
  std::erase_if(callers, [&](const CallerInfo& caller) {
    return caller.link && (caller.last_request_age > caller.link->retention + kStockCacheDuration ||
                           std::ranges::any_of(links, [&](const CallerInfo& link) {
                             return is_restart(caller, link);
                           }));
  });
}

std::optional<CallerInfo> summarize_callers(const std::vector<CallerInfo>& callers) {
  CallerInfo summary;
  for (const CallerInfo& caller : callers) {
    if (caller.list_age && !caller.link) merge_caller(summary, caller);
  }
  return summary.list_age ? std::optional(CallerInfo{.fetch_interval = summary.fetch_interval,
                                                     .list_age = summary.list_age,
                                                     .has_cursor = summary.has_cursor})
                          : std::nullopt;
}

CallerReport anonymize_report(const CallerReport& report) {
  const std::string hidden_name = "(hidden)";
  CallerReport anonymous_report{.replication_lag = report.replication_lag,
                                .slowest_peer = hidden_name};
  if (!report.coverage_gaps.empty())
    anonymous_report.coverage_gaps = {"the caller list is incomplete"};
  if (!report.unreachable_peers.empty()) anonymous_report.unreachable_peers = {hidden_name};
  if (auto summary = summarize_callers(report.callers)) {
    summary->address = "the slowest caller";
    anonymous_report.callers.push_back(*std::move(summary));
  }
  for (const CallerInfo& caller : report.callers) {
    if (!caller.link) continue;
    anonymous_report.callers.push_back({.address = hidden_name,
                                        .last_request_age = caller.last_request_age,
                                        .list_age = caller.list_age,
                                        .link = caller.link});
  }
  return anonymous_report;
}

const CallerFilter& parse_caller_filter(std::string_view filter_name) {
  const auto* iterator = std::ranges::find(kCallerFilters, filter_name, &CallerFilter::name);
  if (iterator != kCallerFilters.end()) return *iterator;
  const auto filter_names = kCallerFilters | std::views::transform(&CallerFilter::name);
  throw MalformedInput(fmt::format("parameter 'only' must be one of {}, not {}",
                                   fmt::join(filter_names, ", "), text::quote_text(filter_name)));
}

ordered_json to_json_object(const CallerInfo& caller) {
  ordered_json json{{"login", caller.login},
                    {"address", caller.address},
                    {"client", caller.client},
                    {"heardAgoMs", caller.last_request_age.count()},
                    {"renewedAgoMs", to_json_milliseconds(caller.last_renewal_age)},
                    {"intervalMs", to_json_milliseconds(caller.fetch_interval)},
                    {"listAgeMs", to_json_milliseconds(caller.list_age)},
                    {"cursor", caller.has_cursor},
                    {"plainHttp", caller.uses_plain_http},
                    {"previousPassword", caller.uses_previous_password},
                    {"refused", caller.refused_count}};
  if (!caller.instance.empty()) json["instance"] = caller.instance;
  if (caller.link) write_link_fields(json, *caller.link);
  return json;
}

std::string encode_link_header(const CallerInfo& caller) {
  assert(caller.link);
  ordered_json json{{"listAgeMs", to_json_milliseconds(caller.list_age)}};
  write_link_fields(json, *caller.link);
  return serialize_json(json);
}

CallerInfo decode_link_header(std::string_view header) try {
  const auto json = ordered_json::parse(header.substr(0, kMaxLinkHeaderLength), nullptr, false);
  const std::optional<LinkInfo> link = read_link_fields(json);
  if (!link || link->id.empty() || link->process_id.empty()) return {.link = LinkInfo{}};
  return {.list_age = read_link_duration(json, "listAgeMs"), .link = link};
} catch (const ordered_json::exception&) {
  return {.link = LinkInfo{}};
} catch (const MalformedInput&) {
  return {.link = LinkInfo{}};
}

// Encoding and decoding process one caller at a time, since a JSON tree of all callers takes ten
// times the memory.
std::string encode_callers(const CallerReport& report) {
  std::string json =
      fmt::format(R"({{"lagMs":{},"lagPeer":{},"unreachable":{},"gaps":{},"callers":[)",
                  report.replication_lag.count(), serialize_json(report.slowest_peer),
                  serialize_json(report.unreachable_peers), serialize_json(report.coverage_gaps));
  for (const char* separator = "\n"; const CallerInfo& caller : report.callers) {
    json.append(std::exchange(separator, ",\n")).append(serialize_json(to_json_object(caller)));
  }
  return json + "]}\n";
}

std::expected<CallerReport, std::string> decode_callers(std::string_view json) try {
  CallerReport report;
  const auto handle_parse_event = [&](int depth, ordered_json::parse_event_t event,
                                      const ordered_json& parsed_json) {
    if (depth > 3) throw MalformedInput("nesting depth exceeds 3");
    if (depth != 2 || event != ordered_json::parse_event_t::object_end) return true;
    report.callers.push_back(read_caller(parsed_json));
    return false;
  };
  const ordered_json root = ordered_json::parse(json, handle_parse_event);
  report.coverage_gaps = root.at("gaps").get<std::vector<std::string>>();
  report.replication_lag = get_duration_field(root, "lagMs").value_or(CallerInfo::Duration());
  report.slowest_peer = root.value("lagPeer", "");
  report.unreachable_peers =
      root.value("unreachable", extract_unreachable_peers(report.coverage_gaps));
  return report;
} catch (const ordered_json::exception& error) {
  return std::unexpected("invalid caller report: " + text::quote_text(error.what()));
} catch (const MalformedInput& error) {
  return std::unexpected(fmt::format("invalid caller report: {}", error.what()));
}

}  // namespace eurekapeer::protocol
