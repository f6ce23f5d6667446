#pragma once

#include <cstddef>
#include <optional>

#include "registry/protocol/instance.h"

namespace eurekapeer::protocol {

// Size limits on input from a client or a Java peer, from the `eurekapeer.limits.*` settings.
struct InputLimits {
  std::size_t max_nesting_depth = 64;
  std::size_t max_instance_bytes = std::size_t{256} << 10;
  std::size_t max_name_bytes = 1024;
  std::size_t max_vip_count = 100;
  std::size_t max_batch_items = 10'000;

  bool operator==(const InputLimits&) const = default;
};

struct LimitExceeded : MalformedInput {
  // `setting_key` is the last segment of the setting's name. `actual_value` is the rejected size or
  // count, if available.
  LimitExceeded(std::string_view description, std::size_t max_value, std::string_view setting_key,
                std::optional<std::size_t> actual_value = std::nullopt);
};

// Throws LimitExceeded if `instance` exceeds `limits`, or MalformedInput for a VIP that contains a
// control character or is in `kJavaScriptNames`.
void validate_limits(const InputLimits& limits, const Instance& instance);

}  // namespace eurekapeer::protocol
