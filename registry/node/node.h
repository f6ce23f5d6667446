#pragma once

#include <memory>

#include "registry/base/notifier.h"
#include "registry/cache/catalog.h"
#include "registry/node/audit_log.h"
#include "registry/node/health_tracker.h"
#include "registry/node/operations.h"
#include "registry/node/options.h"
#include "registry/node/saved_state.h"
#include "registry/protocol/callers.h"
#include "registry/replication/replicator.h"

namespace eurekapeer::node {

// The complete state of one server, with the operations that the routes, the dashboard, the log and
// the simulation share. Thread-safe. It does no I/O and has no thread: a driver calls run_tick()
// and executes the calls to peers.
//
// One mutex suffices, because long operations release it between batches. Encoding, freeing replies
// and notifying listeners happen outside the lock.
class Node {
 public:
  // `audit_log`, if not null, receives the audit records and must outlive the node.
  Node(const NodeOptions& options, core::Clock clock, std::uint64_t seed,
       AuditLog* audit_log = nullptr);
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  // Writes, in writes.cpp. `dirty_timestamp` is the sender's lastDirtyTimestamp, or 0.

  WriteResult register_instance(protocol::Instance instance, const Sender& sender = {});
  // `overridden_status` is the override stored by the Java peer that sends the heartbeat.
  HeartbeatResult renew_lease(core::InstanceKeyView key, protocol::Timestamp dirty_timestamp = 0,
                              std::optional<protocol::Status> overridden_status = {},
                              const Sender& sender = {});
  WriteResult cancel_instance(core::InstanceKeyView key, const Sender& sender = {});
  WriteResult set_override(core::InstanceKeyView key, protocol::Status status,
                           protocol::Timestamp dirty_timestamp = 0, const Sender& sender = {});
  // Without `status`, the instance reverts to the status that its client reported.
  WriteResult remove_override(core::InstanceKeyView key,
                              std::optional<protocol::Status> status = {},
                              protocol::Timestamp dirty_timestamp = 0, const Sender& sender = {});
  // Throws protocol::LimitExceeded, without changing the instance, if `limits` are exceeded.
  WriteResult edit_metadata(core::InstanceKeyView key, const protocol::Metadata& changes,
                            const protocol::InputLimits& limits = {}, const Sender& sender = {});
  // Lists the instance at `address` as STARTING for `ttl`. A `ttl` of zero releases the hold.
  WriteResult set_hold(core::InstanceKeyView key, std::string_view address, core::Duration ttl,
                       const Sender& sender = {});
  // Ends self-preservation on this server and its peers.
  void end_self_preservation(const Sender& sender = {});

  // Links, in links.cpp.

  // `rules` has at most `cache::kMaxLinkCount` links, in lookup order.
  void set_links(const std::vector<cache::LinkRule>& rules);
  // Applies one instance change from the list of the link `link_name`.
  void put_linked_instance(const std::string& link_name, protocol::Instance instance);
  // Call after each fetch of a link. `error` is empty if the fetch succeeded.
  void record_link_fetch(const std::string& link_name,
                         const std::optional<std::string>& error = {});

  // Reads, in reads.cpp.

  // Returns a list for a Eureka client. The list reflects every completed write.
  ListResult get_list(const ListRequest& request);
  // An empty app name in `key` matches any app. Linked instances are searched too.
  std::optional<protocol::Instance> find_instance(
      core::InstanceKeyView key, const protocol::ViewFilter& view_filter = kAllNetworksFilter);
  // Returns whether the instance is listed locally or has a tombstone.
  bool has_entry(core::InstanceKeyView key);
  std::optional<InstanceDetail> find_instance_detail(
      core::InstanceKeyView key, const protocol::ViewFilter& view_filter = kAllNetworksFilter);
  // Returns the instances of `app`, or of all apps if it is empty, even while lists are withheld.
  cache::Pages get_records(std::string_view app = {},
                           const protocol::ViewFilter& view_filter = kAllNetworksFilter);

