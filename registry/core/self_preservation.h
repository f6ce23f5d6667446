#pragma once

#include <optional>

#include "registry/core/options.h"

namespace eurekapeer::core {

// Detects that many renewing clients stop sending heartbeats at once. A network fault is then more
// likely than instance failures, so an active period starts, which protects only those clients. All
// times exclude pauses of this server.
//
// Short-lived workers that terminate in batches and are replaced keep a period active indefinitely.
// Such churn is no evidence of a fault, so it does not extend the protection to established leases.
class SelfPreservation {
 public:
  // Counts only leases that have been renewed and are not bridged.
  struct LeaseCounts {
    std::size_t total_count = 0;
    std::size_t unresponsive_count = 0;
    // The subset of `unresponsive_count` that is in `LeaseStage::late`.
    std::size_t late_count = 0;

    [[nodiscard]] std::size_t get_responsive_count() const {
      return total_count - unresponsive_count;
    }
  };

  // The counts that distinguish churn from a fault.
  struct ChurnCounts {
    LeaseCounts established;
    // Leases that are neither established nor late, including those not yet renewed.
    std::size_t responsive_new_count = 0;
  };

  // An ongoing self-preservation period, as sent to a peer that copies this server.
  struct ActivePeriod {
    Duration age{};
    Duration time_since_trigger{};  // Time since `is_mass_silence()` was last true.
    Duration time_since_fault{};    // Time since the last trigger that churn does not explain.
  };

  explicit SelfPreservation(const RegistryOptions& options) : options_(options) {}

  // `has_preserved_leases` is whether any lease is in `LeaseStage::preserved`. Returns whether the
  // active period has just ended.
  bool update_state(const LeaseCounts& counts, const ChurnCounts& churn_counts,
                    bool has_preserved_leases, Instant now);

  // `lifetime` is the time from a lease's first heartbeat to its last. Workers that run for at
  // least 8 * `expected_interval` terminate at too low a rate to keep triggering self-preservation.
  [[nodiscard]] bool is_established(Duration lifetime) const {
    return lifetime >= 8 * options_.expected_interval;
  }

  // Ends protection for the clients that are unresponsive at `now`, at an admin's request.
  void exclude_unresponsive_leases(Instant now);

  void resume_period(const ActivePeriod& period, Instant now);
  [[nodiscard]] std::optional<ActivePeriod> get_active_period(Instant now) const;

  [[nodiscard]] bool is_active() const { return start_time_.has_value(); }

  // `late_time` is the time at which a lease became late.
  [[nodiscard]] bool is_protected(Instant late_time, bool is_established_lease) const {
    return late_time <= (is_established_lease ? last_fault_time_ : last_trigger_time_);
  }
  [[nodiscard]] bool is_excluded(Instant late_time) const { return late_time <= exclusion_time_; }

  // Returns when the last active period ended automatically.
  [[nodiscard]] Instant get_end_time() const { return end_time_; }

 private:
  [[nodiscard]] bool is_mass_silence(const LeaseCounts& counts) const;
  [[nodiscard]] bool is_threshold_exceeded(std::size_t unresponsive_count,
                                           std::size_t total_count) const;

  const RegistryOptions& options_;
  std::optional<Instant> start_time_;
  Instant last_trigger_time_ = Instant::min();
  Instant last_fault_time_ = Instant::min();
  Instant end_time_ = Instant::min();
  Instant exclusion_time_ = Instant::min();
};

}  // namespace eurekapeer::core
