#pragma once

#include <limits>
#include <string>
#include <unordered_map>

#include "registry/base/text.h"
#include "registry/core/instance_table.h"

namespace eurekapeer::core {

// The count and size of listed instances: either a login's usage or its limit.
struct Quota {
  std::size_t instance_count = 0;
  std::size_t size_bytes = 0;
};

inline constexpr Quota kUnlimitedQuota{std::numeric_limits<std::size_t>::max(),
                                       std::numeric_limits<std::size_t>::max()};

// Tracks the memory used by entries: listed entries per registering login, and tombstones in total.
class UsageTracker {
 public:
  // Call with `sign` -1 before `entry` is changed or erased, and with +1 after it is added or
  // changed.
  void update_usage(const RegistryEntry& entry, int sign) {
    std::size_t entry_bytes = sizeof(RegistryEntry) + entry.record->get_size_bytes();
    if (entry.admin_data)
      entry_bytes += sizeof(AdminData) + entry.get_admin_state().get_size_bytes();
    (entry.is_listed() ? listed_bytes_ : tombstone_bytes_) += sign * entry_bytes;
    const std::string_view login = entry.record->principal.get_user();
    if (!entry.is_listed() || login.empty()) return;
    auto iterator = usage_by_login_.find(login);
    if (iterator == usage_by_login_.end())
      iterator = usage_by_login_.try_emplace(std::string(login)).first;
    iterator->second.instance_count += sign;
    iterator->second.size_bytes += sign * entry.record->instance.get_bytes().size();
    if (iterator->second.instance_count == 0) usage_by_login_.erase(iterator);
  }

  [[nodiscard]] Quota get_login_usage(std::string_view login) const {
    const auto iterator = usage_by_login_.find(login);
    return iterator == usage_by_login_.end() ? Quota{} : iterator->second;
  }

  [[nodiscard]] std::size_t get_total_bytes() const { return listed_bytes_ + tombstone_bytes_; }
  [[nodiscard]] bool is_tombstone_limit_exceeded() const {
    return tombstone_bytes_ > listed_bytes_ + kMaxExcessTombstoneBytes;
  }

 private:
  std::unordered_map<std::string, Quota, text::StringHash, std::equal_to<>> usage_by_login_;
  std::size_t listed_bytes_ = 0;
  std::size_t tombstone_bytes_ = 0;
};

}  // namespace eurekapeer::core
