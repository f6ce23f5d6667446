#include "registry/core/admin_ledger.h"

namespace eurekapeer::core {
namespace {

// `kMaxClearedKeyBytes` fits about 1,000 keys, and is well below the 1 MiB limit of a ConfigMap.
constexpr std::size_t kMaxClearedKeyBytes = 128 << 10;

constexpr std::size_t kMaxChangedKeyCount = 100'000;

std::size_t estimate_saved_bytes(const InstanceKey& key) {
  return key.first.size() + key.second.size() + 50;
}

}  // namespace

void AdminLedger::record_change(const RegistryEntry& entry, const AdminState& next_state) {
  const AdminState& previous_state = entry.get_admin_state();
  if (!previous_state.is_persistent() && !next_state.is_persistent()) return;
  if (previous_state.override == next_state.override && previous_state.edits == next_state.edits)
    return;
  record_changed_key(entry.get_key());
  if (next_state.is_persistent()) {
    entries_.insert(&entry);
  } else {
    erase_entry(entry, true);
  }
}

void AdminLedger::erase_entry(const RegistryEntry& entry, bool is_cleared) {
  if (entries_.erase(&entry) == 0) return;
  record_changed_key(entry.get_key());
  if (is_cleared)
    record_cleared_key(InstanceKey(entry.get_key()),
                       to_restored_timestamp(entry.get_admin_state().get_latest_timestamp()));
}

void AdminLedger::record_cleared_key(const InstanceKey& key, HlcTimestamp clear_timestamp) {
  const auto [iterator, is_inserted] = cleared_keys_.try_emplace(key, clear_timestamp);
  if (!is_inserted && iterator->second >= clear_timestamp) return;
  record_changed_key(key);
  iterator->second = clear_timestamp;
  if (!is_inserted) return;
  cleared_key_bytes_ += estimate_saved_bytes(cleared_key_queue_.emplace_back(key));
  for (; cleared_key_bytes_ > kMaxClearedKeyBytes; cleared_key_queue_.pop_front()) {
    cleared_key_bytes_ -= estimate_saved_bytes(cleared_key_queue_.front());
    cleared_keys_.erase(cleared_key_queue_.front());
  }
}

void AdminLedger::record_changed_key(InstanceKeyView key) {
  ++revision_;
  if (is_tracking_changes_ && changed_keys_.size() < kMaxChangedKeyCount)
    changed_keys_.emplace(key);
}

std::optional<InstanceKey> AdminLedger::pop_changed_key() {
  if (changed_keys_.empty()) return std::nullopt;
  return std::move(changed_keys_.extract(changed_keys_.begin()).value());
}

HlcTimestamp AdminLedger::get_clear_timestamp(InstanceKeyView key) const {
  const auto iterator = cleared_keys_.find(InstanceKey(key));
  return iterator == cleared_keys_.end() ? 0 : iterator->second;
}

}  // namespace eurekapeer::core
