#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "registry/core/record.h"
#include "registry/core/replicated_state.h"

namespace eurekapeer::core {

// The parts of an entry that are allocated only if it has admin state.
struct AdminData {
  AdminState admin_state;
  // `unedited_instance` is set only if the metadata has been edited.
  std::optional<protocol::PackedInstance> unedited_instance;
};

// A listed instance or a tombstone. Only a listed instance has an active lease.
struct RegistryEntry : Lease {
  bool is_in_digest = false;
  // Whether the client's heartbeats to this server have a `lastDirtyTimestamp` that is compared.
  bool has_dirty_timestamp_in_heartbeats = false;
  bool is_renewed_locally = false;  // The last heartbeat was timed by this server's clock.
  RecordPtr record;
  HlcTimestamp timestamp = 0;  // `timestamp` and `edit_timestamp` are those of the registration.
  HlcTimestamp edit_timestamp = 0;
  // `AdminState::clear_timestamp` is stored outside `admin_data`, because every tombstone has one.
  HlcTimestamp clear_timestamp = 0;
  std::unique_ptr<AdminData> admin_data;
  std::uint64_t fingerprint =
      0;  // The entry's contribution to the digests, or 0 while it is not listed.

  [[nodiscard]] const AdminState& get_admin_state() const;
  [[nodiscard]] const Override& get_override() const { return get_admin_state().override; }

  // Returns the instance as the client registered it, without metadata edits.
  [[nodiscard]] const protocol::PackedInstance& get_unedited_instance() const {
    return admin_data && admin_data->unedited_instance ? *admin_data->unedited_instance
                                                       : record->instance;
  }

  [[nodiscard]] InstanceKeyView get_key() const { return record->instance.get_key(); }
  [[nodiscard]] bool is_listed() const { return !record->is_deleted(); }
  [[nodiscard]] bool is_evicted() const { return timestamp == 0; }
  [[nodiscard]] bool is_alive() const { return is_listed() && !is_ttl_exceeded(); }
};

// Indexes entries by key, and maintains a digest of the live entries, which peers use to compare
// content. Buckets are the unit that peers compare and copy, and keep each rehash small.
class InstanceTable {
 public:
  static constexpr std::size_t kBucketCount = 1024;

  [[nodiscard]] RegistryEntry* find(InstanceKeyView key) const;

  // Returns the listed entry with `id` that satisfies `predicate` and has the lowest app name, or
  // null.
  [[nodiscard]] RegistryEntry* find_by_id(
      std::string_view id, const std::function<bool(const RegistryEntry&)>& predicate) const;

  RegistryEntry& add_entry(RecordPtr record);
  void erase(RegistryEntry& entry);

  // Call after any change to `entry` or to its liveness.
  void update_digests(RegistryEntry& entry);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::uint64_t get_digest() const { return digest_; }
  [[nodiscard]] std::uint64_t get_digest(std::size_t bucket_index) const {
    return buckets_[bucket_index].digest;
  }

  // Returns a digest that also covers listed entries whose TTL is exceeded. Peers with equal list
  // digests serve the same list.
  [[nodiscard]] std::uint64_t get_list_digest() const { return list_digest_; }

  // Returns the entries of `bucket_index` sorted by key, so that runs are reproducible.
  [[nodiscard]] std::vector<RegistryEntry*> get_sorted_entries(std::size_t bucket_index) const;

 private:
  struct KeyHashAndEqual {
    using is_transparent = void;
    static InstanceKeyView get_key(InstanceKeyView key) { return key; }
    static InstanceKeyView get_key(const std::unique_ptr<RegistryEntry>& entry) {
      return entry->get_key();
    }
    std::size_t operator()(const auto& key_or_entry) const {
      return absl::Hash<InstanceKeyView>()(get_key(key_or_entry));
    }
    bool operator()(const auto& lhs, const auto& rhs) const { return get_key(lhs) == get_key(rhs); }
  };

  struct Bucket {
    absl::flat_hash_set<std::unique_ptr<RegistryEntry>, KeyHashAndEqual, KeyHashAndEqual> entries;
    std::uint64_t digest = 0;
  };

  static std::size_t compute_bucket_index(std::string_view id);

  std::vector<Bucket> buckets_{kBucketCount};
  std::uint64_t digest_ = 0;
  std::uint64_t list_digest_ = 0;
  std::size_t size_ = 0;
};

}  // namespace eurekapeer::core
