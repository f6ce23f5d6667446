#include "registry/core/lease_tracker.h"

#include <algorithm>

namespace eurekapeer::core {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPauseThreshold = 1s;
constexpr Duration kMaxTimerDelay = 10min;

Duration compute_overdue_threshold(const LeaseParameters& parameters) {
  return parameters.get_interval() * 6 / 5;
}

Duration compute_late_threshold(const LeaseParameters& parameters) {
  return parameters.get_interval() * 3 / 2;
}

// The last heartbeats before an outage are spread over one interval. Leases stay in
// `LeaseStage::late` for up to 1.25 intervals, so that all affected leases are late at the same
// time.
Duration compute_unresponsive_threshold(const LeaseParameters& parameters) {
  return std::min(compute_late_threshold(parameters) + parameters.get_interval() * 5 / 4,
                  parameters.compute_ttl());
}

// A first heartbeat sent together with the registration does not count as a renewal.
bool is_renewal_confirmed(const LeaseParameters& parameters, Duration observation_duration) {
  return observation_duration >= parameters.get_interval() / 2;
}

}  // namespace

LeaseTracker::LeaseTracker(const RegistryOptions& options, const HybridClock& clock, Instant now,
                           std::function<void(Lease&)> on_liveness_change)
    : options_(options),
      clock_(clock),
      on_liveness_change_(std::move(on_liveness_change)),
      now_(now),
      running_time_(now),
      connected_time_(now),
      self_preservation_(options) {}

void LeaseTracker::set_time(Instant now) {
  const Duration elapsed_time = now - std::exchange(now_, now);
  if (elapsed_time > kPauseThreshold || !is_serving_) return;
  running_time_ += elapsed_time;
  if (counts_.total_count > counts_.unresponsive_count) connected_time_ += elapsed_time;
}

void LeaseTracker::add_lease(Lease& lease, LeaseParameters parameters, Instant heartbeat_time,
                             const LeaseHistory& history) {
  const Duration age = std::max<Duration>(now_ - heartbeat_time, 0s);
  const Duration idle_duration = std::max<Duration>(age - history.pause_duration, 0s);
  lease.parameters_ = parameters;
  lease.last_heartbeat_time_ = now_ - age;
  lease.first_heartbeat_time_ = history.first_heartbeat_timestamp != 0
                                    ? clock_.to_instant(history.first_heartbeat_timestamp)
                                    : heartbeat_time;
  lease.last_heartbeat_running_time_ = running_time_ - idle_duration;
  lease.last_heartbeat_connected_time_ =
      connected_time_ - std::max<Duration>(idle_duration - history.isolation_duration, 0s);
  lease.is_renewed_ =
      is_renewal_confirmed(parameters, heartbeat_time - lease.first_heartbeat_time_);
  lease.is_ttl_exceeded_ = lease.is_excluded_ = false;
  ++size_;
  update_counts(lease, +1);
  reevaluate_lease(lease);
}

void LeaseTracker::remove_lease(Lease& lease) {
  update_counts(lease, -1);
  set_stage(lease, LeaseStage::fresh);
  --size_;
  lease.unlink();
}

void LeaseTracker::set_parameters(Lease& lease, LeaseParameters parameters) {
  if (parameters == lease.parameters_) return;
  modify_and_recount(lease, [&] { lease.parameters_ = parameters; });
  reevaluate_lease(lease);
}

void LeaseTracker::renew_lease(Lease& lease, Instant heartbeat_time) {
  heartbeat_time = std::min(heartbeat_time, now_);
  if (heartbeat_time <= lease.last_heartbeat_time_) return;
  lease.is_renewed_via_java_ = false;
  const Duration age = now_ - heartbeat_time;
  const Duration heartbeat_gap =
      heartbeat_time - std::exchange(lease.last_heartbeat_time_, heartbeat_time);
  renewal_count_ += lease.parameters_.is_bridged() ? 0 : 1;
  lease.last_heartbeat_running_time_ =
      std::max(lease.last_heartbeat_running_time_, running_time_ - age);
  lease.last_heartbeat_connected_time_ =
      std::max(lease.last_heartbeat_connected_time_, connected_time_ - age);
  if (lease.is_renewed_ && lease.parameters_.has_declared_interval() &&
      lease.stage_ == LeaseStage::fresh)
    return;
  const LeaseParameters previous_parameters = lease.parameters_;
  modify_and_recount(lease, [&] {
    if (!previous_parameters.has_declared_interval())
      lease.parameters_.record_heartbeat_gap(heartbeat_gap);
    lease.is_renewed_ |=
        is_renewal_confirmed(lease.parameters_, heartbeat_time - lease.first_heartbeat_time_);
    lease.is_excluded_ = false;
  });
  if (lease.stage_ != LeaseStage::fresh || lease.parameters_ != previous_parameters)
    reevaluate_lease(lease);
}

