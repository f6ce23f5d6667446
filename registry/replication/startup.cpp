#include "registry/replication/startup.h"

#include <algorithm>
#include <ranges>

namespace eurekapeer::replication {
namespace {

// How long after start-up a peer that has not responded yet is awaited, even if a list is
// available.
constexpr auto kFirstResponseTimeout = std::chrono::milliseconds(300);

// An unresponsive peer probably has a list, so its timeout is multiplied by
// `kUnresponsiveTimeoutFactor`.
constexpr int kUnresponsiveTimeoutFactor = 3;

bool has_matching_peer(const PeerStates& peer_states, const auto& predicate) {
  return std::ranges::any_of(peer_states | std::views::values, predicate);
}

bool is_unresponsive(const PeerState& peer_state) {
  return peer_state.error && peer_state.error->kind == PeerError::Kind::unresponsive;
}

}  // namespace

Startup::Startup(core::Store& store, core::RestartWait& restart_wait, core::Duration timeout,
                 std::function<void()> on_finish)
    : store_(store),
      restart_wait_(restart_wait),
      timeout_(timeout),
      on_finish_(std::move(on_finish)),
      start_time_(get_current_time()) {}

void Startup::advance_phase(PeerStates& peer_states) {
  if (is_finished_) return;
  const auto source_iterator = source_ ? peer_states.find(*source_) : peer_states.end();
  if (source_iterator != peer_states.end() && should_copy_from(source_iterator->second)) return;
  source_.reset();
  // Native peers are preferred, because a Java peer's list may be stale.
  if (choose_source(peer_states, PeerState::Kind::native) ||
      has_matching_peer(
          peer_states,
          [this](const PeerState& peer_state) { return is_first_response_pending(peer_state); }) ||
      choose_source(peer_states, PeerState::Kind::java) ||
      has_matching_peer(peer_states, [this](const PeerState& peer_state) {
        return should_wait_for(peer_state);
      })) {
    return;
  }
  finish_startup(peer_states);
}

bool Startup::choose_source(const PeerStates& peer_states, PeerState::Kind peer_kind) {
  for (const auto& [peer, peer_state] : peer_states) {
    if (peer_state.kind != peer_kind || !should_copy_from(peer_state)) continue;
    source_ = peer;
    is_copy_incomplete_ |=
        peer_kind == PeerState::Kind::java || peer_state.header.instance_count > 0;
    // An interrupted copy from the same server resumes at `next_bucket_`.
    if (std::exchange(source_id_, peer_state.header.id) != peer_state.header.id) next_bucket_ = 0;
    return true;
  }
  return false;
}

void Startup::finish_startup(const PeerStates& peer_states) {
  is_finished_ = true;
  store_.start_serving();
  on_finish_();
  if (has_copy())
    return restart_wait_.start_from_peer(
        source_restart_state_.value_or(core::RestartWait::WaitState{}), get_current_time());
  // Another server probably has a list that this server could not copy.
  if (is_copy_incomplete_ || has_matching_peer(peer_states, is_unresponsive))
    restart_wait_.record_previous_client();
  restart_wait_.start_without_peer(get_current_time());
}

bool Startup::should_copy_from(const PeerState& peer_state) const {
  if (!peer_state.is_reachable() || peer_state.is_copied) return false;
  // A Java peer does not report its instance count.
  if (peer_state.kind == PeerState::Kind::java)
    return !has_copy() || store_.get_leases().size() == 0;
  return peer_state.kind == PeerState::Kind::native &&
         peer_state.header.phase == StartupPhase::serving &&
         (!source_restart_state_ || peer_state.header.instance_count > store_.get_leases().size());
}

bool Startup::is_first_response_pending(const PeerState& peer_state) const {
  return !peer_state.has_completed_call && get_current_time() - start_time_ < kFirstResponseTimeout;
}

bool Startup::should_wait_for(const PeerState& peer_state) const {
  if (has_copy()) return false;
  if (!peer_state.error) {
    return !peer_state.has_completed_call || (peer_state.kind == PeerState::Kind::native &&
                                              peer_state.header.phase == StartupPhase::copying);
  }
  return peer_state.error->kind == PeerError::Kind::auth_failed ||
         get_current_time() - last_progress_time_ <
             timeout_ * (is_unresponsive(peer_state) ? kUnresponsiveTimeoutFactor : 1);
}

std::optional<std::uint32_t> Startup::get_next_bucket(const Peer& peer) const {
  return source_ == peer ? std::optional(next_bucket_) : std::nullopt;
}

void Startup::record_copy_progress(std::uint32_t bucket, PeerState& source) {
  // If the source restarted during the copy, the copy restarts from the first bucket.
  const bool is_same_server = std::exchange(source_id_, source.header.id) == source.header.id;
  next_bucket_ = is_same_server ? bucket : 0;
  last_progress_time_ = get_current_time();
  if (next_bucket_ < core::InstanceTable::kBucketCount) return;
  source.is_copied = true;
  source_restart_state_ = source.header.restart_state;
  store_.inherit_listing_start(source.header.listing_start_time);
}

void Startup::record_java_copy(bool is_empty, PeerState& source) {
  source.is_copied = true;
  is_copy_incomplete_ = false;
  // An empty list does not set `has_java_copy_`, because a Java server returns one just after a
  // restart.
  has_java_copy_ |= !is_empty;
}

StartupPhase Startup::get_phase() const {
  if (is_finished_) return StartupPhase::serving;
  return source_ || has_copy() ? StartupPhase::copying : StartupPhase::searching;
}

}  // namespace eurekapeer::replication
