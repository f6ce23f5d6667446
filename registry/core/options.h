#pragma once

#include <cstddef>
#include <string>

#include "registry/core/time.h"

namespace eurekapeer::core {

// The settings table documents these fields and reads its defaults from them.
struct RegistryOptions {
  bool is_self_preservation_enabled = true;
  double renewal_threshold = 0.85;
  Duration expected_interval = std::chrono::seconds(30);
  Duration self_preservation_timeout = std::chrono::minutes(15);
  Duration eviction_interval = std::chrono::minutes(1);
  Duration delta_retention = std::chrono::minutes(3);
  Duration max_restart_wait = std::chrono::minutes(5);
  Duration admin_state_retention = std::chrono::hours(1);
  bool should_compare_dirty_timestamps = true;
  bool is_restart = false;
  std::size_t max_instances = 2'000'000;
  std::string local_instance_id;  // The instance id under which this server registers itself.
};

// The maximum number of bytes by which removed instances, as tombstones or delta entries, may
// exceed listed instances.
inline constexpr std::size_t kMaxExcessTombstoneBytes = std::size_t{32} << 20;

// Prevents rounding errors at exact ratios of `renewal_threshold`, such as 17 of 20 at 0.85.
inline constexpr double kRoundingEpsilon = 1e-9;

}  // namespace eurekapeer::core
