#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <expected>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

// The callers of a mesh. Peers exchange these reports, and the operator and eurekactl read them.
namespace eurekapeer::protocol {

// `kCallersRoute` is relative to the server's root, not to /eureka/.
inline constexpr std::string_view kCallersRoute = "eurekapeer/v1/callers";

// The route that reports fetching callers without names or addresses, for a login without the
// `inspect` permission.
inline constexpr std::string_view kCallerSummaryRoute = "eurekapeer/v1/callers/summary";

// The header on list requests from a server. Its value is the result of encode_link_header(), or
// kNoCallersValue if the server does not import the list by a link.
inline constexpr const char* kCallersHeader = "X-Eurekapeer-Callers";
inline constexpr const char* kNoCallersValue = "none";

// The sum of Spring's default cache durations: 30 s at a stock server, 30 s between fetches, and
// 35 s in the load balancer.
inline constexpr std::chrono::seconds kStockCacheDuration{95};

// Describes a server of another registry that lists this registry's instances, by a link or as a
// remote region.
struct LinkInfo {
  using Duration = std::chrono::milliseconds;

  // `id` persists across restarts, and is empty if the server does not report its callers.
  std::string id;
  std::string process_id;
  Duration uptime{};
  Duration retention{};  // The duration for which the link lists instances after its last fetch.
  Duration margin{};     // The load balancer cache duration of the link's callers.

  bool operator==(const LinkInfo&) const = default;
};

// Aggregates all processes that send requests from one address with one login.
struct CallerInfo {
  using Duration = std::chrono::milliseconds;

  std::string login;  // `login` is empty for anonymous requests and for an unknown user name.
  std::string address;
  std::string client;    // The client's self-reported name and version.
  std::string instance;  // The APP/id of an instance that renews through a Java server, or empty.
  Duration last_request_age{};
  std::optional<Duration> last_renewal_age;

  // `fetch_interval`, `list_age` and `has_cursor` are set while the caller keeps fetching lists.
  std::optional<Duration> fetch_interval;
  std::optional<Duration> list_age;  // The maximum list age among the caller's processes.
  bool has_cursor = false;  // True if all of the caller's processes return the cursor cookie.

  bool uses_plain_http = false;
  bool uses_previous_password = false;
  std::uint64_t refused_count = 0;  // The number of requests with an invalid password.

  // If `link` is set, `list_age` is the list age of the linked registry's slowest caller, or
  // nullopt if unknown.
  std::optional<LinkInfo> link;

  // Returns the load balancer's maximum cache duration: `link->margin` for a link, 1 s if
  // `has_cursor` and `fetch_interval` is below 3 s, and otherwise 35 s.
  [[nodiscard]] Duration estimate_margin() const;

  bool operator==(const CallerInfo&) const = default;
};

struct CallerReport {
  std::vector<CallerInfo> callers;
  std::vector<std::string> coverage_gaps;  // Reasons why `callers` may be incomplete.
  // Every reachable peer has all writes older than `replication_lag`.
  CallerInfo::Duration replication_lag{};
  std::string slowest_peer;  // The peer that `replication_lag` refers to.
  // A peer in `unreachable_peers` may lack any write, and may have callers that are not in
  // `callers`.
  std::vector<std::string> unreachable_peers;

  // Merges `other_report` from another peer. A caller in both reports appears once, with the more
  // conservative value of each field.
  void merge_report(CallerReport other_report);

  // Removes the links that were restarted, or whose `last_request_age` exceeds `retention` plus
  // `kStockCacheDuration`. Call after merge_report(), since only the last peer that a link fetched
  // from has its current state.
  void erase_stopped_links();
};

// Returns one anonymous caller with the maximum `fetch_interval` and `list_age` of `callers`, or
// nullopt if no caller fetches lists. Omits links, since a link does not import linked instances.
std::optional<CallerInfo> summarize_callers(const std::vector<CallerInfo>& callers);

// Returns `report` without logins, addresses and peer names.
CallerReport anonymize_report(const CallerReport& report);

// A named predicate that selects a subset of the callers.
struct CallerFilter {
  std::string_view name;
  bool (*predicate)(const CallerInfo&);
};

inline constexpr std::string_view kJavaFilterName = "java";
inline constexpr auto kCallerFilters = std::to_array<CallerFilter>({
    {"all", [](const CallerInfo& caller) { return caller.instance.empty() && !caller.link; }},
    {"fetching", [](const CallerInfo& caller) { return caller.list_age || caller.link; }},
    {"plain-http", [](const CallerInfo& caller) { return caller.uses_plain_http; }},
    {"previous-password", [](const CallerInfo& caller) { return caller.uses_previous_password; }},
    {"refused", [](const CallerInfo& caller) { return caller.refused_count > 0; }},
    {kJavaFilterName, [](const CallerInfo& caller) { return !caller.instance.empty(); }},
});

// Throws MalformedInput, listing the valid filter names, if `filter_name` is unknown.
const CallerFilter& parse_caller_filter(std::string_view filter_name);

nlohmann::ordered_json to_json_object(const CallerInfo& caller);
// Encodes `link` and `list_age` of `caller`. Requires `caller.link`.
std::string encode_link_header(const CallerInfo& caller);
// For a missing or invalid `header`, returns a link that does not report its callers.
CallerInfo decode_link_header(std::string_view header);
std::string encode_callers(const CallerReport& report);
std::expected<CallerReport, std::string> decode_callers(std::string_view json);

}  // namespace eurekapeer::protocol
