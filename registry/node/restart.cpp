#include "registry/node/state.h"

#include <cassert>

namespace eurekapeer::node {
namespace {

// The clients in a saved state younger than `kMaxRecentStateAge` are assumed to be still running.
constexpr std::chrono::milliseconds kMaxRecentStateAge = std::chrono::hours(1);

constexpr int kEntryBatchSize = 200;

}  // namespace

void Node::restore_state(SavedState saved_state) {
  const LockedState state(*this);
  assert(!state->is_ready());
  state->restored_state = std::move(saved_state);
}

// This method runs after the start-up copy, because a peer's state may supersede the saved state.
void Node::State::apply_saved_state() {
  for (auto& [key, admin_state] : std::exchange(restored_state.admin_states, {})) {
    if (!store.restore_admin_state(key, std::move(admin_state), restored_state.get_clock(key)))
      continue;
    replicator.record_write(key, core::WriteKind::override, core::WriteSource::java_peer);
  }
  restored_state.replayed_clocks.clear();
  // Earlier changes are already in the log or on a peer, and the next snapshot includes them.
  if (durability.has_log()) store.get_ledger().start_tracking_changes();
  if (restored_state.save_time == 0) return;
  const std::chrono::milliseconds saved_state_age(store.get_current_time().wall -
                                                  restored_state.save_time);
  if (saved_state_age >= kMaxRecentStateAge) return restart_wait.record_long_idle_period();
  if (restored_state.instance_count > 0)
    restart_wait.set_expected_keys(restored_state.keys_digest,
                                   get_current_time() - saved_state_age);
}

// While the result is true, `restored_state.keys_digest` is saved, so another restart awaits the
// same instances.
bool Node::State::is_awaiting_saved_instances() const {
  return restored_state.instance_count > 0 && restart_wait.get_state(get_current_time()).is_waiting;
}

std::optional<StateVersion> Node::get_state_version() {
  const LockedState state(*this);
  if (!state->is_ready()) return std::nullopt;
  return StateVersion{state->store.get_ledger().get_revision(),
                      state->is_awaiting_saved_instances() ? state->restored_state.keys_digest
                                                           : state->listed_keys_digest};
}

SavedState Node::capture_state() {
  SavedState saved_state;
  for (const core::RegistryEntry* last_entry = nullptr;; state_->mutex.yield_to_waiters()) {
    const LockedState state(*this);
    const core::AdminLedger& ledger = state->store.get_ledger();
    auto iterator = ledger.get_entries().upper_bound(last_entry);
    for (int remaining_count = kEntryBatchSize;
         remaining_count > 0 && iterator != ledger.get_entries().end();
         --remaining_count, ++iterator) {
      last_entry = *iterator;
      saved_state.admin_states[core::InstanceKey(last_entry->get_key())] =
          last_entry->get_admin_state();
    }
    if (iterator != ledger.get_entries().end()) continue;

    for (const auto& [key, clear_timestamp] : ledger.get_cleared_keys())
      saved_state.admin_states[key].clear_timestamp = clear_timestamp;
    saved_state.save_time = state->store.sync_clock().wall;
    saved_state.clock = state->store.get_hybrid_clock().get_reading(state->get_current_time());
    const bool is_waiting = state->is_awaiting_saved_instances();
    saved_state.instance_count =
        is_waiting ? state->restored_state.instance_count : state->store.get_leases().size();
    saved_state.keys_digest =
        is_waiting ? state->restored_state.keys_digest : state->listed_keys_digest;
    return saved_state;
  }
}

}  // namespace eurekapeer::node
