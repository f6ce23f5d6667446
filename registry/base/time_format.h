#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace eurekapeer::base {

// Formats `time` as RFC 3339 in UTC, with `fraction_digits` (at most 6) decimals of a second:
// 2030-01-02T03:04:05.678Z.
std::string format_rfc3339(std::chrono::sys_time<std::chrono::microseconds> time,
                           int fraction_digits = 0);

inline std::string format_rfc3339(std::chrono::system_clock::time_point time,
                                  int fraction_digits = 0) {
  return format_rfc3339(std::chrono::floor<std::chrono::microseconds>(time), fraction_digits);
}

// Formats a Eureka timestamp, which is `milliseconds` since the Unix epoch.
inline std::string format_rfc3339(std::int64_t milliseconds, int fraction_digits = 0) {
  return format_rfc3339(
      std::chrono::sys_time<std::chrono::microseconds>(std::chrono::milliseconds(milliseconds)),
      fraction_digits);
}

}  // namespace eurekapeer::base
