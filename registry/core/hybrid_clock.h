#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "registry/core/time.h"

namespace eurekapeer::core {

// A time on the peers' shared timeline, in microseconds. 0 precedes every other timestamp.
using HlcTimestamp = std::int64_t;

// A hybrid logical clock. It starts at the wall time, advances with the steady clock, and adopts
// the timeline of the first peer contacted. Peers with different wall clocks therefore share one
// timeline, also during a network partition.
class HybridClock {
 public:
  // The clock state that is sent to peers.
  struct ClockReading {
    HlcTimestamp time = 0;          // `time` is 0 until the clock has joined a timeline.
    std::uint64_t timeline_id = 0;  // The id of the server that created the timeline.
  };

  explicit HybridClock(ClockTime now)
      : offset_us_(std::max(now.wall, kMinWallTime) * 1000 -
                   now.steady.time_since_epoch().count()) {}

  [[nodiscard]] HlcTimestamp to_timestamp(Instant instant) const {
    return instant.time_since_epoch().count() + offset_us_;
  }
  [[nodiscard]] Instant to_instant(HlcTimestamp timestamp) const {
    return Instant(Duration(timestamp - offset_us_));
  }

  // Returns a reading whose `time` is at least every issued or observed timestamp, or an empty
  // reading if the clock has no timeline.
  [[nodiscard]] ClockReading get_reading(Instant now) const {
    return timeline_id_
               ? ClockReading{std::max(to_timestamp(now), latest_timestamp_), *timeline_id_}
               : ClockReading{};
  }

  // Returns a timestamp greater than every issued or observed timestamp.
  HlcTimestamp issue_timestamp(Instant now) {
    return latest_timestamp_ = std::max(to_timestamp(now), latest_timestamp_ + 1);
  }

  // While `has_timeline()` is false, no peer has received a timestamp from this clock.
  [[nodiscard]] bool has_timeline() const { return timeline_id_.has_value(); }

  // Starts the timeline `timeline_id` at the clock's current time, unless it already has a
  // timeline.
  void create_timeline(std::uint64_t timeline_id) {
    timeline_id_ = timeline_id_.value_or(timeline_id);
  }

  // Sets the clock, forwards or backwards, to `remote_reading`. Returns the offset to add to
  // timestamps issued earlier.
  HlcTimestamp join_timeline(ClockReading remote_reading, Instant now) {
    const HlcTimestamp shift_us = remote_reading.time - to_timestamp(now);
    offset_us_ += shift_us;
    latest_timestamp_ = std::max(latest_timestamp_ + shift_us, remote_reading.time);
    timeline_id_ = remote_reading.timeline_id;
    return shift_us;
  }

  // Advances the clock if `remote_reading` is ahead. On the same timeline, a lead means that the
  // local steady clock was stopped, as in a suspended VM; the lead is then returned for the caller
  // to add to its steady time.
  [[nodiscard]] Duration observe_remote_clock(ClockReading remote_reading, Instant now) {
    latest_timestamp_ = std::max(latest_timestamp_, remote_reading.time);
    const HlcTimestamp remote_lead_us = remote_reading.time - to_timestamp(now);
    if (remote_reading.timeline_id == timeline_id_)
      return Duration(std::max<HlcTimestamp>(remote_lead_us, 0));
    // The later timeline wins. Within `kTimelineToleranceUs`, the lower `timeline_id` wins.
    if (remote_lead_us > 0 ||
        (remote_lead_us > -kTimelineToleranceUs && remote_reading.timeline_id < timeline_id_))
      timeline_id_ = remote_reading.timeline_id;
    offset_us_ += std::max<HlcTimestamp>(remote_lead_us, 0);
    return {};
  }

 private:
  // A machine without a real-time clock starts in 1970, so the initial wall time is raised to
  // `kMinWallTime` to leave a range for earlier timestamps.
  static constexpr protocol::Timestamp kMinWallTime = 1'500'000'000'000;
  static constexpr HlcTimestamp kTimelineToleranceUs = 100'000;

  HlcTimestamp offset_us_;
  HlcTimestamp latest_timestamp_ = 0;
  std::optional<std::uint64_t> timeline_id_;
};

}  // namespace eurekapeer::core
