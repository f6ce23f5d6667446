#include "registry/core/replicated_state.h"

#include <tuple>

namespace eurekapeer::core {
namespace {

bool has_precedence(const VersionedRegistration& lhs, const VersionedRegistration& rhs) {
  if (lhs.timestamp != rhs.timestamp) return lhs.timestamp > rhs.timestamp;
  if (lhs.is_cancelled || rhs.is_cancelled) return !rhs.is_cancelled;
  const auto get_sort_key = [](const VersionedRegistration& registration) {
    return std::tuple(registration.instance.get_header_fields().last_dirty_timestamp,
                      registration.edit_timestamp,
                      std::string_view(registration.instance.get_bytes()));
  };
  return get_sort_key(lhs) > get_sort_key(rhs);
}

}  // namespace

ReplicatedState merge_replicated_states(ReplicatedState lhs, ReplicatedState rhs) {
  return {.registration =
              std::move(has_precedence(rhs.registration, lhs.registration) ? rhs.registration
                                                                           : lhs.registration),
          .admin_state = merge_admin_states(std::move(lhs.admin_state), std::move(rhs.admin_state)),
          .last_heartbeat_timestamp =
              std::max(lhs.last_heartbeat_timestamp, rhs.last_heartbeat_timestamp),
          .change_timestamp = std::max(lhs.change_timestamp, rhs.change_timestamp),
          .lease_history = rhs.last_heartbeat_timestamp > lhs.last_heartbeat_timestamp
                               ? rhs.lease_history
                               : lhs.lease_history};
}

bool has_newer_state(const ReplicatedState& lhs, const ReplicatedState& rhs) {
  return has_precedence(lhs.registration, rhs.registration) ||
         merge_admin_states(lhs.admin_state, rhs.admin_state) != rhs.admin_state;
}

std::optional<VersionedRegistration> resolve_reordered_registrations(
    const VersionedRegistration& lhs, const VersionedRegistration& rhs) {
  if (lhs.timestamp > rhs.timestamp) return resolve_reordered_registrations(rhs, lhs);
  if (lhs.is_cancelled || rhs.is_cancelled || lhs.timestamp == rhs.timestamp ||
      lhs.timestamp == kJavaCopyTimestamp)
    return std::nullopt;
  const auto earlier_fields = lhs.instance.get_header_fields();
  const auto later_fields = rhs.instance.get_header_fields();
  if (earlier_fields.ip != later_fields.ip ||
      earlier_fields.last_dirty_timestamp <= later_fields.last_dirty_timestamp)
    return std::nullopt;
  VersionedRegistration resolved_registration = lhs;
  resolved_registration.timestamp = rhs.timestamp;
  return resolved_registration;
}

Status compute_declared_status(const VersionedRegistration& registration,
                               const Override& override) {
  const Status client_status = registration.instance.get_header_fields().status;
  if (override.kind == Override::Kind::none) return client_status;
  if (override.timestamp > registration.timestamp) return override.status;
  return override.kind == Override::Kind::set && is_healthy(client_status) ? override.status
                                                                           : client_status;
}

Status compute_effective_status(const VersionedRegistration& registration,
                                const AdminState& admin_state) {
  const Status declared_status = compute_declared_status(registration, admin_state.override);
  const bool is_held = admin_state.hold.is_active() &&
                       admin_state.hold.address == registration.instance.get_header_fields().ip;
  return is_held && declared_status == Status::up ? Status::starting : declared_status;
}

protocol::Instance apply_metadata_edits(const VersionedRegistration& registration,
                                        const AdminState& admin_state) {
  protocol::Instance instance = registration.instance.to_instance();
  for (const auto& [key, edit] : admin_state.edits) {
    // A later registration supersedes an edit only if the client has changed the value of `key`.
    const bool is_applicable =
        edit.timestamp > std::max(registration.timestamp, registration.edit_timestamp) ||
        edit.matches_client_value(instance.metadata, key);
    if (edit.value && is_applicable) instance.metadata[key] = *edit.value;
  }
  return instance;
}

StateVersions::StateVersions(HlcTimestamp registration_edit_timestamp,
                             const AdminState& admin_state, HlcTimestamp clear_timestamp)
    : edit_timestamp(registration_edit_timestamp),
      override_timestamp(std::max(admin_state.override.timestamp, clear_timestamp)) {
  // Adding the edit count increases the version even when an older edit of another key arrives.
  for (const auto& [key, edit] : admin_state.edits) {
    edit_timestamp = std::max(edit_timestamp, edit.timestamp + std::ssize(admin_state.edits));
  }
}

}  // namespace eurekapeer::core
