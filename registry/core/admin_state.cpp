#include "registry/core/admin_state.h"

#include <xxhash.h>

namespace eurekapeer::core {

bool MetadataEdit::matches_client_value(const protocol::Metadata& client_metadata,
                                        const std::string& key) const {
  return replaced_value_hash == kUnknownHash ||
         replaced_value_hash == hash_metadata_value(client_metadata, key);
}

HlcTimestamp AdminState::get_latest_timestamp() const {
  HlcTimestamp latest_timestamp = override.timestamp;
  for (const auto& [key, edit] : edits)
    latest_timestamp = std::max(latest_timestamp, edit.timestamp);
  return latest_timestamp;
}

std::size_t AdminState::get_size_bytes() const {
  constexpr std::size_t kEditOverheadBytes = 256;
  std::size_t size_bytes = override.attribution.principal.address_and_user.size() +
                           override.attribution.reason.size() + hold.address.size();
  for (const auto& [key, edit] : edits) {
    size_bytes += kEditOverheadBytes + key.size() + (edit.value ? edit.value->size() : 0);
  }
  return size_bytes;
}

AdminState merge_admin_states(AdminState lhs, AdminState rhs) {
  lhs.clear_timestamp = std::max(lhs.clear_timestamp, rhs.clear_timestamp);
  if (rhs.override > lhs.override) lhs.override = std::move(rhs.override);
  // A Java peer's current override is newer than any cancellation restored from saved state.
  const bool is_newer_java_override =
      lhs.override.timestamp == kJavaCopyTimestamp && is_restored(lhs.clear_timestamp);
  if (lhs.override.timestamp <= lhs.clear_timestamp && !is_newer_java_override) lhs.override = {};
  if (rhs.hold > lhs.hold) lhs.hold = std::move(rhs.hold);
  if (lhs.hold.timestamp <= lhs.clear_timestamp) lhs.hold = {};
  for (auto& [key, edit] : rhs.edits) {
    MetadataEdit& existing_edit = lhs.edits[key];
    if (edit > existing_edit) existing_edit = std::move(edit);
  }
  std::erase_if(lhs.edits, [&](const auto& edit_entry) {
    return edit_entry.second.timestamp <= lhs.clear_timestamp;
  });
  return lhs;
}

std::uint64_t hash_metadata_value(const protocol::Metadata& metadata, const std::string& key) {
  const auto iterator = metadata.find(key);
  return iterator == metadata.end()
             ? 0
             : XXH3_64bits(iterator->second.data(), iterator->second.size()) | 1;
}

}  // namespace eurekapeer::core
