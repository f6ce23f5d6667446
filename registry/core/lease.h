#pragma once

#include <cstdint>

#include "registry/core/hybrid_clock.h"
#include "registry/core/options.h"
#include "registry/core/timer_wheel.h"
#include "registry/protocol/packed.h"

namespace eurekapeer::core {

// The stage of a lease by the time since its last heartbeat, excluding pauses of this server.
enum class LeaseStage : std::uint8_t {
  fresh,
  overdue,        // This server missed a heartbeat, which a peer may have received.
  late,           // No heartbeat arrived for 1.5 intervals. Late leases trigger self-preservation.
  unresponsive,   // Heartbeats stopped before the `late` window.
  grace_period,   // The TTL is exceeded, but self-preservation ended under 2 intervals ago.
  preserved,      // The TTL is exceeded, but self-preservation retains the lease.
  expired,        // The lease is evicted when `Evictor` has an eviction token.
  force_expired,  // The lease is evicted immediately.
};

// The renewal interval and TTL of a lease.
class LeaseParameters {
 public:
  LeaseParameters() = default;

  // `observed_interval` is the client's measured heartbeat interval, or 0. It is used only if
  // `instance` declares no interval.
  LeaseParameters(const protocol::PackedInstance& instance, Duration observed_interval,
                  const RegistryOptions& options);

  // Updates the interval estimate from `heartbeat_gap`, for a client that declares no interval.
  void record_heartbeat_gap(Duration heartbeat_gap);

  [[nodiscard]] Duration get_interval() const { return interval_; }
  [[nodiscard]] Duration get_observed_interval() const;
  [[nodiscard]] Duration compute_ttl() const;

  [[nodiscard]] bool has_declared_interval() const {
    return interval_source_ == IntervalSource::declared;
  }
  [[nodiscard]] bool is_bridged() const { return is_bridged_; }

  // Returns the sort key for evictions. Ranks are distributed evenly over apps and are equal on all
  // peers.
  [[nodiscard]] std::uint32_t get_eviction_rank() const { return eviction_rank_; }

  bool operator==(const LeaseParameters&) const = default;

 private:
  enum class IntervalSource : std::uint8_t { assumed, observed, declared };

  void set_interval(Duration interval, IntervalSource interval_source);

  // These fields use narrow types because every instance stores them.
  std::chrono::duration<std::uint32_t, std::milli> interval_{};
  std::chrono::duration<std::int32_t> duration_{};
  std::uint32_t eviction_rank_ = 0;
  IntervalSource interval_source_ = IntervalSource::assumed;
  bool is_bridged_ = false;
};

// The accumulated observations of a lease, sent to a peer that does not have the lease yet.
struct LeaseHistory {
  HlcTimestamp first_heartbeat_timestamp = 0;
  Duration observed_interval{};
  Duration pause_duration{};      // Time since the last heartbeat in which the server was paused.
  Duration isolation_duration{};  // Time since the last heartbeat in which the server ran but
                                  // received no other client's heartbeats.
};

// Base class of the lease's owner. Only `LeaseTracker` changes its times and stage.
class Lease : public Timer {
 public:
  [[nodiscard]] Instant get_last_heartbeat_time() const { return last_heartbeat_time_; }
  [[nodiscard]] const LeaseParameters& get_parameters() const { return parameters_; }
  [[nodiscard]] LeaseStage get_stage() const { return stage_; }

  // The TTL is measured in real time, so after a server pause the result can be true long before
  // eviction.
  [[nodiscard]] bool is_ttl_exceeded() const { return is_ttl_exceeded_; }

  // Whether the latest heartbeat or registration on any native peer was sent by a Java peer to
  // this server.
  [[nodiscard]] bool is_renewed_via_java() const { return is_renewed_via_java_; }
  void mark_renewed_via_java() { is_renewed_via_java_ = true; }

 private:
  friend class LeaseTracker;

  LeaseParameters parameters_;
  Instant first_heartbeat_time_;
  Instant last_heartbeat_time_;
  // `last_heartbeat_time_` on the clock that excludes process pauses.
  Instant last_heartbeat_running_time_;
  // `last_heartbeat_time_` on the clock that also excludes periods without any heartbeats.
  Instant last_heartbeat_connected_time_;
  std::uint32_t pool_index_ = 0;
  LeaseStage stage_ = LeaseStage::fresh;
  bool is_ttl_exceeded_ : 1 = false;
  bool is_renewed_ : 1 = false;
  bool is_excluded_ : 1 = false;
  bool is_established_ : 1 = false;  // See `SelfPreservation::is_established`.
  bool is_renewed_via_java_ : 1 = false;
};

}  // namespace eurekapeer::core
