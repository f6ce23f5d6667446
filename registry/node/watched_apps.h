#pragma once

#include <algorithm>
#include <map>

#include "registry/cache/list_index.h"
#include "registry/replication/mesh/message.h"

namespace eurekapeer::node {

// The apps that have per-app metrics. An app without instances is retained for
// `kEmptyAppRetention`, so that alerts on it can fire. Not thread-safe.
class WatchedApps {
 public:
  explicit WatchedApps(std::size_t max_count) : max_count_(max_count) {}

  // Records that an instance of `app` was added, changed or removed at `change_time`.
  void record_change(std::string_view app, core::Instant change_time) {
    if (const auto iterator = last_change_times_.find(app); iterator != last_change_times_.end()) {
      iterator->second = std::max(iterator->second, change_time);
    } else if (last_change_times_.size() < max_count_) {
      last_change_times_.emplace(app, change_time);
    }
  }

  // Returns the status counts by app, and drops the apps that have been empty for
  // `kEmptyAppRetention`.
  std::map<std::string, protocol::StatusCounts> count_instances(const cache::ListIndex& list_index,
                                                                core::Instant now) {
    std::map<std::string, protocol::StatusCounts> counts_by_app;
    for (const auto& [app, last_change_time] : last_change_times_) {
      const cache::PagedList& list = list_index.get_list(cache::ListScope::app, app);
      if (!list.empty() || now - last_change_time < kEmptyAppRetention)
        counts_by_app.emplace(app, list.get_status_counts());
    }
    std::erase_if(last_change_times_,
                  [&](const auto& app_entry) { return !counts_by_app.contains(app_entry.first); });
    return counts_by_app;
  }

  [[nodiscard]] std::vector<replication::EmptyApp> find_empty_apps(
      const cache::ListIndex& list_index, core::Instant now) const {
    std::vector<replication::EmptyApp> empty_apps;
    for (const auto& [app, last_change_time] : last_change_times_) {
      const core::Duration age = std::max(now, last_change_time) - last_change_time;
      if (age < kEmptyAppRetention && list_index.get_list(cache::ListScope::app, app).empty())
        empty_apps.push_back({app, age});
    }
    return empty_apps;
  }

 private:
  static constexpr std::chrono::hours kEmptyAppRetention{1};

  std::size_t max_count_;
  std::map<std::string, core::Instant, std::less<>> last_change_times_;
};

}  // namespace eurekapeer::node
