#pragma once

#include "registry/core/lease_tracker.h"

namespace eurekapeer::core {

// Schedules the eviction of expired leases. Per `eviction_interval`, it evicts up to the fraction
// `1 - renewal_threshold` of all leases, rounded up, in an order distributed over apps, so that no
// app loses all its instances first.
class Evictor {
 public:
  Evictor(const RegistryOptions& options, LeaseTracker& leases)
      : options_(options), leases_(leases) {}

  // Returns the next lease to evict, or null. `LeaseTracker::process_due_leases` must have
  // completed.
  Lease* select_next_lease();

  // Marks `lease` for eviction, if its TTL is exceeded, because a peer has evicted it. Both peers
  // then serve the same list.
  void apply_peer_eviction(Lease& lease);

 private:
  bool consume_eviction_token();

  const RegistryOptions& options_;
  LeaseTracker& leases_;
  // `interval_end_time_` is measured on the `get_running_time()` clock.
  Instant interval_end_time_ = Instant::min();
  std::size_t eviction_token_count_ = 0;
};

}  // namespace eurekapeer::core
