#include "registry/core/store.h"

#include <cassert>
#include <ranges>

namespace eurekapeer::core {
namespace {

using namespace std::chrono_literals;
using protocol::Action;

// `kTimerBatchSize` and `kEvictionBatchSize` limit the time for which a tick blocks requests to 0.5
// ms.
constexpr std::size_t kTimerBatchSize = 250;
constexpr std::size_t kEvictionBatchSize = 20;

// Joining a timeline shifts every timestamp. A server with more than `kMaxShiftEntryCount` entries
// keeps its own timeline.
constexpr std::size_t kMaxShiftEntryCount = 10'000;

constexpr Duration kMinTombstoneTtl = 3min;
constexpr Duration kMaxTombstoneTtl = 2h;

// Time allowed for anti-entropy after a peer becomes reachable, before tombstones are purged again.
constexpr Duration kRepairGracePeriod = 1min;

// A gap between two clock reads above `kMinInterruptionDuration` is a pause, and a lead of a peer's
// clock above it is a suspension.
constexpr Duration kMinInterruptionDuration = 1s;

// Time allowed for reading the messages that were buffered during a pause.
constexpr Duration kBufferDrainDuration = 100ms;

Store::ChangeKind classify_change(const RegistryEntry* entry,
                                  const VersionedRegistration& next_registration,
                                  const protocol::ServerFields& server_fields) {
  using enum Store::ChangeKind;
  if (entry == nullptr || !entry->is_listed())
    return next_registration.is_cancelled ? none : registered;
  if (next_registration.is_cancelled) return next_registration.timestamp == 0 ? evicted : cancelled;
  const Record& previous_record = *entry->record;
  const bool is_equal =
      next_registration.instance == previous_record.instance &&
      server_fields.status == previous_record.server_fields.status &&
      server_fields.overridden_status == previous_record.server_fields.overridden_status;
  return is_equal ? none : changed;
}

// An eviction supersedes only an instance whose sole source is a Java peer's stale list. A stub is
// not an eviction: it only carries saved state.
bool should_eviction_win(const ReplicatedState& eviction_state,
                         const ReplicatedState& copied_state) {
  return eviction_state.registration.timestamp == 0 &&
         !eviction_state.registration.instance.is_stub() &&
         copied_state.registration.timestamp == kJavaCopyTimestamp &&
         copied_state.last_heartbeat_timestamp <=
             copied_state.lease_history.first_heartbeat_timestamp;
}

// Returns the attribution of an override, hold or metadata change, or null for any other change.
const Attribution* find_attribution(const RegistryEntry& entry, HlcTimestamp registration_timestamp,
                                    const AdminState& next_state) {
  const AdminState& previous_state = entry.get_admin_state();
  if (registration_timestamp != entry.timestamp || next_state.empty()) return nullptr;
  if (next_state.override != previous_state.override) return &next_state.override.attribution;
  if (next_state.hold != previous_state.hold) return &next_state.hold.attribution;
  const auto edits = next_state.edits | std::views::values;
  return next_state.edits != previous_state.edits && !edits.empty()
             ? &(*std::ranges::max_element(edits, {}, &MetadataEdit::timestamp)).attribution
             : nullptr;
}

VersionedRegistration make_eviction(const protocol::PackedInstance& instance) {
  return {.instance = instance, .is_cancelled = true};
}

}  // namespace

Store::Store(RegistryOptions options, Clock clock, std::uint64_t server_id,
             PublishCallback on_publish)
    : options_(std::move(options)),
      clock_(std::move(clock)),
      server_id_(server_id),
      on_publish_(std::move(on_publish)),
      now_(clock_()),
      hybrid_clock_(now_),
      leases_(options_, hybrid_clock_, now_.steady,
              [this](Lease& lease) { table_.update_digests(static_cast<RegistryEntry&>(lease)); }),
      evictor_(options_, leases_) {}

ClockTime Store::sync_clock() {
  const Instant previous_time = now_.steady;
  now_ = clock_();
  now_.steady += suspended_duration_;
  assert(now_.steady >= previous_time);
  if (now_.steady - previous_time > kMinInterruptionDuration)
    stale_reading_deadline_ = now_.steady + kBufferDrainDuration;
  leases_.set_time(now_.steady);
  return now_;
}

ReplicatedState Store::get_state(const RegistryEntry& entry) const {
  const Record& record = *entry.record;
  ReplicatedState replicated_state{
      .registration = {entry.get_unedited_instance(), entry.timestamp, entry.edit_timestamp,
                       record.is_deleted(), record.server_fields.registration_timestamp,
                       record.principal},
      .admin_state = entry.get_admin_state(),
      .change_timestamp = hybrid_clock_.to_timestamp(record.change_time)};
  replicated_state.admin_state.clear_timestamp = entry.clear_timestamp;
  // A tombstone's heartbeat time is included, because a later registration may have been renewed on
  // this server before that registration arrived.
  if (entry.get_last_heartbeat_time() != Instant())
    replicated_state.last_heartbeat_timestamp =
        hybrid_clock_.to_timestamp(entry.get_last_heartbeat_time());
  if (entry.is_listed()) replicated_state.lease_history = leases_.get_history(entry);
  return replicated_state;
}

void Store::write_state(ReplicatedState replicated_state) {
  RegistryEntry* entry = table_.find(replicated_state.get_key());
  const bool is_heartbeat =
      replicated_state.last_heartbeat_timestamp == hybrid_clock_.to_timestamp(now_.steady);
  apply_state(entry, std::move(replicated_state));
  if (is_heartbeat) entry->is_renewed_locally = true;
  if (table_.size() > kMaxShiftEntryCount) hybrid_clock_.create_timeline(server_id_);
}

Store::MergeResult Store::merge_remote_state(ReplicatedState remote_state) {
  RegistryEntry* entry = table_.find(remote_state.get_key());
  const Instant change_time = hybrid_clock_.to_instant(remote_state.change_timestamp);
  const Duration late_threshold = options_.delta_retention / 2;
  // An evicted stub only carries saved state, and has no lease information.
  const VersionedRegistration& remote_registration = remote_state.registration;
  const bool is_removed_remotely =
      remote_registration.is_cancelled &&
      (remote_registration.timestamp != 0 || !remote_registration.instance.is_stub());
  MergeResult result;
  ReplicatedState merged_state = std::move(remote_state);
  const bool was_cleared = apply_recorded_clear(merged_state);
  if (entry != nullptr) {
    ReplicatedState local_state = get_state(*entry);
    auto resolved_registration =
        resolve_reordered_registrations(local_state.registration, merged_state.registration);
    if (should_eviction_win(local_state, merged_state))
      resolved_registration = local_state.registration;
    result.is_sender_outdated = resolved_registration || has_newer_state(local_state, merged_state);
    if (should_eviction_win(merged_state, local_state))
      resolved_registration = merged_state.registration;
    merged_state = core::merge_replicated_states(std::move(merged_state), std::move(local_state));
    if (resolved_registration) merged_state.registration = std::move(*resolved_registration);
    const Override& override = merged_state.admin_state.override;
    result.has_new_override =
        override.timestamp != entry->get_override().timestamp && !override.is_from_java;
    result.has_new_edits = merged_state.admin_state.edits != entry->get_admin_state().edits;
  }
  result.is_sender_outdated |= was_cleared;
  if (is_stale_resurrection(entry, merged_state)) {
    if (entry == nullptr && merged_state.admin_state.empty() && !was_cleared) return {};
    merged_state.registration = entry != nullptr
                                    ? get_state(*entry).registration
                                    : make_eviction(merged_state.registration.instance);
  }
  const bool had_entry = entry != nullptr;
  if (apply_state(entry, std::move(merged_state))) {
    result.is_received_late = now_.steady - change_time > late_threshold;
  } else if (had_entry && change_time - entry->record->change_time > late_threshold) {
    // The sender received this change late, and its clients may query this server next.
    entry->record = make_record(*entry->record, now_.steady, entry->record->principal);
    if (!entry->record->instance.is_stub())
      on_publish_(
          {entry->record, ChangeKind::none, entry->is_listed() ? entry->record.get() : nullptr});
  }
  if (is_removed_remotely && entry->is_listed()) apply_peer_eviction(*entry);
  return result;
}

// Clears restored admin state that predates a clear recorded in the ledger, and returns whether it
// did. Only restored state can be older than its cancellation's tombstone.
bool Store::apply_recorded_clear(ReplicatedState& replicated_state) {
  AdminState& admin_state = replicated_state.admin_state;
  if (is_restored(admin_state.clear_timestamp))
    ledger_.record_cleared_key(InstanceKey(replicated_state.get_key()),
                               admin_state.clear_timestamp);
  if (!is_restored(admin_state.get_latest_timestamp())) return false;
  const HlcTimestamp clear_timestamp = ledger_.get_clear_timestamp(replicated_state.get_key());
  if (clear_timestamp <= admin_state.clear_timestamp) return false;
  admin_state =
      core::merge_admin_states(std::move(admin_state), {.clear_timestamp = clear_timestamp});
  return true;
}

// Returns whether `replicated_state` would list an instance again without a recent heartbeat.
bool Store::is_stale_resurrection(const RegistryEntry* entry,
                                  const ReplicatedState& replicated_state) const {
  const VersionedRegistration& registration = replicated_state.registration;
  if (registration.is_cancelled || (entry != nullptr && entry->is_listed())) return false;
  const Instant heartbeat_time =
      hybrid_clock_.to_instant(replicated_state.last_heartbeat_timestamp);
  if (entry == nullptr && heartbeat_time < listing_start_time_) return false;
  return now_.steady - heartbeat_time >
         LeaseParameters(registration.instance, replicated_state.lease_history.observed_interval,
                         options_)
             .compute_ttl();
}

void Store::import_peer_state(ReplicatedState remote_state) {
  apply_recorded_clear(remote_state);
  RegistryEntry* entry = table_.find(remote_state.get_key());
  if (entry != nullptr) {
    merge_remote_state(std::move(remote_state));
    return;
  }
  const Instant change_time =
      std::min(hybrid_clock_.to_instant(remote_state.change_timestamp), now_.steady);
  apply_state(entry, std::move(remote_state), change_time);
}

bool Store::restore_admin_state(const InstanceKey& key, AdminState admin_state,
                                HybridClock::ClockReading saved_reading) {
  if (admin_state.clear_timestamp != 0)
    ledger_.record_cleared_key(key, admin_state.clear_timestamp);
  const bool is_timeline_continuous =
      hybrid_clock_.has_timeline() &&
      hybrid_clock_.get_reading(now_.steady).timeline_id == saved_reading.timeline_id &&
      hybrid_clock_.to_timestamp(listing_start_time_) < saved_reading.time;
  const RegistryEntry* entry = table_.find(key);
  // A Java peer kept running during this server's restart, so its override state is more recent
  // than `admin_state`.
  if (entry != nullptr && entry->timestamp == kJavaCopyTimestamp &&
      (admin_state.override.kind != entry->get_override().kind ||
       admin_state.override.status != entry->get_override().status)) {
    admin_state.override = {};
  }
  if (is_timeline_continuous) {
    // The peers have observed all changes since the save. Unless they listed the instance
    // throughout, a cancellation may have cleared its state and been purged.
    if (entry == nullptr || !entry->is_listed() ||
        leases_.get_history(*entry).first_heartbeat_timestamp > saved_reading.time) {
      return false;
    }
  } else {
    admin_state.override.timestamp = to_restored_timestamp(admin_state.override.timestamp);
    for (auto& [metadata_key, edit] : admin_state.edits)
      edit.timestamp = to_restored_timestamp(edit.timestamp);
  }
  merge_remote_state(make_admin_only_state(key, std::move(admin_state)));
  return true;
}

// Creates `entry` if it is null. Returns whether the change is visible to readers.
bool Store::apply_state(RegistryEntry*& entry, ReplicatedState replicated_state,
                        std::optional<Instant> imported_change_time) {
  VersionedRegistration& registration = replicated_state.registration;
  const bool was_listed = entry != nullptr && entry->is_listed();
  const bool is_listed = !registration.is_cancelled;
  // Ticks release only the holds of listed entries.
  if (Hold& hold = replicated_state.admin_state.hold; is_listed && !was_listed && hold.is_active())
    hold.is_released = hold.get_expiry_timestamp() <= hybrid_clock_.to_timestamp(now_.steady);
  const protocol::ServerFields server_fields = compute_server_fields(entry, replicated_state);

  // After this block, `registration` contains the instance as shown in lists.
  std::optional<protocol::PackedInstance> unedited_instance;
  if (!is_listed) {
    const bool has_stored_instance = entry != nullptr && registration.instance.is_stub();
    registration.instance =
        (has_stored_instance ? entry->record->instance : registration.instance).to_tombstone();
  } else if (!replicated_state.admin_state.edits.empty()) {
    protocol::PackedInstance edited_instance(
        apply_metadata_edits(registration, replicated_state.admin_state));
    unedited_instance = std::exchange(registration.instance, std::move(edited_instance));
  }

  const ChangeKind change_kind = classify_change(entry, registration, server_fields);
  const bool is_update =
      entry == nullptr || change_kind != ChangeKind::none ||
      (is_listed && replicated_state.admin_state.edits != entry->get_admin_state().edits) ||
      registration.timestamp != entry->timestamp ||
      registration.edit_timestamp != entry->edit_timestamp;
  const bool has_admin_presence_changed =
      entry == nullptr || entry->get_admin_state().empty() != replicated_state.admin_state.empty();
  if (entry != nullptr) usage_.update_usage(*entry, -1);
  const RecordPtr previous_record = was_listed ? entry->record : nullptr;
  std::optional<Attribution> attribution;
  if (const Attribution* source_attribution =
          was_listed
              ? find_attribution(*entry, registration.timestamp, replicated_state.admin_state)
              : nullptr) {
    attribution = *source_attribution;
  }
  if (is_update) {
    auto record =
        make_record({std::move(registration.instance), server_fields},
                    imported_change_time.value_or(now_.steady), std::move(registration.principal));
    if (entry == nullptr) entry = &table_.add_entry(record);
    entry->record = std::move(record);
  }
  entry->timestamp = registration.timestamp;
  entry->edit_timestamp = registration.edit_timestamp;
  entry->clear_timestamp = std::exchange(replicated_state.admin_state.clear_timestamp, 0);
  ledger_.record_change(*entry, replicated_state.admin_state);
  track_hold(*entry, false);
  entry->admin_data.reset(
      replicated_state.admin_state.empty()
          ? nullptr
          : new AdminData{std::move(replicated_state.admin_state), std::move(unedited_instance)});
  track_hold(*entry, is_listed);
  usage_.update_usage(*entry, +1);

  const Instant heartbeat_time =
      hybrid_clock_.to_instant(replicated_state.last_heartbeat_timestamp);
  const protocol::PackedInstance& instance = entry->record->instance;
  if (!is_listed) {
    if (was_listed) leases_.remove_lease(*entry);
    if (is_update || has_admin_presence_changed)
      tombstone_timers_.schedule_item(*entry, now_.steady + compute_tombstone_ttl(*entry));
  } else if (was_listed) {
    merge_remote_heartbeat(*entry, heartbeat_time);
    leases_.set_parameters(*entry,
                           {instance, entry->get_parameters().get_observed_interval(), options_});
  } else {
    entry->is_renewed_locally = false;
    leases_.add_lease(*entry,
                      {instance, replicated_state.lease_history.observed_interval, options_},
                      heartbeat_time, replicated_state.lease_history);
  }
  table_.update_digests(*entry);

  const bool is_visible = is_update && !instance.is_stub();
  if (is_visible) {
    on_publish_({entry->record, imported_change_time ? ChangeKind::none : change_kind,
                 previous_record.get(), attribution ? &*attribution : nullptr});
  }
  return is_visible;
}

void Store::track_hold(RegistryEntry& entry, bool is_tracked) {
  const Hold& hold = entry.get_admin_state().hold;
  if (!hold.is_active()) return;
  if (is_tracked) {
    holds_by_expiry_.emplace(hold.get_expiry_timestamp(), &entry);
  } else {
    holds_by_expiry_.erase({hold.get_expiry_timestamp(), &entry});
  }
}

RegistryEntry* Store::find_expired_hold() const {
  const bool is_expired = !holds_by_expiry_.empty() && holds_by_expiry_.begin()->first <=
                                                           hybrid_clock_.to_timestamp(now_.steady);
  return is_expired ? holds_by_expiry_.begin()->second : nullptr;
}

protocol::ServerFields Store::compute_server_fields(const RegistryEntry* entry,
                                                    const ReplicatedState& replicated_state) const {
  const VersionedRegistration& registration = replicated_state.registration;
  const Override& override = replicated_state.admin_state.override;
  const bool was_listed = entry != nullptr && entry->is_listed();
  const bool should_keep_status = entry != nullptr && registration.is_cancelled;
  auto server_fields =
      was_listed || should_keep_status ? entry->record->server_fields : protocol::ServerFields{};
  server_fields.last_updated_timestamp = now_.wall;
  if (!should_keep_status) {
    server_fields.status = compute_effective_status(registration, replicated_state.admin_state);
    server_fields.overridden_status =
        override.kind == Override::Kind::set ? override.status : Status::unknown;
    server_fields.registration_timestamp = registration.registration_time;
    server_fields.is_coordinating_server =
        replicated_state.get_key().second == options_.local_instance_id;
  }
  if (registration.is_cancelled) {
    server_fields.action = Action::deleted;
    server_fields.eviction_timestamp = now_.wall;
    return server_fields;
  }
  const bool is_admin_change =
      was_listed && registration.timestamp == entry->timestamp && override != entry->get_override();
  server_fields.action = is_admin_change ? Action::modified : Action::added;
  server_fields.last_renewal_timestamp =
      to_wall_time(hybrid_clock_.to_instant(replicated_state.last_heartbeat_timestamp), now_);
  const bool is_override_removal = is_admin_change && override.kind != Override::Kind::set;
  if (server_fields.service_up_timestamp == 0 && server_fields.status == Status::up &&
      !is_override_removal) {
    server_fields.service_up_timestamp = now_.wall;
  }
  return server_fields;
}

bool Store::is_reading_stale(HybridClock::ClockReading remote_reading) const {
  return remote_reading.time != 0 && !hybrid_clock_.has_timeline() &&
         now_.steady < stale_reading_deadline_;
}

void Store::observe_peer_clock(std::uint64_t peer_id, HybridClock::ClockReading remote_reading) {
  if (remote_reading.time == 0) {
    // If neither server has joined a timeline yet, only the server with the lower id creates a
    // timeline.
    if (server_id_ < peer_id) hybrid_clock_.create_timeline(server_id_);
  } else if (!hybrid_clock_.has_timeline()) {
    shift_timestamps(hybrid_clock_.join_timeline(remote_reading, now_.steady));
  } else {
    const Duration suspended_duration =
        hybrid_clock_.observe_remote_clock(remote_reading, now_.steady);
    const bool was_partitioned = now_.steady < tombstone_retention_deadline_;
    suspended_duration_ += suspended_duration;
    now_.steady += suspended_duration;
    leases_.set_time(now_.steady);
    if (was_partitioned && suspended_duration > kMinInterruptionDuration)
      advance_local_heartbeats(suspended_duration);
  }
}

// A partition delays the detection of a suspension, so heartbeats received during it may be later
// than the suspension. Ageing them would expire the leases of renewing clients. They may also be
// earlier, so each advances by at most one TTL.
void Store::advance_local_heartbeats(Duration suspended_duration) {
  if (table_.size() > kMaxShiftEntryCount) return;
  for (std::size_t bucket_index = 0; bucket_index < InstanceTable::kBucketCount; ++bucket_index) {
    for (RegistryEntry* entry : table_.get_sorted_entries(bucket_index)) {
      const Instant heartbeat_time = entry->get_last_heartbeat_time();
      if (!entry->is_alive() || !entry->is_renewed_locally ||
          heartbeat_time < partition_start_time_)
        continue;
      const bool is_renewed_via_java = entry->is_renewed_via_java();
      leases_.renew_lease(*entry, heartbeat_time + std::min(suspended_duration,
                                                            entry->get_parameters().compute_ttl()));
      if (is_renewed_via_java) entry->mark_renewed_via_java();
    }
  }
}

// No peer has received these timestamps. Shifting them with the clock keeps this server's early
// writes correctly ordered with its peers' writes, regardless of wall clock error.
void Store::shift_timestamps(HlcTimestamp offset_us) {
  const auto shift_timestamp = [offset_us](HlcTimestamp& timestamp) {
    timestamp += timestamp >= kMinLiveTimestamp ? offset_us : 0;
  };
  for (std::size_t bucket_index = 0;
       table_.size() > 0 && bucket_index < InstanceTable::kBucketCount; ++bucket_index) {
    for (RegistryEntry* entry : table_.get_sorted_entries(bucket_index)) {
      for (HlcTimestamp* timestamp :
           {&entry->timestamp, &entry->edit_timestamp, &entry->clear_timestamp})
        shift_timestamp(*timestamp);
      if (entry->admin_data) {
        AdminState& admin_state = entry->admin_data->admin_state;
        shift_timestamp(admin_state.override.timestamp);
        track_hold(*entry, false);
        shift_timestamp(admin_state.hold.timestamp);
        track_hold(*entry, entry->is_listed());
        for (auto& [key, edit] : admin_state.edits) shift_timestamp(edit.timestamp);
      }
      table_.update_digests(*entry);
    }
  }
}

bool Store::run_tick(bool are_all_peers_reachable) {
  sync_clock();
  if (!are_all_peers_reachable) {
    if (now_.steady >= tombstone_retention_deadline_) partition_start_time_ = now_.steady;
    tombstone_retention_deadline_ = now_.steady + kRepairGracePeriod;
  }
  const bool is_purge_complete = purge_tombstones(kTimerBatchSize);
  if (!leases_.process_due_leases(kTimerBatchSize)) return false;
  for (std::size_t evicted_count = 0; evicted_count < kEvictionBatchSize; ++evicted_count) {
    Lease* lease = leases_.is_serving() ? evictor_.select_next_lease() : nullptr;
    if (lease == nullptr) return is_purge_complete;
    evict_entry(static_cast<RegistryEntry&>(*lease));
  }
  return false;
}

void Store::evict_entry(RegistryEntry& entry) {
  ReplicatedState evicted_state = get_state(entry);
  evicted_state.registration = make_eviction(entry.record->instance);
  evicted_state.registration.principal = entry.record->principal;
  RegistryEntry* evicted_entry = &entry;
  apply_state(evicted_entry, std::move(evicted_state));
}

bool Store::purge_tombstones(std::size_t max_steps) {
  for (std::size_t purged_count = 0; purged_count < max_steps; ++purged_count) {
    const bool is_over_limit = usage_.is_tombstone_limit_exceeded();
    RegistryEntry* entry =
        tombstone_timers_.pop_due_item(is_over_limit ? Instant::max() : now_.steady);
    if (entry == nullptr) return true;
    if (!is_over_limit && now_.steady < tombstone_retention_deadline_) {
      tombstone_timers_.schedule_item(*entry, tombstone_retention_deadline_);
    } else {
      usage_.update_usage(*entry, -1);
      ledger_.erase_entry(*entry, !is_over_limit);
      table_.erase(*entry);
    }
  }
  return false;
}

// A tombstone's TTL must exceed that of every copy of the lease, because only live leases are
// replicated.
Duration Store::compute_tombstone_ttl(const RegistryEntry& tombstone) const {
  const protocol::PackedInstance& instance = tombstone.record->instance;
  const Duration max_lease_ttl =
      LeaseParameters(instance, kMaxTombstoneTtl, options_).compute_ttl();
  return std::max(
      {options_.delta_retention, std::clamp(max_lease_ttl, kMinTombstoneTtl, kMaxTombstoneTtl),
       tombstone.get_admin_state().empty() ? Duration() : options_.admin_state_retention});
}

}  // namespace eurekapeer::core
