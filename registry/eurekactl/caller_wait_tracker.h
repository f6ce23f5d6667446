#pragma once

#include <chrono>
#include <expected>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "registry/protocol/callers.h"

namespace eurekapeer::ctl {

// Describes each peer that may lack a change that was made `change_age` before `report`.
std::vector<std::string> find_peer_blockers(const protocol::CallerReport& report,
                                            std::chrono::milliseconds change_age);

// Determines from a series of reports when all callers have applied a change. Does no I/O. All
// times are measured from the change.
class CallerWaitTracker {
 public:
  using Duration = std::chrono::milliseconds;

  // The wait fails once a peer or a link has been continuously unconfirmed for
  // kConfirmationTimeout.
  static constexpr Duration kConfirmationTimeout = protocol::kStockCacheDuration;

  struct Progress {
    std::vector<std::string> blockers;  // Empty if the wait is complete.
    bool has_failed = false;            // Further waiting is not expected to remove `blockers`.
  };

  // `margin` is how long a load balancer may cache a list. If `margin` is unset, each caller's
  // estimate_margin() applies.
  explicit CallerWaitTracker(std::optional<Duration> margin) : margin_(margin) {}

  // Processes a `report` generated between `request_time` and `reply_time`, or the error of the
  // report request.
  Progress process_report(const std::expected<protocol::CallerReport, std::string>& report,
                          Duration request_time, Duration reply_time);

 private:
  // The blockers in one report, grouped by what resolves them.
  struct Blockers {
    std::vector<std::string> unconfirmed;  // Resolved when a server or the network recovers.
    std::vector<std::string> pending;      // Resolved by waiting.
    std::vector<std::string> permanent;    // Never resolved.
  };

  Blockers find_blockers(const protocol::CallerReport& report, Duration request_time,
                         Duration reply_time);

  std::optional<Duration> margin_;
  std::optional<Duration> replication_time_;  // Time by which all peers had the change.
  Duration last_confirmation_time_{};         // The last `reply_time` with `unconfirmed` empty.
  bool is_caller_set_complete_ =
      false;  // If true, callers absent from `refresh_times_` are ignored.
  // Maps a caller's name to the time when its load balancer will be up to date. The time is unset
  // until the caller has fetched the change.
  std::map<std::string, std::optional<Duration>> refresh_times_;
};

}  // namespace eurekapeer::ctl