void LeaseTracker::exclude_lease(Lease& lease) {
  modify_and_recount(lease, [&] { lease.is_excluded_ = true; });
  reevaluate_lease(lease);
}

void LeaseTracker::end_self_preservation() {
  self_preservation_.exclude_unresponsive_leases(running_time_);
  invalidate_all_stages();
}

bool LeaseTracker::process_due_leases(std::size_t max_steps) {
  for (; max_steps > 0; --max_steps) {
    if (Lease* lease = pop_due_lease()) {
      reevaluate_lease(*lease);
    } else if (is_serving_ &&
               self_preservation_.update_state(counts_, churn_counts_,
                                               !get_leases_in_stage(LeaseStage::preserved).empty(),
                                               running_time_)) {
      invalidate_all_stages();
    } else {
      return true;
    }
  }
  return false;
}

// A lease removed from a pool is replaced by the pool's last element, so iterating backwards skips
// none.
Lease* LeaseTracker::pop_due_lease() {
  if (Lease* lease = timers_.pop_due_item(now_)) return lease;
  for (auto& [leases, pending_count] : pools_) {
    pending_count = std::min(pending_count, leases.size());
    if (pending_count > 0) return leases[--pending_count];
  }
  return nullptr;
}

void LeaseTracker::invalidate_all_stages() {
  for (auto& [leases, pending_count] : pools_) pending_count = leases.size();
}

Lease* LeaseTracker::find_first_expired_lease() const {
  return expired_by_rank_.empty() ? nullptr : expired_by_rank_.begin()->second;
}

LeaseHistory LeaseTracker::get_history(const Lease& lease) const {
  const Duration idle_duration = running_time_ - lease.last_heartbeat_running_time_;
  return {
      .first_heartbeat_timestamp =
          std::max<HlcTimestamp>(clock_.to_timestamp(lease.first_heartbeat_time_), 1),
      .observed_interval = lease.parameters_.get_observed_interval(),
      .pause_duration = std::max<Duration>(now_ - lease.last_heartbeat_time_ - idle_duration, 0s),
      .isolation_duration = std::max<Duration>(
          idle_duration - (connected_time_ - lease.last_heartbeat_connected_time_), 0s)};
}

void LeaseTracker::reevaluate_lease(Lease& lease) {
  const Duration remaining_ttl =
      lease.last_heartbeat_time_ + lease.parameters_.compute_ttl() - now_;
  const bool was_ttl_exceeded = lease.is_ttl_exceeded_;
  StageResult stage_result{};
  modify_and_recount(lease, [&] {
    lease.is_ttl_exceeded_ = remaining_ttl < 0s;
    lease.is_established_ =
        self_preservation_.is_established(lease.last_heartbeat_time_ - lease.first_heartbeat_time_);
    lease.is_excluded_ |= self_preservation_.is_excluded(lease.last_heartbeat_running_time_ +
                                                         compute_late_threshold(lease.parameters_));
    stage_result = compute_stage(lease);
    set_stage(lease, stage_result.stage);
  });
  const Duration expiry_delay = lease.is_ttl_exceeded_ ? kMaxTimerDelay : remaining_ttl;
  timers_.schedule_item(
      lease, now_ + std::min({stage_result.remaining_duration, expiry_delay, kMaxTimerDelay}));
  if (lease.is_ttl_exceeded_ != was_ttl_exceeded) on_liveness_change_(lease);
}

