#pragma once

#include <optional>

#include "tests/simulation/scheduler.h"

namespace eurekapeer::simulation {

// The difference between a process's clock and the true time.
struct ClockError {
  // The true error of the wall clock from which the time derives, less any suspensions since.
  Duration source_offset{};
  // The total delay of the chain of messages that propagated the time from that clock.
  Duration message_delay{};

  [[nodiscard]] Duration get_total() const { return source_offset - message_delay; }
};

// The reference model of "Time" in docs/replication.md: the best clock estimate available to one
// process. Its inputs are the harness's clock errors, suspensions and deliveries, and never a
// server's clock or the content of a message. So if a process lags another in this model, no chain
// of messages can have synchronized their clocks more precisely.
class ClockModel {
 public:
  // Wall clocks are read in whole milliseconds.
  static constexpr Duration kResolution = 2ms;

  struct Reading {
    std::uint64_t server_id = 0;
    Instant time;
    ClockError error;
    bool has_joined = false;  // Whether the process has agreed on a time with any peer.
  };

  ClockModel(std::uint64_t server_id, Duration wall_clock_error)
      : server_id_(server_id), error_{wall_clock_error} {}

  [[nodiscard]] Reading get_reading(Instant now) const {
    return {server_id_, now, error_, has_joined_};
  }

  // Returns the error of this process's `reading`, corrected if it has adopted a peer's time since.
  [[nodiscard]] ClockError get_corrected_error(const Reading& reading) const {
    if (reading.has_joined) return reading.error;
    return {reading.error.source_offset + join_shift_.source_offset, join_shift_.message_delay};
  }

  void record_suspension(Duration duration) { error_.source_offset -= duration; }

  // A new server adopts no time from the messages that it reads within 100 ms after a pause longer
  // than 1 s.
  void record_pause(Instant start_time, Duration duration) {
    if (duration > 1s) join_start_time_ = start_time + duration + 100ms;
  }

  void record_message(const Reading& sender, Instant now) {
    if (sender.server_id == server_id_) return;
    if (!sender.has_joined) {
      has_joined_ |= server_id_ < sender.server_id;
      return;
    }
    const ClockError received_error{sender.error.source_offset,
                                    sender.error.message_delay + (now - sender.time)};
    if (has_joined_) {
      if (received_error.get_total() > error_.get_total()) error_ = received_error;
    } else if (now >= join_start_time_) {
      join_shift_ = {received_error.source_offset - error_.source_offset,
                     received_error.message_delay};
      error_ = received_error;
      has_joined_ = true;
    }
  }

 private:
  std::uint64_t server_id_;
  ClockError error_;
  ClockError join_shift_;
  Instant join_start_time_;
  bool has_joined_ = false;
};

}  // namespace eurekapeer::simulation
