#pragma once

#include <deque>
#include <optional>
#include <string_view>

#include "registry/node/caller_table.h"

namespace eurekapeer::node {

// Computes how far this server's callers are behind a linked registry, so that a drain in that
// registry can wait for them. Not thread-safe.
class LinkProgress {
 public:
  // `server_link_name` identifies the server and its link across restarts, and `process_id` is
  // random.
  LinkProgress(const CallerTable& callers, core::Clock clock, std::string_view server_link_name,
               std::uint64_t process_id);

  void begin_fetch();
  // Call after the fetched changes have been applied to the node.
  void finish_fetch(bool is_success);

  // Returns the state to report now. `retention` is how long the list is retained after the last
  // fetch.
  [[nodiscard]] protocol::CallerInfo build_report(protocol::LinkInfo::Duration retention) const;

 private:
  struct Fetch {
    core::Instant start_time;
    core::Instant end_time;
  };

  void scan_callers(core::Instant now);

  const CallerTable& callers_;
  core::Clock clock_;
  protocol::LinkInfo link_;
  core::Instant creation_time_ = clock_().steady;
  core::Instant fetch_start_time_;
  core::Instant next_scan_time_ = creation_time_;
  std::deque<Fetch> fetches_;  // The successful fetches, oldest first.
  bool has_last_fetch_failed_ = false;
  // Every caller has the linked registry's changes up to `delivered_time_`, if it is set.
  std::optional<core::Instant> delivered_time_;
};

}  // namespace eurekapeer::node
