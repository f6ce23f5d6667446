#pragma once

#include <absl/container/btree_set.h>

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "registry/core/lease.h"
#include "registry/core/self_preservation.h"

namespace eurekapeer::core {

// Advances leases through their stages over time. `Evictor` schedules the evictions. A heartbeat
// only records its time; the lease's timer is rescheduled when it next fires.
class LeaseTracker {
 public:
  // `on_liveness_change` is called when a lease exceeds its TTL, and when such a lease is renewed.
  LeaseTracker(const RegistryOptions& options, const HybridClock& clock, Instant now,
               std::function<void(Lease&)> on_liveness_change);

  // Call before any other method, and at least once per `kPauseThreshold` (1 s): a longer gap
  // counts as a pause.
  void set_time(Instant now);

  // Time before this call counts as a pause, because heartbeats may not reach a starting server.
  void start_serving() { is_serving_ = true; }
  [[nodiscard]] bool is_serving() const { return is_serving_; }

  void add_lease(Lease& lease, LeaseParameters parameters, Instant heartbeat_time,
                 const LeaseHistory& history);
  void remove_lease(Lease& lease);
  void set_parameters(Lease& lease, LeaseParameters parameters);

  // Ignores a `heartbeat_time` that is older than the lease's last heartbeat.
  void renew_lease(Lease& lease, Instant heartbeat_time);

  // Marks `lease` for eviction as soon as its TTL is exceeded, regardless of self-preservation and
  // the eviction limit.
  void exclude_lease(Lease& lease);

  // Excludes, like `exclude_lease`, every lease that is currently late or in a later stage.
  void end_self_preservation();

  void resume_self_preservation(const SelfPreservation::ActivePeriod& period) {
    self_preservation_.resume_period(period, running_time_);
  }

  // Reevaluates up to `max_steps` leases, then updates self-preservation. Returns false if more
  // leases are due.
  bool process_due_leases(std::size_t max_steps);

  // Returns the leases in unspecified order. The list for `LeaseStage::fresh` is always empty.
  [[nodiscard]] const std::vector<Lease*>& get_leases_in_stage(LeaseStage stage) const {
    return get_pool(stage).leases;
  }

  // Returns the expired lease with the lowest eviction rank, or null.
  [[nodiscard]] Lease* find_first_expired_lease() const;

  [[nodiscard]] LeaseHistory get_history(const Lease& lease) const;
  [[nodiscard]] std::optional<SelfPreservation::ActivePeriod> get_self_preservation_period() const {
    return self_preservation_.get_active_period(running_time_);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const SelfPreservation::LeaseCounts& get_counts() const { return counts_; }

  // The renewal count and the expected rate exclude bridged instances.
  [[nodiscard]] std::uint64_t get_renewal_count() const { return renewal_count_; }
  [[nodiscard]] double get_expected_renewals_per_second() const {
    return counts_.total_count == 0 ? 0 : expected_renewal_rate_;
  }

  // Returns the current time, excluding pauses of this process.
  [[nodiscard]] Instant get_running_time() const { return running_time_; }

 private:
  // The leases in one stage. The first `pending_count` of them are due, regardless of their timers.
  struct StagePool {
    std::vector<Lease*> leases;
    std::size_t pending_count = 0;
  };

  struct StageResult {
    LeaseStage stage;
    Duration remaining_duration;
  };

  Lease* pop_due_lease();
  void invalidate_all_stages();
  void reevaluate_lease(Lease& lease);
  [[nodiscard]] StageResult compute_stage(const Lease& lease) const;
  [[nodiscard]] StageResult compute_stage_after_ttl(const Lease& lease) const;
  void set_stage(Lease& lease, LeaseStage stage);
  void update_counts(const Lease& lease, int sign);

  // Calls `modify_lease`, which changes fields that `counts_` depends on, and updates the counts.
  void modify_and_recount(Lease& lease, const auto& modify_lease) {
    update_counts(lease, -1);
    modify_lease();
    update_counts(lease, +1);
  }

  StagePool& get_pool(LeaseStage stage) { return pools_.at(static_cast<std::size_t>(stage)); }
  [[nodiscard]] const StagePool& get_pool(LeaseStage stage) const {
    return pools_.at(static_cast<std::size_t>(stage));
  }

  const RegistryOptions& options_;
  const HybridClock& clock_;
  std::function<void(Lease&)> on_liveness_change_;
  Instant now_;
  Instant running_time_;
  Instant connected_time_;
  TimerWheel<Lease> timers_;
  std::array<StagePool, static_cast<std::size_t>(LeaseStage::force_expired) + 1> pools_;
  absl::btree_set<std::pair<std::uint32_t, Lease*>> expired_by_rank_;
  SelfPreservation self_preservation_;
  SelfPreservation::LeaseCounts counts_;
  SelfPreservation::ChurnCounts churn_counts_;
  std::size_t size_ = 0;
  std::uint64_t renewal_count_ = 0;
  double expected_renewal_rate_ = 0;
  bool is_serving_ = false;
};

}  // namespace eurekapeer::core
