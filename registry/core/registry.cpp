#include "registry/core/registry.h"

#include "registry/protocol/decode.h"

namespace eurekapeer::core {
namespace {

using namespace std::chrono_literals;
using protocol::Instance;
using protocol::PackedInstance;
using protocol::Timestamp;
using OverrideKind = Override::Kind;

// The maximum time for which a Java peer retries an undelivered Register.
constexpr Duration kJavaRetryTimeout = 90s;

// Returns the status to store as the client-reported status. Without a newer dirty timestamp, a
// registration cannot switch an instance between UP and OUT_OF_SERVICE.
Status resolve_client_status(const Instance& incoming_instance, const RegistryEntry* listed_entry,
                             WriteSource source) {
  const Status reported_status = incoming_instance.server_fields.status;
  const bool is_unchanged =
      listed_entry != nullptr &&
      listed_entry->record->instance.get_header_fields().last_dirty_timestamp ==
          incoming_instance.last_dirty_timestamp;
  const Status previous_status =
      is_unchanged ? listed_entry->record->instance.get_header_fields().status : Status::up;
  if (source != WriteSource::client) {
    // A Java peer overwrites the client-reported status with the override.
    const bool is_overridden =
        reported_status == incoming_instance.server_fields.overridden_status &&
        reported_status != Status::unknown;
    return is_overridden ? previous_status : reported_status;
  }
  if (!is_unchanged) return reported_status;
  const Status current_status = listed_entry->get_override().kind == OverrideKind::set
                                    ? previous_status
                                    : listed_entry->record->server_fields.status;
  return is_healthy(reported_status) && is_healthy(current_status) ? current_status
                                                                   : reported_status;
}

Status get_declared_status(const RegistryEntry& entry) {
  if (!entry.get_admin_state().hold.is_active()) return entry.record->server_fields.status;
  return compute_declared_status({entry.record->instance, entry.timestamp}, entry.get_override());
}

// Keys are replicated to peers, and invalid UTF-8 would make a Java peer reject the whole batch.
bool is_valid_tombstone_key(InstanceKeyView key) {
  constexpr std::size_t kMaxKeyLength = 2048;
  return key.first.size() + key.second.size() <= kMaxKeyLength &&
         protocol::is_valid_name(key.first) && protocol::is_valid_name(key.second);
}

// A Java peer may have missed an override's removal, so its override is adopted only if no native
// peer has recorded an override.
void adopt_override(ReplicatedState& replicated_state, Status overridden_status,
                    WriteSource source) {
  Override& override = replicated_state.admin_state.override;
  const HlcTimestamp latest_timestamp =
      std::max(override.timestamp, replicated_state.admin_state.clear_timestamp);
  if (overridden_status == Status::unknown || override.kind == OverrideKind::set) return;
  if (source != WriteSource::client && latest_timestamp != 0 &&
      (override.timestamp != 0 || !is_restored(latest_timestamp)))
    return;
  // An override sent by a client gets the timestamp of its registration, so that the client's DOWN
  // still takes precedence.
  const VersionedRegistration& registration = replicated_state.registration;
  override = {source == WriteSource::client ? std::max(registration.timestamp, latest_timestamp + 1)
                                            : kJavaCopyTimestamp,
              OverrideKind::set,
              overridden_status,
              {registration.principal, registration.registration_time},
              source != WriteSource::client};
}

}  // namespace

Registry::Registry(Store& store, RestartWait& restart_wait, ReplicationCallback on_replicate)
    : store_(store), restart_wait_(restart_wait), on_replicate_(std::move(on_replicate)) {}

Registry::WriteResult Registry::register_instance(Instance instance, WriteSource source,
                                                  Principal principal, const Quota& quota) {
  store_.sync_clock();
  RegistryEntry* entry = store_.get_table().find({instance.app, instance.id});
  RegistryEntry* listed_entry = entry != nullptr && entry->is_listed() ? entry : nullptr;
  const bool was_held =
      source != WriteSource::client && instance.metadata.erase(std::string(kHeldMetadataKey)) > 0;
  if (was_held) instance.server_fields.status = Status::up;
  if (listed_entry == nullptr && store_.get_leases().size() >= store_.get_options().max_instances) {
    return WriteResult::capacity_exceeded;
  }
  const auto stored_fields = listed_entry != nullptr
                                 ? listed_entry->record->instance.get_header_fields()
                                 : PackedInstance::HeaderFields{};
  const HlcTimestamp timestamp = store_.issue_timestamp();
  if (instance.last_dirty_timestamp == 0) {
    instance.last_dirty_timestamp =
        std::min(std::max(timestamp / 1000, stored_fields.last_dirty_timestamp + 1),
                 protocol::kMaxTimestamp);
  }
  if (source == WriteSource::java_peer && entry != nullptr &&
      is_retry_after_cancel(*entry, instance.last_dirty_timestamp)) {
    return WriteResult::ok;
  }
  // An older dirty timestamp from another address is not stale: a pod may restart with a clock that
  // is behind.
  if (stored_fields.ip == instance.ip &&
      stored_fields.last_dirty_timestamp > instance.last_dirty_timestamp) {
    ReplicatedState replicated_state = store_.get_state(*listed_entry);
    replicated_state.registration.edit_timestamp = timestamp;
    replicated_state.last_heartbeat_timestamp = get_current_timestamp();
    commit_state(std::move(replicated_state), WriteKind::registration, source);
    return WriteResult::ok;
  }

  instance.server_fields.status = resolve_client_status(instance, listed_entry, source);
  ReplicatedState replicated_state{
      .registration = {.instance = PackedInstance(instance),
                       .timestamp =
                           source == WriteSource::java_list ? kJavaCopyTimestamp : timestamp,
                       .registration_time = store_.get_current_time().wall,
                       .principal = std::move(principal)},
      .last_heartbeat_timestamp = get_current_timestamp()};
  const VersionedRegistration& registration = replicated_state.registration;
  if (!is_within_quota(quota, registration.principal.get_user(), listed_entry,
                       registration.instance.get_bytes().size())) {
    return WriteResult::over_quota;
  }
  if (entry != nullptr)
    replicated_state.admin_state =
        compute_surviving_admin_state(*entry, instance, timestamp, source);
  adopt_override(replicated_state, instance.server_fields.overridden_status, source);
  // When this 1 min hold expires, the client-reported status is sent to the Java peer again.
  if (was_held && source == WriteSource::java_list)
    replicated_state.admin_state.hold = {timestamp, false, 1min, instance.ip};
  // A Java peer sends the same registration to each native server, and those servers also replicate
  // it to each other.
  if (source == WriteSource::java_peer && listed_entry != nullptr &&
      replicated_state.admin_state.override == listed_entry->get_override() &&
      registration.instance == listed_entry->record->instance) {
    renew_lease(*listed_entry, source);
  } else {
    commit_state(std::move(replicated_state), WriteKind::registration, source);
    if (source != WriteSource::client) {
      store_.get_table().find({instance.app, instance.id})->mark_renewed_via_java();
    }
  }
  return WriteResult::ok;
}

// Returns whether `login` stays within `quota` if the instance's size becomes `instance_bytes`.
bool Registry::is_within_quota(const Quota& quota, std::string_view login,
                               const RegistryEntry* listed_entry,
                               std::size_t instance_bytes) const {
  const Quota usage = store_.get_usage().get_login_usage(login);
  const bool is_counted =
      listed_entry != nullptr && listed_entry->record->principal.get_user() == login;
  const std::size_t previous_bytes =
      is_counted ? listed_entry->record->instance.get_bytes().size() : 0;
  return (is_counted || usage.instance_count < quota.instance_count) &&
         (instance_bytes <= previous_bytes ||
          usage.size_bytes + instance_bytes - previous_bytes <= quota.size_bytes);
}

// Returns the override and metadata edits that still apply when `incoming_instance` registers.
AdminState Registry::compute_surviving_admin_state(const RegistryEntry& entry,
                                                   const Instance& incoming_instance,
                                                   HlcTimestamp timestamp,
                                                   WriteSource source) const {
  const Duration tombstone_age = store_.get_current_time().steady - entry.record->change_time;
  if (!entry.is_listed() && tombstone_age > store_.get_options().admin_state_retention)
    return {.clear_timestamp = timestamp};
  AdminState admin_state = entry.get_admin_state();
  admin_state.clear_timestamp = entry.clear_timestamp;
  for (auto& [key, edit] : admin_state.edits) {
    if (!edit.value || edit.matches_client_value(incoming_instance.metadata, key)) continue;
    // A Java peer echoes the instance with the admin's `edit` applied, which is not a change by the
    // client.
    const auto iterator = incoming_instance.metadata.find(key);
    const bool is_echo = source != WriteSource::client &&
                         iterator != incoming_instance.metadata.end() &&
                         iterator->second == edit.value;
    if (!is_echo) edit = {.timestamp = timestamp};
  }
  return admin_state;
}

bool Registry::is_retry_after_cancel(const RegistryEntry& entry, Timestamp dirty_timestamp) const {
  if (entry.is_listed() || entry.is_evicted()) return false;
  const Record& cancelled_record = *entry.record;
  const Timestamp max_cancelled_timestamp =
      cancelled_record.instance.is_stub()
          ? cancelled_record.server_fields.eviction_timestamp
          : cancelled_record.instance.get_header_fields().last_dirty_timestamp;
  return dirty_timestamp <= max_cancelled_timestamp &&
         store_.get_current_time().steady - cancelled_record.change_time < kJavaRetryTimeout;
}

Registry::WriteResult Registry::process_heartbeat(InstanceKeyView key, Timestamp dirty_timestamp,
                                                  std::optional<Status> overridden_status,
                                                  WriteSource source) {
  store_.sync_clock();
  RegistryEntry* entry = store_.get_table().find(key);
  if (entry == nullptr) restart_wait_.record_previous_client();
  if (entry == nullptr || !entry->is_listed() ||
      entry->record->server_fields.status == Status::unknown) {
    return WriteResult::not_found;
  }
  const bool should_compare =
      dirty_timestamp != 0 && store_.get_options().should_compare_dirty_timestamps;
  if (source == WriteSource::client) entry->has_dirty_timestamp_in_heartbeats = should_compare;
  const Timestamp stored_dirty_timestamp =
      should_compare ? entry->record->instance.get_header_fields().last_dirty_timestamp
                     : dirty_timestamp;
  // The client may have moved to another address whose clock is behind, and its registration may
  // have been lost. Renewing would keep the old address listed, so the reply requests a new
  // registration. If that registration has the same address, `edit_timestamp` is set, and no
  // further registration is requested.
  if (dirty_timestamp < stored_dirty_timestamp && source == WriteSource::client &&
      entry->edit_timestamp == 0)
    return WriteResult::not_found;
  renew_lease(*entry, source);
  if (dirty_timestamp == stored_dirty_timestamp) return WriteResult::ok;
  if (dirty_timestamp < stored_dirty_timestamp)
    return source == WriteSource::client ? WriteResult::outdated : WriteResult::conflict;
  if (source == WriteSource::client) return WriteResult::not_found;

  ReplicatedState replicated_state = store_.get_state(*entry);
  adopt_override(replicated_state, overridden_status.value_or(Status::unknown), source);
  if (replicated_state.admin_state.override != entry->get_override())
    commit_state(std::move(replicated_state), WriteKind::override, source);
  return WriteResult::not_found;
}

// Cancelling an unknown key also writes a tombstone, because the cancellation may arrive before its
// registration.
Registry::WriteResult Registry::cancel_instance(InstanceKeyView key, WriteSource source,
                                                Principal principal) {
  store_.sync_clock();
  const RegistryEntry* entry = store_.get_table().find(key);
  const bool is_listed = entry != nullptr && entry->is_listed();
  if (!is_listed && !is_valid_tombstone_key(key)) return WriteResult::not_found;
  const HlcTimestamp timestamp = store_.issue_timestamp();
  commit_state({.registration = {PackedInstance::make_stub(key), timestamp, 0, true, 0,
                                 std::move(principal)},
                .admin_state = {.clear_timestamp = timestamp}},
               WriteKind::cancel, source);
  return is_listed ? WriteResult::ok : WriteResult::not_found;
}

Registry::WriteResult Registry::set_override(InstanceKeyView key, Status status,
                                             Timestamp dirty_timestamp, WriteSource source,
                                             Attribution attribution) {
  store_.sync_clock();
  RegistryEntry* entry = find_admin_target(key);
  if (entry == nullptr) return WriteResult::not_found;
  // Micronaut reports its health by setting an UP override. Storing that override would pin the
  // instance to UP.
  if (status != Status::up || !entry->is_listed() || get_declared_status(*entry) != Status::up) {
    write_override(*entry, {0, OverrideKind::set, status, std::move(attribution)}, dirty_timestamp,
                   source);
  }
  return WriteResult::ok;
}

Registry::WriteResult Registry::remove_override(InstanceKeyView key, std::optional<Status> status,
                                                Timestamp dirty_timestamp, WriteSource source,
                                                Attribution attribution) {
  store_.sync_clock();
  RegistryEntry* entry = find_admin_target(key);
  if (entry == nullptr) return WriteResult::not_found;
  if (entry->get_override().kind != OverrideKind::set) {
    // The status does not change locally, but the override may be in transit from a peer.
    const Status declared_status = get_declared_status(*entry);
    const bool is_client_status =
        declared_status == entry->record->instance.get_header_fields().status;
    status = is_client_status ? std::nullopt : std::optional(declared_status);
    dirty_timestamp = 0;
  }
  write_override(*entry,
                 {0, status ? OverrideKind::reset : OverrideKind::none,
                  status.value_or(Status::unknown), std::move(attribution)},
                 dirty_timestamp, source);
  return WriteResult::ok;
}

// An override that remains after its instance's eviction can still be changed or removed.
RegistryEntry* Registry::find_admin_target(InstanceKeyView key) const {
  RegistryEntry* entry = store_.get_table().find(key);
  const bool is_editable =
      entry != nullptr && (entry->is_listed() || entry->get_override().kind == OverrideKind::set);
  return is_editable ? entry : nullptr;
}

void Registry::write_override(RegistryEntry& entry, Override override, Timestamp dirty_timestamp,
                              WriteSource source) {
  ReplicatedState replicated_state = store_.get_state(entry);
  override.timestamp = store_.issue_timestamp();
  override.is_from_java = source != WriteSource::client;
  override.attribution.time = store_.get_current_time().wall;
  replicated_state.admin_state.override = std::move(override);
  if (dirty_timestamp >
      replicated_state.registration.instance.get_header_fields().last_dirty_timestamp) {
    Instance instance = replicated_state.registration.instance.to_instance();
    instance.last_dirty_timestamp = dirty_timestamp;
    replicated_state.registration.instance = PackedInstance(instance);
  }
  commit_state(std::move(replicated_state), WriteKind::override, source);
}

Registry::WriteResult Registry::edit_metadata(InstanceKeyView key,
                                              const protocol::Metadata& changes,
                                              const protocol::InputLimits& limits,
                                              const Attribution& attribution, const Quota& quota) {
  store_.sync_clock();
  const RegistryEntry* entry = store_.get_table().find(key);
  if (entry == nullptr || !entry->is_listed()) return WriteResult::not_found;
  ReplicatedState replicated_state = store_.get_state(*entry);
  const HlcTimestamp timestamp = store_.issue_timestamp();
  // `instance` is reused to avoid an allocation for each unpacked field.
  thread_local Instance instance;
  replicated_state.registration.instance.unpack_into(instance);
  std::size_t instance_bytes = entry->record->instance.get_bytes().size();
  for (const auto& [metadata_key, metadata_value] : changes) {
    MetadataEdit& edit = replicated_state.admin_state.edits[metadata_key];
    instance_bytes += edit.value ? metadata_value.size() - edit.value->size()
                                 : metadata_key.size() + metadata_value.size();
    // A copy from a Java peer may contain earlier edits, which hide the client's value.
    const std::uint64_t client_value_hash =
        entry->timestamp == kJavaCopyTimestamp
            ? MetadataEdit::kUnknownHash
            : hash_metadata_value(instance.metadata, metadata_key);
    edit = {timestamp, metadata_value, edit.value ? edit.replaced_value_hash : client_value_hash,
            attribution};
  }
  // As on the stock server, an empty edit also adds the instance to the delta.
  if (changes.empty()) replicated_state.registration.edit_timestamp = timestamp;
  // Keys of superseded edits also count towards `limits`, because they remain stored.
  for (const auto& [metadata_key, edit] : replicated_state.admin_state.edits) {
    std::string& metadata_value = instance.metadata[metadata_key];
    if (edit.value) metadata_value = *edit.value;
  }
  validate_limits(limits, instance);
  if (!is_within_quota(quota, attribution.principal.get_user(), entry, instance_bytes))
    return WriteResult::over_quota;
  commit_state(std::move(replicated_state), WriteKind::registration, WriteSource::client);
  return WriteResult::ok;
}

Registry::WriteResult Registry::set_hold(InstanceKeyView key, std::string_view address,
                                         Duration ttl, Attribution attribution) {
  store_.sync_clock();
  const RegistryEntry* entry = store_.get_table().find(key);
  if (entry == nullptr || !entry->is_listed() ||
      entry->record->instance.get_header_fields().ip != address) {
    return WriteResult::not_found;
  }
  // A release is written even without a local hold, because a hold may be in transit from a peer.
  write_hold(*entry, {store_.issue_timestamp(), ttl == 0s, ttl, std::string(address),
                      std::move(attribution)});
  return WriteResult::ok;
}

bool Registry::release_expired_holds() {
  for (int max_steps = 20; max_steps > 0; --max_steps) {
    const RegistryEntry* entry = store_.find_expired_hold();
    if (entry == nullptr) return true;
    Hold hold = entry->get_admin_state().hold;
    hold.is_released = true;
    hold.attribution = {.reason = "hold expired"};
    write_hold(*entry, std::move(hold));
  }
  return false;
}

void Registry::write_hold(const RegistryEntry& entry, Hold hold) {
  ReplicatedState replicated_state = store_.get_state(entry);
  replicated_state.admin_state.hold = std::move(hold);
  commit_state(std::move(replicated_state), WriteKind::hold, WriteSource::client);
}

std::optional<Instance> Registry::find_instance(InstanceKeyView key) {
  store_.sync_clock();
  const RegistryEntry* entry = store_.get_table().find(key);
  // As on the stock server, single-instance reads omit a lease that is pending eviction.
  if (entry == nullptr || !entry->is_listed() || entry->get_stage() >= LeaseStage::expired)
    return std::nullopt;
  Instance instance;
  entry->record->unpack_into(instance);
  instance.server_fields.last_renewal_timestamp =
      to_wall_time(entry->get_last_heartbeat_time(), store_.get_current_time());
  return instance;
}

void Registry::renew_lease(RegistryEntry& entry, WriteSource source) {
  store_.renew_lease(entry, store_.get_current_time().steady);
  if (source != WriteSource::client) entry.mark_renewed_via_java();
  on_replicate_(entry.get_key(), WriteKind::heartbeat, source);
}

void Registry::commit_state(ReplicatedState replicated_state, WriteKind write_kind,
                            WriteSource source) {
  on_replicate_(replicated_state.get_key(), write_kind, source);
  store_.write_state(std::move(replicated_state));
}

int to_http_status(Registry::WriteResult result) {
  switch (result) {
    case Registry::WriteResult::ok:
    case Registry::WriteResult::outdated: return 200;
    case Registry::WriteResult::not_found: return 404;
    case Registry::WriteResult::conflict: return 409;
    case Registry::WriteResult::forbidden: return 403;
    case Registry::WriteResult::capacity_exceeded:
    case Registry::WriteResult::over_quota: break;
  }
  return 429;
}

}  // namespace eurekapeer::core
