#include "registry/node/id_conflicts.h"

#include <algorithm>

namespace eurekapeer::node {
namespace {

constexpr std::size_t kMaxMovedInstanceCount = 1000;
constexpr std::size_t kMaxAddressCount = 64;
constexpr std::size_t kMaxAddressLength = 64;
constexpr std::chrono::minutes kMoveRetention{5};

}  // namespace

std::string_view get_registration_address(const core::Record& record) {
  const std::string_view address = record.principal.get_address();
  return address.empty() ? record.instance.get_header_fields().ip : address;
}

void IdConflicts::record_change(const core::Record& previous_record,
                                const core::Record& current_record, core::Instant now) {
  const std::string_view previous_address =
      previous_record.instance.get_header_fields().ip.substr(0, kMaxAddressLength);
  const std::string_view current_address =
      current_record.instance.get_header_fields().ip.substr(0, kMaxAddressLength);
  if (current_record.is_deleted() || previous_address == current_address) return;
  const core::InstanceKey key(current_record.instance.get_key());
  if (move_histories_.size() == kMaxMovedInstanceCount && !move_histories_.contains(key)) return;
  MoveHistory& history = move_histories_[key];
  if (history.addresses.empty()) history.addresses.emplace_back(previous_address);
  // Reaching `kMaxAddressCount` also counts as a conflict, because one client does not change its
  // address that often.
  if (history.addresses.size() == kMaxAddressCount ||
      std::ranges::contains(history.addresses, current_address)) {
    history.has_returned = true;
  } else {
    history.addresses.emplace_back(current_address);
  }
  // Two clients behind one proxy have the same source address, and cannot be distinguished.
  history.displaced_address =
      get_registration_address(previous_record) != get_registration_address(current_record)
          ? get_registration_address(previous_record)
          : "";
  history.last_move_time = now;
}

bool IdConflicts::is_displaced(core::InstanceKeyView key, std::string_view sender_address) const {
  const auto iterator = move_histories_.find(key);
  return iterator != move_histories_.end() && !sender_address.empty() &&
         iterator->second.displaced_address == sender_address;
}

void IdConflicts::record_registration(core::InstanceKeyView key, std::string_view sender_address) {
  if (is_displaced(key, sender_address))
    move_histories_.find(key)->second.displaced_address.clear();
}

void IdConflicts::purge_expired_moves(core::Instant now) {
  std::erase_if(move_histories_, [now](const auto& history_entry) {
    return now - history_entry.second.last_move_time > kMoveRetention;
  });
}

std::map<core::InstanceKey, std::vector<std::string>> IdConflicts::get_conflicts() const {
  std::map<core::InstanceKey, std::vector<std::string>> conflicts;
  for (const auto& [key, history] : move_histories_) {
    if (history.has_returned) conflicts.emplace(key, history.addresses);
  }
  return conflicts;
}

}  // namespace eurekapeer::node
