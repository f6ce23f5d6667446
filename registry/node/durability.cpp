#include <cassert>

#include "registry/node/state.h"

namespace eurekapeer::node {
namespace {

constexpr std::size_t kLogBatchSize = 200;

}  // namespace

bool Node::has_saved_state(core::InstanceKeyView key) {
  const LockedState state(*this);
  const core::RegistryEntry* entry = state->store.get_table().find(key);
  return (entry != nullptr && entry->get_admin_state().is_persistent()) ||
         state->store.get_ledger().get_clear_timestamp(key) != 0 ||
         (!state->is_ready() &&
          state->restored_state.admin_states.contains(core::InstanceKey(key)));
}

void Node::await_durability(core::InstanceKey key, DurabilityCallback callback) {
  {
    const LockedState state(*this);
    if (!state->durability.has_log() && !state->replicator.may_have_native_peer())
      return state->durability.add_volatile_write(std::move(callback));
    const core::Instant now = state->store.sync_clock().steady;
    state->replicator.request_acknowledgement(key);
    state->durability.add_write(std::move(key), state->store.get_ledger().get_revision(), now,
                                std::move(callback));
  }
  state_->log_notifier.notify();
}

void Node::State::check_durability() {
  durability.complete_writes(get_current_time());
  const auto timeout_time = durability.get_timeout_time();
  if (timeout_time && (replicator.has_native_agreement_after(*timeout_time) ||
                       (!durability.has_log() && !replicator.may_have_native_peer())))
    durability.clear_timeout();
}

void Node::enable_state_log() {
  const LockedState state(*this);
  assert(!state->is_ready());
  state->durability.enable_log();
}

// A log record replaces the saved state of its key. During start-up, it must therefore include the
// restored state that is not applied yet.
core::AdminState Node::State::capture_admin_state(const core::InstanceKey& key) const {
  const core::RegistryEntry* entry = store.get_table().find(key);
  core::AdminState admin_state = entry != nullptr ? entry->get_admin_state() : core::AdminState();
  admin_state.clear_timestamp = store.get_ledger().get_clear_timestamp(key);
  const auto iterator = restored_state.admin_states.find(key);
  if (iterator == restored_state.admin_states.end()) return admin_state;
  core::AdminState unapplied_state = iterator->second;
  unapplied_state.override.timestamp =
      core::to_restored_timestamp(unapplied_state.override.timestamp);
  for (auto& [metadata_key, edit] : unapplied_state.edits)
    edit.timestamp = core::to_restored_timestamp(edit.timestamp);
  if (entry != nullptr && entry->clear_timestamp >= core::kMinLiveTimestamp) {
    unapplied_state.clear_timestamp =
        std::max(unapplied_state.clear_timestamp, unapplied_state.get_latest_timestamp());
  }
  return core::merge_admin_states(std::move(unapplied_state), std::move(admin_state));
}

Node::LogBatch Node::pop_log_batch() {
  const LockedState state(*this);
  core::AdminLedger& ledger = state->store.get_ledger();
  std::vector<core::InstanceKey> keys = state->durability.pop_unlogged_keys(kLogBatchSize);
  for (const core::InstanceKey& key : keys) ledger.erase_changed_key(key);
  while (keys.size() < kLogBatchSize) {
    auto key = ledger.pop_changed_key();
    if (!key) break;
    keys.push_back(std::move(*key));
  }
  LogBatch batch{.last_write_number = state->durability.get_last_popped_number()};
  batch.changes.save_time = state->store.sync_clock().wall;
  batch.changes.clock = state->store.get_hybrid_clock().get_reading(state->get_current_time());
  for (const core::InstanceKey& key : keys)
    batch.changes.admin_states[key] = state->capture_admin_state(key);
  return batch;
}

base::Notifier& Node::get_log_notifier() {
  return state_->log_notifier;
}

void Node::record_log_progress(const LogProgress& progress) {
  const LockedState state(*this);
  state->durability.record_log_progress(progress, state->get_current_time());
}

void Node::set_snapshot_error(std::optional<std::string> error) {
  LockedState(*this)->durability.set_snapshot_error(std::move(error));
}

}  // namespace eurekapeer::node
