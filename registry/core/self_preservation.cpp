#include "registry/core/self_preservation.h"

namespace eurekapeer::core {
namespace {

// Fewer than `kMinUnresponsiveCount` failed instances do not indicate a network fault, even in a
// small registry.
constexpr std::size_t kMinUnresponsiveCount = 3;

}  // namespace

bool SelfPreservation::update_state(const LeaseCounts& counts, const ChurnCounts& churn_counts,
                                    bool has_preserved_leases, Instant now) {
  if (options_.is_self_preservation_enabled && is_mass_silence(counts)) {
    const Instant start_time = start_time_.value_or(now);
    start_time_ = start_time;
    last_trigger_time_ = now;
    // Churn is recurring, replaces late new leases, and does not affect established leases.
    const bool is_churn = now - start_time > 2 * options_.expected_interval &&
                          churn_counts.responsive_new_count >=
                              counts.late_count - churn_counts.established.late_count &&
                          !is_mass_silence(churn_counts.established);
    if (!is_churn) last_fault_time_ = now;
  }
  if (!is_active()) return false;
  // Without `self_preservation_timeout`, constant instance churn would keep self-preservation
  // active with no preserved leases.
  const bool has_timed_out =
      !has_preserved_leases && now - last_trigger_time_ > options_.self_preservation_timeout;
  if (is_threshold_exceeded(counts.unresponsive_count, counts.total_count) && !has_timed_out)
    return false;
  start_time_.reset();
  end_time_ = now;
  return true;
}

void SelfPreservation::exclude_unresponsive_leases(Instant now) {
  start_time_.reset();
  exclusion_time_ = now;
}

void SelfPreservation::resume_period(const ActivePeriod& period, Instant now) {
  if (!options_.is_self_preservation_enabled) return;
  start_time_ = start_time_.value_or(now - period.age);
  last_trigger_time_ = std::max(last_trigger_time_, now - period.time_since_trigger);
  last_fault_time_ = std::max(last_fault_time_, now - period.time_since_fault);
}

std::optional<SelfPreservation::ActivePeriod> SelfPreservation::get_active_period(
    Instant now) const {
  return start_time_ ? std::optional(ActivePeriod{now - *start_time_, now - last_trigger_time_,
                                                  now - last_fault_time_})
                     : std::nullopt;
}

bool SelfPreservation::is_mass_silence(const LeaseCounts& counts) const {
  return is_threshold_exceeded(counts.late_count,
                               counts.get_responsive_count() + counts.late_count);
}

bool SelfPreservation::is_threshold_exceeded(std::size_t unresponsive_count,
                                             std::size_t total_count) const {
  return unresponsive_count >= kMinUnresponsiveCount &&
         static_cast<double>(total_count - unresponsive_count) + kRoundingEpsilon <
             static_cast<double>(total_count) * options_.renewal_threshold;
}

}  // namespace eurekapeer::core
