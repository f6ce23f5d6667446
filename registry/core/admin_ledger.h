#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "registry/core/instance_table.h"

namespace eurekapeer::core {

// Tracks the admin state to persist: the entries that have such state, and the keys whose state was
// cleared, so that another peer's older state file cannot restore it.
class AdminLedger {
 public:
  // Call before the admin state of `entry` is replaced by `next_state`.
  void record_change(const RegistryEntry& entry, const AdminState& next_state);

  // Call before `entry` is erased. `is_cleared` is false if it is erased only to free memory.
  void erase_entry(const RegistryEntry& entry, bool is_cleared);

  // `clear_timestamp` is the restored timestamp of the latest cleared part.
  void record_cleared_key(const InstanceKey& key, HlcTimestamp clear_timestamp);
  [[nodiscard]] HlcTimestamp get_clear_timestamp(InstanceKeyView key) const;

  [[nodiscard]] const std::set<const RegistryEntry*>& get_entries() const { return entries_; }
  [[nodiscard]] const std::map<InstanceKey, HlcTimestamp>& get_cleared_keys() const {
    return cleared_keys_;
  }

  // Returns a counter that increases with each change to `entries_` or `cleared_keys_`.
  [[nodiscard]] std::uint64_t get_revision() const { return revision_; }

  // From this call on, the keys of changes are collected for pop_changed_key(). Once
  // `changed_keys_` has `kMaxChangedKeyCount` keys, a change only increments `revision_`.
  void start_tracking_changes() { is_tracking_changes_ = true; }
  std::optional<InstanceKey> pop_changed_key();
  void erase_changed_key(const InstanceKey& key) { changed_keys_.erase(key); }

 private:
  void record_changed_key(InstanceKeyView key);

  std::set<const RegistryEntry*> entries_;
  std::map<InstanceKey, HlcTimestamp> cleared_keys_;
  std::deque<InstanceKey> cleared_key_queue_;
  std::size_t cleared_key_bytes_ = 0;
  std::uint64_t revision_ = 0;
  bool is_tracking_changes_ = false;
  std::set<InstanceKey> changed_keys_;
};

}  // namespace eurekapeer::core
