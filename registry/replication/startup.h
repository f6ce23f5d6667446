#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "registry/core/store.h"
#include "registry/replication/peer_state.h"

namespace eurekapeer::replication {

using PeerStates = std::map<Peer, PeerState>;

// Runs the start-up copy. It selects a source peer, switches the source if it fails or another peer
// has more instances, and finishes when no peer remains to wait for.
class Startup {
 public:
  // `timeout` is how long to retry a peer that refuses connections. `on_finish` runs after the copy
  // completes, before any list is served.
  Startup(core::Store& store, core::RestartWait& restart_wait, core::Duration timeout,
          std::function<void()> on_finish);

  // Call whenever `peer_states` changes, but not before the first peer list is set.
  void advance_phase(PeerStates& peer_states);

  // Returns the bucket to request from `peer`, or `std::nullopt` if `peer` is not the copy source.
  [[nodiscard]] std::optional<std::uint32_t> get_next_bucket(const Peer& peer) const;

  // Records that `source` has delivered all buckets before `bucket`.
  void record_copy_progress(std::uint32_t bucket, PeerState& source);

  // Records that `source`, a Java peer, has delivered its list.
  void record_java_copy(bool is_empty, PeerState& source);

  [[nodiscard]] StartupPhase get_phase() const;

 private:
  bool choose_source(const PeerStates& peer_states, PeerState::Kind peer_kind);
  void finish_startup(const PeerStates& peer_states);
  [[nodiscard]] bool has_copy() const { return source_restart_state_ || has_java_copy_; }
  [[nodiscard]] bool should_copy_from(const PeerState& peer_state) const;
  [[nodiscard]] bool should_wait_for(const PeerState& peer_state) const;
  [[nodiscard]] bool is_first_response_pending(const PeerState& peer_state) const;
  [[nodiscard]] core::Instant get_current_time() const { return store_.get_current_time().steady; }

  core::Store& store_;
  core::RestartWait& restart_wait_;
  core::Duration timeout_;
  std::function<void()> on_finish_;
  core::Instant start_time_;
  core::Instant last_progress_time_ = start_time_;
  std::optional<Peer> source_;
  std::uint64_t source_id_ = 0;  // The server that delivered the buckets before `next_bucket_`.
  std::uint32_t next_bucket_ = 0;
  // The restart state of the last native peer that was copied.
  std::optional<core::RestartWait::WaitState> source_restart_state_;
  bool has_java_copy_ = false;
  bool is_copy_incomplete_ = false;  // A copy of instances has started but not finished.
  bool is_finished_ = false;
};

}  // namespace eurekapeer::replication
