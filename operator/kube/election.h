#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "operator/kube/api.h"
#include "operator/kube/delaying_queue.h"

namespace eurekapeer::kube {

inline constexpr Kind kLease{"coordination.k8s.io/v1", "Lease", "leases"};

// One candidate's view of a Lease. It never compares clocks across machines: a lease expires once
// this candidate has observed it unchanged for `leaseDurationSeconds`. Does no I/O.
class ElectionCandidate {
 public:
  ElectionCandidate(std::string identity, std::chrono::seconds lease_duration)
      : identity_(std::move(identity)), lease_duration_(lease_duration) {}

  // Returns the Lease spec that acquires or renews the lease, or nullopt if another candidate holds
  // the lease.
  std::optional<Json> claim_lease(const Json& spec, Instant now, WallTime wall_time);

  [[nodiscard]] bool is_holder(const Json& spec) const;

 private:
  std::string identity_;
  std::chrono::seconds lease_duration_;
  Json observed_spec_;
  Instant last_change_time_;
};

// Elects a leader among replicas. There is no fencing, so a `LeaderTask` must tolerate running
// concurrently on two replicas.
class Election {
 public:
  // A `LeaderTask` runs for one term, and must return promptly after a stop request.
  using LeaderTask = std::function<void(const std::stop_token&)>;

  // `lease` is the object to create if the Lease does not exist.
  Election(Api api, Json lease, const std::string& identity, std::chrono::seconds lease_duration);

  // Runs `leader_task` during each term as leader until a stop is requested, then releases the
  // lease.
  void run_election(const LeaderTask& leader_task, const std::stop_token& stop_token);

  [[nodiscard]] bool has_read_lease() const { return has_read_lease_; }

 private:
  bool try_acquire_lease(const std::stop_token& stop_token, Duration timeout);
  void release_lease();

  Api api_;
  Json lease_template_;
  ElectionCandidate candidate_;
  Duration lease_duration_;
  std::atomic<bool> has_read_lease_ = false;
};

}  // namespace eurekapeer::kube
