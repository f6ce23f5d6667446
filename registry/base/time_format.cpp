#include "registry/base/time_format.h"

#include <fmt/chrono.h>

#include <cassert>

namespace eurekapeer::base {

std::string format_rfc3339(std::chrono::sys_time<std::chrono::microseconds> time,
                           int fraction_digits) {
  assert(fraction_digits >= 0 && fraction_digits <= 6);
  const auto whole_seconds = std::chrono::floor<std::chrono::seconds>(time);
  const std::string fraction = fmt::format(".{:06}", (time - whole_seconds).count());
  return fmt::format("{:%FT%T}{}Z", fmt::gmtime(whole_seconds.time_since_epoch().count()),
                     fraction.substr(0, fraction_digits == 0 ? 0 : fraction_digits + 1));
}

}  // namespace eurekapeer::base
