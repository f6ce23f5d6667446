#include "registry/node/link_progress.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>

namespace eurekapeer::node {
namespace {

// `kMaxLinkFetchCount` covers the largest `list_age` of a caller, at 5 fetches per second.
constexpr std::size_t kMaxLinkFetchCount = 4096;
// A scan takes time linear in the number of callers, so the scan interval grows with that number.
constexpr std::chrono::milliseconds kMinScanInterval{200};
constexpr std::chrono::microseconds kScanIntervalPerCaller{50};

}  // namespace

LinkProgress::LinkProgress(const CallerTable& callers, core::Clock clock,
                           std::string_view server_link_name, std::uint64_t process_id)
    : callers_(callers),
      clock_(std::move(clock)),
      link_{
          .id = fmt::format("{:x}", XXH3_64bits(server_link_name.data(), server_link_name.size())),
          .process_id = fmt::format("{:x}", process_id)} {}

void LinkProgress::begin_fetch() {
  fetch_start_time_ = clock_().steady;
  if (fetch_start_time_ >= next_scan_time_) scan_callers(fetch_start_time_);
}

void LinkProgress::finish_fetch(bool is_success) {
  has_last_fetch_failed_ = !is_success;
  if (!is_success) return;
  fetches_.push_back({fetch_start_time_, clock_().steady});
  if (fetches_.size() > kMaxLinkFetchCount) fetches_.pop_front();
}

void LinkProgress::scan_callers(core::Instant now) {
  const auto callers = callers_.list_callers(protocol::parse_caller_filter("fetching"), now);
  next_scan_time_ = now + kMinScanInterval + kScanIntervalPerCaller * std::ssize(callers);
  const auto slowest_caller = protocol::summarize_callers(callers);
  link_.margin =
      slowest_caller ? slowest_caller->estimate_margin() : protocol::LinkInfo::Duration();
  const core::Instant oldest_list_time =
      slowest_caller && slowest_caller->list_age ? now - *slowest_caller->list_age : now;
  // The oldest list contains the result of the last fetch that ended by `oldest_list_time`.
  const auto iterator = std::ranges::upper_bound(fetches_, oldest_list_time, {}, &Fetch::end_time);
  delivered_time_ = iterator != fetches_.begin() && callers_.is_complete(now)
                        ? std::optional(std::prev(iterator)->start_time)
                        : std::nullopt;
}

protocol::CallerInfo LinkProgress::build_report(protocol::LinkInfo::Duration retention) const {
  using Duration = protocol::LinkInfo::Duration;
  const core::Instant now = clock_().steady;
  protocol::LinkInfo link = link_;
  link.uptime = std::chrono::ceil<Duration>(now - creation_time_);
  link.retention = retention;
  protocol::CallerInfo report{.link = std::move(link)};
  if (delivered_time_ && !has_last_fetch_failed_)
    report.list_age = std::chrono::ceil<Duration>(now - *delivered_time_);
  return report;
}

}  // namespace eurekapeer::node
