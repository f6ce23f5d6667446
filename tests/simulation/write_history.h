#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/simulation/mesh.h"

namespace eurekapeer::simulation {

// The reference model of one value that any server can write, such as an override: its writes in
// real-time order, and the latest write observed on each server. An empty value means unset.
class WriteHistory {
 public:
  // Whether a server has ordered writes as in real time, or else the cause of the reversal.
  enum class WriteOrder {
    valid,
    reversed_by_clock_offset,   // The writers' times derive from clocks that they had not compared.
    reversed_by_message_delay,  // The writes are closer in time than the writers' message delay.
    invalid,
  };

  WriteHistory(const Scheduler& scheduler, const Mesh& mesh) : scheduler_(scheduler), mesh_(mesh) {}

  // Records that `host` has just accepted a write of `value`. A write can win with the timestamp of
  // an earlier write with the same non-empty `client_address`.
  void record_write(const Host& host, std::string value, std::string client_address = "");

  // Checks that `host` has not reverted to a write older than one already observed on it.
  WriteOrder observe_value(const Host& host, std::string_view observed_value);

  // Call when `host` may legitimately have discarded the value.
  void reset_host(const Host& host) { observed_indexes_.erase(host.process_id); }

  // Requires every host, from now on, to have the latest write observed on any host.
  void propagate_latest_write();

  // Returns whether a write of `value`, or of any value, to `instance_id` reached no running
  // process.
  [[nodiscard]] bool has_lost_write(std::string_view instance_id,
                                    std::optional<std::string_view> value = {}) const;

  [[nodiscard]] Instant get_observed_write_time(const Host& host) const;

  // Returns the age of the write observed on `host`, according to the clock model of `host`.
  [[nodiscard]] Duration compute_apparent_age(const Host& host) const;

  // Explains why `host` has reversed its observed writes of this value and of `compared_history`.
  [[nodiscard]] WriteOrder explain_reversal_with(const WriteHistory& compared_history,
                                                 const Host& host) const;

 private:
  struct Write {
    std::string value;
    std::string client_address;
    int process_id = 0;
    ClockModel::Reading clock_reading;
  };

  [[nodiscard]] WriteOrder explain_reversal(std::size_t earlier_index,
                                            const Write& later_write) const;
  [[nodiscard]] ClockError get_clock_error(const Write& write) const;
  [[nodiscard]] std::size_t get_observed_index(const Host& host) const;

  const Scheduler& scheduler_;
  const Mesh& mesh_;
  std::vector<Write> writes_{{}};
  std::map<int, std::size_t> observed_indexes_;  // Keyed by process id.
};

}  // namespace eurekapeer::simulation
