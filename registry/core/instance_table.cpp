#include "registry/core/instance_table.h"

#include <xxhash.h>

#include <algorithm>

namespace eurekapeer::core {
namespace {

// Peers compare fingerprints, so the algorithm is part of the peer protocol.
std::uint64_t compute_fingerprint(const RegistryEntry& entry) {
  const auto [edit_timestamp, override_timestamp] =
      StateVersions(entry.edit_timestamp, entry.get_admin_state(), entry.clear_timestamp);
  std::string version_bytes;
  protocol::ByteWriter writer(version_bytes);
  writer.write_number(entry.timestamp);
  writer.write_number(edit_timestamp);
  writer.write_number(override_timestamp);
  writer.write_number(entry.get_override().kind);
  writer.write_number(entry.get_override().status);
  if (const Hold& hold = entry.get_admin_state().hold; hold.is_active())
    writer.write_number(hold.timestamp);
  const std::string& instance_bytes = entry.record->instance.get_bytes();
  return XXH3_64bits_withSeed(version_bytes.data(), version_bytes.size(),
                              XXH3_64bits(instance_bytes.data(), instance_bytes.size()));
}

}  // namespace

const AdminState& RegistryEntry::get_admin_state() const {
  static const AdminState empty_state;
  return admin_data ? admin_data->admin_state : empty_state;
}

// Hashes only `id`, so that `find_by_id` searches a single bucket.
std::size_t InstanceTable::compute_bucket_index(std::string_view id) {
  return XXH3_64bits(id.data(), id.size()) % kBucketCount;
}

RegistryEntry* InstanceTable::find(InstanceKeyView key) const {
  const auto& entries = buckets_[compute_bucket_index(key.second)].entries;
  const auto iterator = entries.find(key);
  return iterator == entries.end() ? nullptr : iterator->get();
}

RegistryEntry* InstanceTable::find_by_id(
    std::string_view id, const std::function<bool(const RegistryEntry&)>& predicate) const {
  RegistryEntry* first_match = nullptr;
  for (const auto& entry : buckets_[compute_bucket_index(id)].entries) {
    if (entry->get_key().second != id || !entry->is_listed() || !predicate(*entry)) continue;
    if (first_match == nullptr || entry->get_key() < first_match->get_key())
      first_match = entry.get();
  }
  return first_match;
}

RegistryEntry& InstanceTable::add_entry(RecordPtr record) {
  auto entry = std::make_unique<RegistryEntry>();
  entry->record = std::move(record);
  auto& entries = buckets_[compute_bucket_index(entry->get_key().second)].entries;
  ++size_;
  return **entries.insert(std::move(entry)).first;
}

void InstanceTable::erase(RegistryEntry& entry) {
  auto& entries = buckets_[compute_bucket_index(entry.get_key().second)].entries;
  entries.erase(entries.find(entry.get_key()));
  if (entries.size() < entries.capacity() / 8) entries.rehash(0);
  --size_;
}

void InstanceTable::update_digests(RegistryEntry& entry) {
  const std::uint64_t current_fingerprint = entry.is_listed() ? compute_fingerprint(entry) : 0;
  const std::uint64_t previous_fingerprint = std::exchange(entry.fingerprint, current_fingerprint);
  const bool was_alive = std::exchange(entry.is_in_digest, entry.is_alive());
  const std::uint64_t digest_delta =
      (was_alive ? previous_fingerprint : 0) ^ (entry.is_alive() ? current_fingerprint : 0);
  list_digest_ ^= previous_fingerprint ^ current_fingerprint;
  buckets_[compute_bucket_index(entry.get_key().second)].digest ^= digest_delta;
  digest_ ^= digest_delta;
}

std::vector<RegistryEntry*> InstanceTable::get_sorted_entries(std::size_t bucket_index) const {
  std::vector<RegistryEntry*> sorted_entries;
  for (const auto& entry : buckets_[bucket_index].entries) sorted_entries.push_back(entry.get());
  std::ranges::sort(sorted_entries, {}, &RegistryEntry::get_key);
  return sorted_entries;
}

}  // namespace eurekapeer::core
