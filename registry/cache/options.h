#pragma once

#include <string>
#include <vector>

#include "registry/core/time.h"

namespace eurekapeer::cache {

// How long an unread delta tail, or a response built from it, stays cached.
inline constexpr std::chrono::seconds kTailIdleTimeout{3};

// The settings table documents most of these fields and reads its defaults from them.
struct CacheOptions {
  bool should_merge_regions = true;  // Whether a request without `regions` includes all regions.
  core::Duration idle_timeout = std::chrono::minutes(3);
  // If `stale_period` is not zero, a response is rebuilt at most once per `stale_period`.
  core::Duration stale_period{};
  // `max_bytes` limits the app and VIP responses, and separately the tail responses.
  std::size_t max_bytes = std::size_t{128} << 20;
};

}  // namespace eurekapeer::cache
