#pragma once

#include <algorithm>
#include <chrono>

namespace eurekapeer::base {

// Exponential back-off: the delay doubles with each consecutive failure, up to `max_delay`.
struct Backoff {
  std::chrono::milliseconds initial_delay;
  std::chrono::milliseconds max_delay;

  [[nodiscard]] constexpr std::chrono::milliseconds get_delay(unsigned failure_count) const {
    auto delay = initial_delay;
    for (unsigned i = 1; i < failure_count && delay < max_delay; ++i) delay *= 2;
    return std::min(delay, max_delay);
  }
};

}  // namespace eurekapeer::base
