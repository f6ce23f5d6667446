#pragma once

#include <cstdint>
#include <functional>
#include <set>

#include "registry/core/admin_ledger.h"
#include "registry/core/evictor.h"
#include "registry/core/usage.h"

namespace eurekapeer::core {

// Stores one server's replicated states and leases. Every write, from a client or a peer, is merged
// into the store, and each change visible to readers is published as a new record. The store is not
// thread-safe and does no I/O; the clock's steady time must be monotonic.
class Store {
 public:
  // The kind of change in a new record. `none` is a duplicate, or part of the start-up copy.
  enum class ChangeKind { registered, changed, cancelled, evicted, none };

  struct RecordUpdate {
    const RecordPtr& record;
    ChangeKind change = ChangeKind::none;
    // `previous_record` is null unless the instance was listed.
    const Record* previous_record = nullptr;
    // `attribution` is null if the record's principal made the change.
    const Attribution* attribution = nullptr;
  };
  using PublishCallback = std::function<void(const RecordUpdate&)>;

  // `server_id` also identifies the timeline if this server creates the timeline.
  Store(RegistryOptions options, Clock clock, std::uint64_t server_id, PublishCallback on_publish);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  // Reads the clock. All other methods use the time of the last call.
  ClockTime sync_clock();

  [[nodiscard]] ClockTime get_current_time() const { return now_; }
  [[nodiscard]] const RegistryOptions& get_options() const { return options_; }
  [[nodiscard]] const InstanceTable& get_table() const { return table_; }
  [[nodiscard]] const LeaseTracker& get_leases() const { return leases_; }
  [[nodiscard]] const UsageTracker& get_usage() const { return usage_; }
  [[nodiscard]] const HybridClock& get_hybrid_clock() const { return hybrid_clock_; }

  [[nodiscard]] const AdminLedger& get_ledger() const { return ledger_; }
  [[nodiscard]] AdminLedger& get_ledger() { return ledger_; }

  HlcTimestamp issue_timestamp() { return hybrid_clock_.issue_timestamp(now_.steady); }

  [[nodiscard]] ReplicatedState get_state(const RegistryEntry& entry) const;

  // Replaces the instance's stored state with `replicated_state`, which must supersede it.
  void write_state(ReplicatedState replicated_state);

  // Records a heartbeat that this server received.
  void renew_lease(RegistryEntry& entry, Instant heartbeat_time) {
    leases_.renew_lease(entry, heartbeat_time);
    entry.is_renewed_locally = true;
  }

  // Records a heartbeat that a peer received.
  void merge_remote_heartbeat(RegistryEntry& entry, Instant heartbeat_time) {
    if (heartbeat_time > entry.get_last_heartbeat_time()) entry.is_renewed_locally = false;
    leases_.renew_lease(entry, heartbeat_time);
  }

  struct MergeResult {
    bool is_sender_outdated = false;
    // Whether the change is older than half of `delta_retention`, so that local clients may also
    // have missed it in other peers' deltas.
    bool is_received_late = false;
    bool has_new_override = false;  // `has_new_override` is false if a Java peer sent the override.
    bool has_new_edits = false;
  };
  MergeResult merge_remote_state(ReplicatedState remote_state);

  // Imports one state of the start-up copy. Also accepts leases past their TTL, and preserves the
  // change time for the delta.
  void import_peer_state(ReplicatedState remote_state);

  // Restores `admin_state`, saved before this server started. Returns whether it still applies.
  // `saved_reading` is the clock's reading when the state was saved.
  bool restore_admin_state(const InstanceKey& key, AdminState admin_state,
                           HybridClock::ClockReading saved_reading);

  // Returns when this server, or the peer that it copied, started listing instances. It has
  // observed the removal of every instance with a later heartbeat. Instances with an earlier last
  // heartbeat are accepted from peers even past their TTL.
  [[nodiscard]] Instant get_listing_start_time() const { return listing_start_time_; }
  void inherit_listing_start(HlcTimestamp start_timestamp) {
    listing_start_time_ = std::min(listing_start_time_, hybrid_clock_.to_instant(start_timestamp));
  }

  // Resumes a peer's self-preservation `period`, to protect the expired leases copied with it.
  void resume_self_preservation(const SelfPreservation::ActivePeriod& period) {
    leases_.resume_self_preservation(period);
  }

  // Call when a peer no longer lists `entry`. Marks it for eviction if its TTL is exceeded.
  void apply_peer_eviction(RegistryEntry& entry) { evictor_.apply_peer_eviction(entry); }

  // Returns whether `remote_reading` would set the clock of this server, but may have been buffered
  // during a pause of this process. The caller must then discard the whole message.
  [[nodiscard]] bool is_reading_stale(HybridClock::ClockReading remote_reading) const;

  // Records a peer's clock reading. Call before merging any state from the same message.
  void observe_peer_clock(std::uint64_t peer_id, HybridClock::ClockReading remote_reading);

  // Ends start-up. Leases do not age before this call, because heartbeats may not reach this server
  // yet.
  void start_serving() { leases_.start_serving(); }

  // Ages and evicts leases, and purges old tombstones unless an unreachable peer may still list
  // their instances. Call several times a second. Processes at most `kTimerBatchSize` tombstones,
  // `kTimerBatchSize` leases and `kEvictionBatchSize` evictions, and returns false if more remain.
  bool run_tick(bool are_all_peers_reachable);

  // Returns a listed entry whose hold has expired but is not yet released, or null.
  [[nodiscard]] RegistryEntry* find_expired_hold() const;

  void end_self_preservation() { leases_.end_self_preservation(); }

 private:
  bool apply_state(RegistryEntry*& entry, ReplicatedState replicated_state,
                   std::optional<Instant> imported_change_time = {});
  [[nodiscard]] protocol::ServerFields compute_server_fields(
      const RegistryEntry* entry, const ReplicatedState& replicated_state) const;
  [[nodiscard]] bool is_stale_resurrection(const RegistryEntry* entry,
                                           const ReplicatedState& replicated_state) const;
  bool apply_recorded_clear(ReplicatedState& replicated_state);
  void shift_timestamps(HlcTimestamp offset_us);
  void advance_local_heartbeats(Duration suspended_duration);
  void track_hold(RegistryEntry& entry, bool is_tracked);
  void evict_entry(RegistryEntry& entry);
  bool purge_tombstones(std::size_t max_steps);
  [[nodiscard]] Duration compute_tombstone_ttl(const RegistryEntry& tombstone) const;

  RegistryOptions options_;
  Clock clock_;
  std::uint64_t server_id_;
  PublishCallback on_publish_;
  Duration suspended_duration_{};  // Total time for which the steady clock was stopped, according
                                   // to peers' clocks.
  ClockTime now_;
  HybridClock hybrid_clock_;
  InstanceTable table_;
  UsageTracker usage_;
  AdminLedger ledger_;
  LeaseTracker leases_;
  Evictor evictor_;
  TimerWheel<RegistryEntry> tombstone_timers_;
  std::set<std::pair<HlcTimestamp, RegistryEntry*>>
      holds_by_expiry_;  // The active holds of listed entries.
  Instant listing_start_time_ = now_.steady;
  Instant tombstone_retention_deadline_ = Instant::min();
  // The start of the period with an unreachable peer, ignoring gaps below `kRepairGracePeriod`.
  Instant partition_start_time_;
  Instant stale_reading_deadline_ = Instant::min();
};

}  // namespace eurekapeer::core
