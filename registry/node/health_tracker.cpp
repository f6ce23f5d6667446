#include "registry/node/health_tracker.h"

#include <fmt/format.h>

#include "registry/base/text.h"

namespace eurekapeer::node {
namespace {

using namespace std::chrono_literals;
using protocol::NodeStatus;
using protocol::PeerStatus;
using Type = Event::Type;

constexpr std::size_t kSamplesPerMinute = 1min / HeartbeatRate::kInterval;
constexpr std::size_t kMaxSampleCount = 15 * kSamplesPerMinute;

// Sets `flag` to `next_value`, and returns whether it changed.
bool update_flag(bool& flag, bool next_value) {
  return std::exchange(flag, next_value) != next_value;
}

std::string format_peer_name(const PeerStatus& peer) {
  return peer.url + (peer.url.contains(peer.address) ? "" : " at " + peer.address);
}

}  // namespace

std::vector<LogLine> HealthTracker::observe_status(const NodeStatus& status, core::ClockTime now) {
  observe_node(status, now);
  for (const PeerStatus& peer : status.peers) {
    observe_reachability(peer, now);
    log_peer_changes(peer, now.steady);
  }
  if (now.steady >= next_sample_time_) {
    next_sample_time_ = now.steady + HeartbeatRate::kInterval;
    sample_heartbeat_rate(status);
    purge_removed_peers(status);
  }
  return std::exchange(log_lines_, {});
}

void HealthTracker::observe_node(const NodeStatus& status, core::ClockTime now) {
  if (update_flag(is_ready_, status.is_ready)) {
    log_lines_.push_back({false, fmt::format("ready, with {} instances", status.instance_count)});
  }
  if (update_flag(is_in_restart_wait_, status.restart_wait.has_value())) {
    const auto remaining_time =
        std::chrono::ceil<std::chrono::seconds>(status.restart_wait.value_or(0s));
    log_lines_.push_back(
        {is_in_restart_wait_,
         is_in_restart_wait_ ? fmt::format("restarted with no peer to copy from: list requests get "
                                           "503 for {} s, while clients register again",
                                           remaining_time.count())
                             : "the restart wait has ended: serving lists"});
  }
  if (update_flag(is_in_self_preservation_, status.is_self_preservation_active)) {
    const std::string message = is_in_self_preservation_
                                    ? fmt::format(
                                          "self-preservation is on: {} of {} leases are late, so "
                                          "expired leases are not evicted",
                                          status.late_lease_count, status.renewing_lease_count)
                                    : "self-preservation is off";
    events_.add_event(
        is_in_self_preservation_ ? Type::self_preservation_on : Type::self_preservation_off, now,
        message);
    log_lines_.push_back({is_in_self_preservation_, message});
  }
}

void HealthTracker::observe_reachability(const PeerStatus& peer, core::ClockTime now) {
  if (peer.kind == protocol::PeerKind::self) return;
  // A peer that has never responded is not reported as lost.
  if (!peer.is_reachable && !peers_.contains(peer.authority)) return;
  auto& [last_response_time, is_lost] = peers_[peer.authority];
  if (peer.is_reachable) {
    last_response_time = now.steady;
    if (update_flag(is_lost, false)) {
      events_.add_event(Type::peer_recovered, now,
                        fmt::format("peer {} is reachable again", peer.authority));
    }
  } else if (peer.error && now.steady - last_response_time > peer_lost_timeout_ &&
             update_flag(is_lost, true)) {
    events_.add_event(Type::peer_lost, now,
                      fmt::format("peer {} is unreachable: {}", peer.authority, *peer.error));
  }
}

void HealthTracker::log_peer_changes(const PeerStatus& peer, core::Instant now) {
  PeerLogState& log_state = peer_log_states_[{peer.url, peer.address}];
  if (log_state.error != peer.error) {
    log_state.error = peer.error;
    log_lines_.push_back({peer.error.has_value(),
                          !peer.error ? fmt::format("peer {} is reachable", format_peer_name(peer))
                                      : fmt::format("cannot replicate to {}: {}",
                                                    format_peer_name(peer), *peer.error)});
  }
  // `is_skewed` is set above 3 s and cleared at 1 s, so that a `skew` near 3 s is not logged
  // repeatedly.
  const auto skew = peer.clock_skew.value_or(0s);
  if (update_flag(log_state.is_skewed, abs(skew) > (log_state.is_skewed ? 1s : 3s)) &&
      log_state.is_skewed) {
    log_lines_.push_back(
        {true, fmt::format("the clock of peer {} is {} s {} this server's", format_peer_name(peer),
                           std::chrono::round<std::chrono::seconds>(abs(skew)).count(),
                           skew > 0s ? "ahead of" : "behind")});
  }
  if (peer.failed_task_count > log_state.failed_task_count &&
      now >= log_state.next_failure_log_time) {
    log_lines_.push_back({true, fmt::format("peer {} rejected {} writes; the last failure was {}",
                                            format_peer_name(peer),
                                            peer.failed_task_count - log_state.failed_task_count,
                                            peer.last_failure.value_or(""))});
    log_state.failed_task_count = peer.failed_task_count;
    log_state.next_failure_log_time = now + 10s;
  }
}

void HealthTracker::sample_heartbeat_rate(const NodeStatus& status) {
  const std::size_t window_size = std::min(rates_.size(), kSamplesPerMinute);
  HeartbeatRate rate{status.heartbeat_count, 0, status.expected_heartbeat_rate * 60};
  if (window_size > 0) {
    rate.received_per_minute =
        static_cast<double>(rate.total_count - rates_[rates_.size() - window_size].total_count) *
        kSamplesPerMinute / static_cast<double>(window_size);
  }
  rates_.push_back(rate);
  if (rates_.size() > kMaxSampleCount) rates_.pop_front();
}

void HealthTracker::purge_removed_peers(const NodeStatus& status) {
  std::erase_if(peers_, [&](const auto& peer_entry) {
    return !std::ranges::contains(status.peers, peer_entry.first, &PeerStatus::authority);
  });
  std::erase_if(peer_log_states_, [&](const auto& peer_entry) {
    return std::ranges::none_of(status.peers, [&](const PeerStatus& peer) {
      return peer.url == peer_entry.first.first && peer.address == peer_entry.first.second;
    });
  });
}

}  // namespace eurekapeer::node
