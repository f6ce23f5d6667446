#pragma once

#include <algorithm>
#include <optional>

#include "registry/core/options.h"

namespace eurekapeer::core {

// A server that starts without a peer to copy from has an empty list. On a first start that list is
// correct. After a restart an empty list would make clients drop their caches, so lists are
// withheld until `deadline_`, so that every client can register again. Client requests distinguish
// the two cases.
class RestartWait {
 public:
  // The state that peers exchange.
  struct WaitState {
    Duration remaining_window{};  // The remaining time for which the list may be incomplete.
    bool is_waiting = false;
    bool has_served_full_list = false;
  };

  explicit RestartWait(const RegistryOptions& options) : options_(options) {}

  // Exactly one of `start_without_peer` and `start_from_peer` is called to end start-up.
  void start_without_peer(Instant now) {
    start_time_ = now;
    deadline_ = now + compute_default_window();
    is_restart_ |= (options_.is_restart && !has_long_idle_period_) || expected_key_digest_;
  }
  void start_from_peer(const WaitState& peer_state, Instant now) {
    deadline_ = now + std::min(peer_state.remaining_window, options_.max_restart_wait);
    start_time_ = std::min(deadline_ - compute_default_window(), now);
    // State saved after the peer started is no evidence of earlier clients.
    is_restart_ |= expected_key_digest_ && save_time_ <= start_time_;
    merge_peer_state(peer_state);
  }

  // Records that the saved state had instances at the recent `save_time`, whose keys hash to
  // `key_digest`. Call before start-up ends.
  void set_expected_keys(std::uint64_t key_digest, Instant save_time) {
    expected_key_digest_ = key_digest;
    save_time_ = save_time;
  }
  // Compares digests, not counts, because new instances could mask instances that are still
  // missing.
  void record_key_digest(std::uint64_t key_digest) {
    if (key_digest == expected_key_digest_) deadline_ = Instant::min();
  }

  // Records that the saved state is at least `kMaxRecentStateAge` (1 h) old, which overrides
  // `RegistryOptions::is_restart`.
  void record_long_idle_period() { has_long_idle_period_ = true; }

  void record_previous_client() { is_restart_ = true; }
  void record_full_list_request() { has_served_full_list_ = true; }
  void record_delta_request() { is_restart_ |= !has_served_full_list_; }

  // Extends `deadline_` to cover the `interval` of a client that registers again, because other
  // clients with that interval may still be missing.
  void record_heartbeat_interval(Duration interval, Instant now) {
    const Duration window = compute_window(interval);
    if (get_state(now).is_waiting && window <= options_.max_restart_wait) {
      deadline_ = std::max(deadline_, start_time_ + window);
    }
  }

  void merge_peer_state(const WaitState& peer_state) {
    is_restart_ |= peer_state.is_waiting;
    has_served_full_list_ |= peer_state.has_served_full_list;
  }

  // Call when this server has the same instances as a peer: the local list is then complete if the
  // peer's list is complete.
  void record_peer_agreement(const WaitState& peer_state) {
    if (peer_state.remaining_window == Duration::zero()) deadline_ = Instant::min();
  }

  [[nodiscard]] WaitState get_state(Instant now) const {
    const Duration remaining_window = std::max(deadline_, now) - now;
    return {remaining_window, is_restart_ && remaining_window > Duration::zero(),
            has_served_full_list_};
  }

 private:
  static Duration compute_window(Duration interval) { return interval * 5 / 4; }
  [[nodiscard]] Duration compute_default_window() const {
    return std::min(compute_window(options_.expected_interval), options_.max_restart_wait);
  }

  const RegistryOptions& options_;
  Instant start_time_;
  Instant deadline_ = Instant::min();
  std::optional<std::uint64_t> expected_key_digest_;
  Instant save_time_;
  bool is_restart_ = false;
  bool has_served_full_list_ = false;
  bool has_long_idle_period_ = false;
};

}  // namespace eurekapeer::core
