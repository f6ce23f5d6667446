#pragma once

#include <cstdint>
#include <optional>

#include "registry/core/admin_state.h"
#include "registry/core/lease.h"
#include "registry/protocol/packed.h"

namespace eurekapeer::core {

using protocol::InstanceKey;
using protocol::InstanceKeyView;

// The latest registration or cancellation of an instance.
struct VersionedRegistration {
  // For a cancellation, `instance` is the cancelled instance if available, and otherwise a stub.
  protocol::PackedInstance instance;
  // `timestamp` is 0 after an eviction, so that any registration supersedes it.
  HlcTimestamp timestamp = 0;
  // `edit_timestamp` orders later writes that, unlike a new `timestamp`, must not supersede a
  // cancellation.
  HlcTimestamp edit_timestamp = 0;
  bool is_cancelled = false;
  protocol::Timestamp registration_time =
      0;  // Wall time of the server that accepted the registration.
  Principal principal;
};

// The complete state of one instance, as replicated between peers. Its parts are last-writer-wins
// registers, ordered by hybrid logical clock timestamps.
struct ReplicatedState {
  VersionedRegistration registration;
  AdminState admin_state;
  HlcTimestamp last_heartbeat_timestamp = 0;  // The latest heartbeat or registration.
  HlcTimestamp change_timestamp = 0;          // When the instance was last added to a delta.
  LeaseHistory lease_history;

  [[nodiscard]] InstanceKeyView get_key() const { return registration.instance.get_key(); }
};

// Returns a state that contains only `admin_state`, with a stub as its registration.
inline ReplicatedState make_admin_only_state(InstanceKeyView key, AdminState admin_state) {
  return {{.instance = protocol::PackedInstance::make_stub(key), .is_cancelled = true},
          std::move(admin_state)};
}

// The merge is commutative, associative and idempotent.
ReplicatedState merge_replicated_states(ReplicatedState lhs, ReplicatedState rhs);

// Returns whether merging `lhs` into `rhs` would change the registration or admin state of `rhs`.
bool has_newer_state(const ReplicatedState& lhs, const ReplicatedState& rhs);

// Two registrations from one address can be reordered between peers, so that the older content has
// the later timestamp. In that case, returns the newer content with the later timestamp, which
// supersedes both. This is a separate write because no total order satisfies both this rule and the
// other merge rules.
std::optional<VersionedRegistration> resolve_reordered_registrations(
    const VersionedRegistration& lhs, const VersionedRegistration& rhs);

// Returns the status that results from the client's status and `override`, ignoring holds.
Status compute_declared_status(const VersionedRegistration& registration, const Override& override);

// Returns the status shown to clients: the declared status with any active hold applied.
Status compute_effective_status(const VersionedRegistration& registration,
                                const AdminState& admin_state);

// Returns the instance with the applicable metadata edits of `admin_state`, as shown to clients.
protocol::Instance apply_metadata_edits(const VersionedRegistration& registration,
                                        const AdminState& admin_state);

// A state's versions as used in digests and in the base part of a peer message: all metadata edits
// count as one edit of the registration, and a cancellation counts as a removed override.
struct StateVersions {
  StateVersions(HlcTimestamp registration_edit_timestamp, const AdminState& admin_state,
                HlcTimestamp clear_timestamp);

  HlcTimestamp edit_timestamp;
  HlcTimestamp override_timestamp;
};

// UP and OUT_OF_SERVICE are set deliberately. The other statuses report that the instance cannot
// serve.
inline bool is_healthy(Status status) {
  return status == Status::up || status == Status::out_of_service;
}

}  // namespace eurekapeer::core
