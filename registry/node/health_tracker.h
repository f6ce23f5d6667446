#pragma once

#include <deque>
#include <map>

#include "registry/core/replicated_state.h"
#include "registry/node/change_feed.h"
#include "registry/protocol/node_status.h"

namespace eurekapeer::node {

struct LogLine {
  bool is_warning = false;
  std::string text;
  bool is_audit = false;  // An audit line is logged regardless of the log level.
};

// One sample of the incoming heartbeat rate.
struct HeartbeatRate {
  static constexpr std::chrono::seconds kInterval{5};

  std::uint64_t total_count = 0;
  double received_per_minute = 0;
  double expected_per_minute = 0;
};

// Compares each node status with the previous statuses. Emits events and log lines for changes in
// readiness, self-preservation and peer health, and records the heartbeat rate history. Not
// thread-safe.
class HealthTracker {
 public:
  // A peer counts as lost after failing for `peer_lost_timeout`, so that a restart raises no alert.
  HealthTracker(EventLog& events, core::Duration peer_lost_timeout)
      : events_(events), peer_lost_timeout_(peer_lost_timeout) {}

  // Call on each tick. Returns the lines to log.
  std::vector<LogLine> observe_status(const protocol::NodeStatus& status, core::ClockTime now);

  [[nodiscard]] const std::deque<HeartbeatRate>& get_heartbeat_rates() const { return rates_; }

 private:
  // The state for the `peer_lost` and `peer_recovered` events of one server, shared by all its
  // URLs.
  struct PeerHealth {
    core::Instant last_response_time;
    bool is_lost = false;
  };

  // The last logged state of one address of one URL.
  struct PeerLogState {
    std::optional<std::string> error;
    bool is_skewed = false;
    std::uint64_t failed_task_count = 0;
    core::Instant next_failure_log_time = core::Instant::min();
  };

  void observe_node(const protocol::NodeStatus& status, core::ClockTime now);
  void observe_reachability(const protocol::PeerStatus& peer, core::ClockTime now);
  void log_peer_changes(const protocol::PeerStatus& peer, core::Instant now);
  void sample_heartbeat_rate(const protocol::NodeStatus& status);
  void purge_removed_peers(const protocol::NodeStatus& status);

  EventLog& events_;
  core::Duration peer_lost_timeout_;
  std::vector<LogLine> log_lines_;
  bool is_ready_ = false;
  bool is_in_restart_wait_ = false;
  bool is_in_self_preservation_ = false;
  std::map<std::string, PeerHealth> peers_;  // Keyed by `PeerStatus::authority`.
  std::map<std::pair<std::string, std::string>, PeerLogState> peer_log_states_;
  std::deque<HeartbeatRate> rates_;
  core::Instant next_sample_time_ = core::Instant::min();
};

}  // namespace eurekapeer::node