  // The change feed, in reads.cpp. Events are numbered from 1, and the last number is the revision.

  std::uint64_t get_revision();
  ChangePage get_changes_after(std::uint64_t revision, std::size_t max_count);
  // Returns the notifier that fires when the revision increases.
  base::Notifier& get_change_notifier();

  // Persistent state, in restart.cpp.

  // Call before set_peers().
  void restore_state(SavedState saved_state);
  // Returns `std::nullopt` until the server is ready, because capture_state() would omit the
  // restored state.
  std::optional<StateVersion> get_state_version();
  SavedState capture_state();

  // Durability of admin writes, in durability.cpp.

  // Returns whether `key` has an override or a metadata edit, or the ledger records that one was
  // cleared.
  bool has_saved_state(core::InstanceKeyView key);
  // Calls `callback` once the current admin state of `key` is durable, or with an error after
  // `kDurabilityTimeout` (1 s). `callback` may run on any thread, including the caller's, and must
  // not block.
  void await_durability(core::InstanceKey key, DurabilityCallback callback);

  struct LogBatch {
    SavedState changes;                   // The complete admin state of each changed key.
    std::uint64_t last_write_number = 0;  // The write number to report in `LogProgress`.
  };

  // Declares that the caller logs every batch from pop_log_batch(). Call before set_peers().
  void enable_state_log();
  // Call several times a second, when get_log_notifier() fires, and until a batch is empty.
  LogBatch pop_log_batch();
  base::Notifier& get_log_notifier();
  void record_log_progress(const LogProgress& progress);
  void set_snapshot_error(std::optional<std::string> error);

  // Callers, in callers.cpp.

  // Returns the instances that renew through a Java server. Takes time linear in all instances.
  std::vector<protocol::CallerInfo> list_java_renewals();

  // Health, in status.cpp.

  protocol::NodeStatus get_status();
  std::deque<HeartbeatRate> get_heartbeat_rates();
  // Returns each conflicting instance key with the addresses that registered it.
  std::map<core::InstanceKey, std::vector<std::string>> get_id_conflicts();
  // Returns the instances whose heartbeats are late.
  std::vector<LateInstance> get_late_instances();
  // Returns status counts for at most `NodeOptions::max_watched_apps` apps.
  std::map<std::string, protocol::StatusCounts> get_app_counts();
  std::map<protocol::EventType, std::uint64_t> get_event_counts();
  MemoryUsage get_memory_usage();
  // Returns whether run_tick() ran within `kTickTimeout` (15 s). Takes no lock, so it also returns
  // during a deadlock.
  [[nodiscard]] bool is_ticking() const;

  // Handlers of requests from peers, in writes.cpp.

  protocol::BatchReply handle_batch(protocol::ReplicationBatch batch, const Sender& sender);
  replication::Message handle_message(replication::Message request, std::string_view login = {});

  // The driver's interface, in node.cpp.

  struct TickResult {
    // If `is_complete` is false, work is pending: call run_tick() again immediately.
    bool is_complete = true;
    std::vector<LogLine> log_lines;
  };

  // Call several times a second.
  TickResult run_tick();
  // Start-up does not begin until set_peers() is called, even if `peers` is empty.
  void set_peers(const std::set<replication::Peer>& peers);
  // Returns the calls to start now. Call after each tick, and whenever get_call_notifier() fires.
  std::vector<replication::PeerCall> poll_calls();
  base::Notifier& get_call_notifier();
  // Call once for each `PeerCall` from poll_calls(), whether it succeeded or failed.
  void finish_call(std::uint64_t call_id, const replication::Peer& peer,
                   replication::PeerResponse response);
  // Returns whether all writes have been sent to all reachable peers.
  bool is_drained();

 private:
  friend struct Inspector;  // Tests use `Inspector` to check internal invariants.
  struct State;
  class LockedState;

  std::unique_ptr<State> state_;
};

}  // namespace eurekapeer::node
