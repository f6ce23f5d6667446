#pragma once

#include <functional>
#include <set>
#include <string>

#include "registry/protocol/packed.h"

namespace eurekapeer::cache {

// A VIP as Netflix's client looks it up: in upper case, and with secure VIPs in their own table.
struct VipKey {
  bool is_secure = false;
  std::string name;

  auto operator<=>(const VipKey&) const = default;
};

// Returns the distinct keys of the comma-separated VIPs and secure VIPs of `instance`.
std::set<VipKey> get_vip_keys(const protocol::PackedInstance& instance);

// Returns `instance` without the VIPs and secure VIPs for which `should_remove` is true.
protocol::PackedInstance remove_vips(const protocol::PackedInstance& instance,
                                     const std::function<bool(const VipKey&)>& should_remove);

}  // namespace eurekapeer::cache