LeaseTracker::StageResult LeaseTracker::compute_stage(const Lease& lease) const {
  const LeaseParameters& parameters = lease.parameters_;
  const Duration age = now_ - lease.last_heartbeat_time_;
  if (age <= compute_overdue_threshold(parameters))
    return {LeaseStage::fresh, compute_overdue_threshold(parameters) - age};
  if (lease.is_excluded_ && lease.is_ttl_exceeded_)
    return {LeaseStage::force_expired, kMaxTimerDelay};
  const Duration idle_duration = running_time_ - lease.last_heartbeat_running_time_;
  for (const auto& [stage, threshold] :
       {std::pair(LeaseStage::overdue, compute_late_threshold(parameters)),
        std::pair(LeaseStage::late, compute_unresponsive_threshold(parameters)),
        std::pair(LeaseStage::unresponsive, parameters.compute_ttl())}) {
    if (idle_duration <= threshold) return {stage, threshold - idle_duration};
  }
  return compute_stage_after_ttl(lease);
}

LeaseTracker::StageResult LeaseTracker::compute_stage_after_ttl(const Lease& lease) const {
  const LeaseParameters& parameters = lease.parameters_;
  const StageResult expired_result{LeaseStage::expired, kMaxTimerDelay};
  if (parameters.is_bridged()) return expired_result;
  // Leases that were never renewed bypass the eviction limit. Otherwise a client that crash-loops
  // under new ids would exhaust the limit and keep other failed instances listed.
  if (!lease.is_renewed_) return {LeaseStage::force_expired, kMaxTimerDelay};
  const Duration remaining_timeout =
      options_.self_preservation_timeout - (connected_time_ - lease.last_heartbeat_connected_time_);
  if (remaining_timeout <= 0s ||
      !self_preservation_.is_protected(
          lease.last_heartbeat_running_time_ + compute_late_threshold(parameters),
          lease.is_established_)) {
    return expired_result;
  }
  // `connected_time_` may not advance, so the delay is at least 500 ms to prevent a busy loop.
  if (self_preservation_.is_active())
    return {LeaseStage::preserved, std::max<Duration>(remaining_timeout, 500ms)};
  const Instant grace_deadline = self_preservation_.get_end_time() + 2 * parameters.get_interval();
  return running_time_ < grace_deadline
             ? StageResult{LeaseStage::grace_period, grace_deadline - running_time_}
             : expired_result;
}

void LeaseTracker::set_stage(Lease& lease, LeaseStage stage) {
  if (stage == lease.stage_) return;
  if (lease.stage_ != LeaseStage::fresh) {
    std::vector<Lease*>& previous_pool = get_pool(lease.stage_).leases;
    previous_pool.back()->pool_index_ = lease.pool_index_;
    previous_pool[lease.pool_index_] = previous_pool.back();
    previous_pool.pop_back();
    if (previous_pool.empty()) previous_pool.shrink_to_fit();
  }
  if (stage != LeaseStage::fresh) {
    lease.pool_index_ = static_cast<std::uint32_t>(get_leases_in_stage(stage).size());
    get_pool(stage).leases.push_back(&lease);
  }
  if (lease.stage_ == LeaseStage::expired)
    expired_by_rank_.erase({lease.parameters_.get_eviction_rank(), &lease});
  if (stage == LeaseStage::expired)
    expired_by_rank_.emplace(lease.parameters_.get_eviction_rank(), &lease);
  lease.stage_ = stage;
}

void LeaseTracker::update_counts(const Lease& lease, int sign) {
  const LeaseStage stage = lease.stage_;
  if (lease.parameters_.is_bridged() || lease.is_excluded_ || stage >= LeaseStage::expired) return;
  if (!lease.is_established_ && stage < LeaseStage::late)
    churn_counts_.responsive_new_count += sign;
  if (!lease.is_renewed_) return;
  const auto count_lease = [&](SelfPreservation::LeaseCounts& counts) {
    counts.total_count += sign;
    if (stage >= LeaseStage::late) counts.unresponsive_count += sign;
    if (stage == LeaseStage::late) counts.late_count += sign;
  };
  count_lease(counts_);
  if (lease.is_established_) count_lease(churn_counts_.established);
  expected_renewal_rate_ +=
      sign / std::chrono::duration<double>(lease.parameters_.get_interval()).count();
}

}  // namespace eurekapeer::core
