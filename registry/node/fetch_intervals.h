#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <optional>

#include "registry/core/time.h"

namespace eurekapeer::node {

// Returns how long a client that calls every `interval` may be idle before it counts as stopped.
constexpr core::Duration compute_idle_timeout(core::Duration interval) {
  return 2 * interval + std::chrono::seconds(3);
}

// The fetch intervals of the processes at one address. Each interval expires by its own idle
// timeout, so that a fast process never masks a slow process.
class FetchIntervals {
 public:
  struct Sample {
    core::Duration interval;
    core::Instant fetch_time;
  };

  void add_sample(core::Duration interval, core::Instant now) {
    // A shorter interval expires first, so it can never be the longest again.
    while (!samples_.empty() && samples_.back().interval <= interval) samples_.pop_back();
    while (!samples_.empty() && is_expired(samples_.front(), now)) samples_.erase(samples_.begin());
    // An `interval` within 5% of the last sample is treated as jitter, and adds no sample.
    if (!samples_.empty() &&
        (interval > samples_.back().interval * 19 / 20 || samples_.size() == kMaxSampleCount)) {
      samples_.back().fetch_time = now;
    } else {
      samples_.push_back({interval, now});
    }
  }

  // Returns the longest unexpired interval, or the newest if all have expired.
  [[nodiscard]] std::optional<Sample> find_longest_sample(core::Instant now) const {
    if (samples_.empty()) return std::nullopt;
    const auto* iterator = std::ranges::find_if(
        samples_, [&](const Sample& sample) { return !is_expired(sample, now); });
    return iterator != samples_.end() ? *iterator : samples_.back();
  }

 private:
  static constexpr std::size_t kMaxSampleCount = 8;

  static bool is_expired(const Sample& sample, core::Instant now) {
    return now - sample.fetch_time > compute_idle_timeout(sample.interval);
  }

  absl::InlinedVector<Sample, 2> samples_;  // Sorted by descending `interval`.
};

}  // namespace eurekapeer::node
