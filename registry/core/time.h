#pragma once

#include <algorithm>
#include <chrono>
#include <functional>

#include "registry/protocol/instance.h"

namespace eurekapeer::core {

using Duration = std::chrono::microseconds;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

// All decisions use `steady`. `wall` is used only for timestamps shown to clients.
struct ClockTime {
  Instant steady;
  protocol::Timestamp wall = 0;
};

using Clock = std::function<ClockTime()>;

inline protocol::Timestamp to_wall_time(Instant past_time, ClockTime now) {
  const auto elapsed_ms = (now.steady - past_time) / std::chrono::milliseconds(1);
  return std::clamp<protocol::Timestamp>(now.wall - elapsed_ms, 0, now.wall);
}

}  // namespace eurekapeer::core
