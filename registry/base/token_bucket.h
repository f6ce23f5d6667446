#pragma once

#include <algorithm>

namespace eurekapeer::base {

// A token bucket that starts full. The only state is `full_time_`, the time at which the refill
// completes, so `rate` may differ between calls. Not thread-safe.
template <typename TimePoint>
class TokenBucket {
 public:
  struct Rate {
    TimePoint::duration token_interval;  // The time to refill one token.
    int burst_size = 1;
  };

  // Consumes one token. Returns false, with the state unchanged, if the bucket is empty.
  bool try_acquire_token(Rate rate, TimePoint now) {
    if (get_wait_duration(rate, now) > TimePoint::duration::zero()) return false;
    full_time_ = std::max(full_time_, now) + rate.token_interval;
    return true;
  }

  // Returns the time until a token is available, or zero if a token is available at `now`.
  [[nodiscard]] TimePoint::duration get_wait_duration(Rate rate, TimePoint now) const {
    const auto refill_duration = std::max(full_time_, now) - now;
    return std::max(refill_duration - (rate.burst_size - 1) * rate.token_interval,
                    TimePoint::duration::zero());
  }

 private:
  TimePoint full_time_ = TimePoint::min();
};

}  // namespace eurekapeer::base
