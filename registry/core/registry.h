#pragma once

#include <functional>
#include <optional>

#include "registry/core/restart_wait.h"
#include "registry/core/store.h"
#include "registry/protocol/limits.h"

namespace eurekapeer::core {

// The origin of a write. Native peers are not a source: they merge directly into the `Store`.
enum class WriteSource {
  client,
  java_peer,
  java_list,  // The start-up copy of a Java peer's list.
};

enum class WriteKind { heartbeat, registration, cancel, override, hold };

// Implements Eureka's operations and rules, converting each write into a new replicated state for
// the `Store`.
class Registry {
 public:
  // The callback is invoked for each write that must be replicated to peers.
  using ReplicationCallback = std::function<void(InstanceKeyView, WriteKind, WriteSource)>;

  enum class WriteResult {
    ok,
    not_found,  // The lease does not exist, or the client must register again.
    outdated,   // A client's heartbeat renewed a registration newer than the client's own.
    conflict,   // Like `outdated`, but the heartbeat came from a peer.
    capacity_exceeded,
    over_quota,
    forbidden,  // The sender may change only its own instances.
  };

  Registry(Store& store, RestartWait& restart_wait, ReplicationCallback on_replicate);

  WriteResult register_instance(protocol::Instance instance, WriteSource source,
                                Principal principal = {}, const Quota& quota = kUnlimitedQuota);

  // `dirty_timestamp` is the sender's `lastDirtyTimestamp`, or 0.
  WriteResult process_heartbeat(InstanceKeyView key, protocol::Timestamp dirty_timestamp,
                                std::optional<Status> overridden_status, WriteSource source);
  WriteResult cancel_instance(InstanceKeyView key, WriteSource source, Principal principal = {});

  // `set_override`, `remove_override` and `edit_metadata` are admin operations and do not renew the
  // lease.
  WriteResult set_override(InstanceKeyView key, Status status, protocol::Timestamp dirty_timestamp,
                           WriteSource source, Attribution attribution = {});

  // Without `status`, the instance reverts to the status reported by its client.
  WriteResult remove_override(InstanceKeyView key, std::optional<Status> status,
                              protocol::Timestamp dirty_timestamp, WriteSource source,
                              Attribution attribution = {});

  // Throws `protocol::LimitExceeded` if the result would exceed `limits`, and then changes nothing.
  WriteResult edit_metadata(InstanceKeyView key, const protocol::Metadata& changes,
                            const protocol::InputLimits& limits,
                            const Attribution& attribution = {},
                            const Quota& quota = kUnlimitedQuota);

  // Sets a hold on the instance if it is listed at `address`. A `ttl` of zero releases the hold.
  WriteResult set_hold(InstanceKeyView key, std::string_view address, Duration ttl,
                       Attribution attribution = {});
  // Releases at most 20 expired holds. Returns false if more remain.
  bool release_expired_holds();

  // Returns the instance with its last heartbeat time, which list responses do not update.
  [[nodiscard]] std::optional<protocol::Instance> find_instance(InstanceKeyView key);

 private:
  [[nodiscard]] RegistryEntry* find_admin_target(InstanceKeyView key) const;
  [[nodiscard]] bool is_retry_after_cancel(const RegistryEntry& entry,
                                           protocol::Timestamp dirty_timestamp) const;
  [[nodiscard]] bool is_within_quota(const Quota& quota, std::string_view login,
                                     const RegistryEntry* listed_entry,
                                     std::size_t instance_bytes) const;
  [[nodiscard]] AdminState compute_surviving_admin_state(
      const RegistryEntry& entry, const protocol::Instance& incoming_instance,
      HlcTimestamp timestamp, WriteSource source) const;
  void write_override(RegistryEntry& entry, Override override, protocol::Timestamp dirty_timestamp,
                      WriteSource source);
  void write_hold(const RegistryEntry& entry, Hold hold);
  void renew_lease(RegistryEntry& entry, WriteSource source);
  void commit_state(ReplicatedState replicated_state, WriteKind write_kind, WriteSource source);
  [[nodiscard]] HlcTimestamp get_current_timestamp() const {
    return store_.get_hybrid_clock().to_timestamp(store_.get_current_time().steady);
  }

  Store& store_;
  RestartWait& restart_wait_;
  ReplicationCallback on_replicate_;
};

int to_http_status(Registry::WriteResult result);

}  // namespace eurekapeer::core
