#include "registry/core/evictor.h"

#include <algorithm>

namespace eurekapeer::core {

Lease* Evictor::select_next_lease() {
  if (const auto& force_expired_leases = leases_.get_leases_in_stage(LeaseStage::force_expired);
      !force_expired_leases.empty()) {
    return force_expired_leases.back();
  }
  Lease* lease = leases_.find_first_expired_lease();
  return lease != nullptr && consume_eviction_token() ? lease : nullptr;
}

void Evictor::apply_peer_eviction(Lease& lease) {
  // A lease whose TTL was exceeded only because this server paused first gets a grace period for a
  // heartbeat.
  if (!lease.is_ttl_exceeded() || lease.get_stage() < LeaseStage::late) return;
  // Resetting `interval_end_time_` aligns the local eviction interval with the peer's. Otherwise
  // the eviction limits of all peers would add up.
  if (lease.get_stage() == LeaseStage::expired && !consume_eviction_token()) {
    interval_end_time_ = leases_.get_running_time() + options_.eviction_interval;
  }
  leases_.exclude_lease(lease);
}

bool Evictor::consume_eviction_token() {
  if (leases_.get_running_time() >= interval_end_time_) {
    const auto retained_count = static_cast<std::size_t>(
        static_cast<double>(leases_.size()) * options_.renewal_threshold + kRoundingEpsilon);
    eviction_token_count_ = std::max<std::size_t>(leases_.size() - retained_count, 1);
    interval_end_time_ = leases_.get_running_time() + options_.eviction_interval;
  }
  if (eviction_token_count_ == 0) return false;
  --eviction_token_count_;
  return true;
}

}  // namespace eurekapeer::core
