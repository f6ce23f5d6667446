#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "registry/protocol/batch.h"
#include "registry/protocol/node_status.h"
#include "registry/protocol/view_filter.h"
#include "registry/replication/mesh/message.h"
#include "registry/replication/outbox.h"

namespace eurekapeer::replication {

// The maximum number of instances in one message. It bounds how long the node is locked.
inline constexpr std::size_t kMaxMessageItems = 1000;

// The maximum number of instances in one batch to a Java peer.
inline constexpr std::size_t kMaxBatchItems = 250;

// No item is added beyond `kMaxMessageBytes`, because a peer would reject an oversized call on
// every retry.
inline constexpr std::size_t kMaxMessageBytes = std::size_t{1} << 20;

// One address of a peer.
struct Peer {
  std::string url;      // The service URL, without credentials.
  std::string address;  // One address that the URL's host resolves to; empty if there is none.
  bool is_mesh_member = false;  // A mesh member has no fallback to Eureka's batches.
  std::string authority;        // The address and port, which identify the peer to users.
  protocol::NetworkScope network = protocol::NetworkScope::inside;

  auto operator<=>(const Peer&) const = default;
};

// Requests a Java peer's full list.
struct JavaListRequest {};

// The cause of a failed call.
struct PeerError {
  enum class Kind {
    unreachable,   // No server, or an unrelated one, listens at the address.
    unresponsive,  // A server may be listening, but gave no valid response.
    auth_failed,   // The password was rejected, or TLS failed.
    unsupported,   // The server does not implement the route.
    rejected,      // A Java peer rejected the content of a batch.
  };

  Kind kind = Kind::unreachable;
  std::string reason;
};

using PeerRequest = std::variant<Message, protocol::ReplicationBatch, JavaListRequest>;
using PeerResponse = std::variant<PeerError, Message, protocol::BatchReply, protocol::Applications>;

// A call to a peer that is in flight, unless `id` is 0.
struct PendingCall {
  std::uint64_t id = 0;
  core::ClockTime start_time;
  std::vector<Outbox::Item> items;
  // `tasks` is set only for a batch.
  std::vector<std::pair<protocol::ReplicationTask::Kind, core::InstanceKey>> tasks;
  std::uint64_t list_digest = 0;     // `list_digest` is set only for a probe.
  std::uint64_t admin_revision = 0;  // The ledger's revision when the request was built.

  // Returns whether the call is a message with the state of `key`, as of `min_revision` or later.
  [[nodiscard]] bool has_state(const core::InstanceKey& key, std::uint64_t min_revision) const {
    return admin_revision >= min_revision &&
           std::ranges::any_of(items, [&](const Outbox::Item& item) {
             return (item.pending_flags & kState) != 0 && item.key == key;
           });
  }
};

// The replication state of one peer, including its queue.
struct PeerState {
  using Kind = protocol::PeerKind;

  PeerState(std::size_t capacity, core::Instant now) : outbox(capacity), creation_time(now) {}

  Kind kind = Kind::unknown;
  MessageHeader header;             // The last header that the peer sent.
  std::optional<PeerError> error;   // The last call's error.
  bool has_completed_call = false;  // At least one call has succeeded or failed.
  bool is_copied = false;
  Outbox outbox;
  core::Duration batch_delay{};  // The maximum delay of the heartbeats in `outbox`.

  PendingCall main_call;
  // `priority_call` sends changes to a native peer while `main_call` exceeds `kSlowCallThreshold`.
  PendingCall priority_call;
  // `max_batch_items` is below `kMaxBatchItems` while a rejected batch is bisected.
  std::size_t max_batch_items = kMaxBatchItems;

  core::Duration round_trip_time{};  // The duration of the last `main_call`.
  unsigned failure_count = 0;        // The number of consecutive failed calls.
  core::Instant next_call_time;
  core::Instant next_probe_time;
  core::Instant next_handshake_time;
  std::vector<std::uint32_t> differing_buckets;  // The indexes of the buckets still to compare.
  std::vector<core::InstanceKey> unknown_keys;   // Keys from the peer that have no local entry.
  core::Instant creation_time;
  core::Instant last_response_time;
  std::optional<core::Instant> last_agreement_time;  // When the peer last served the same list.
  // The start time of the last call that confirmed equal lists. A Java peer has no digest, so each
  // accepted batch counts.
  std::optional<core::Instant> last_sync_time;
  std::optional<core::Instant> last_request_time;  // When the peer last called this server.
  std::optional<core::Duration> clock_skew;        // The peer's wall clock minus the local clock.
  std::uint64_t failed_task_count = 0;             // Tasks that a Java peer did not accept.
  std::string last_failure;

  [[nodiscard]] bool is_reachable() const { return has_completed_call && !error; }
  [[nodiscard]] std::size_t get_queued_count() const {
    return outbox.size() + main_call.items.size() + priority_call.items.size();
  }
  // Returns the age of the oldest write that the peer may lack.
  [[nodiscard]] core::Duration get_lag(core::Instant now) const {
    core::Instant oldest_time =
        std::min({now, outbox.get_oldest_time(), outbox.get_oldest_dropped_enqueue_time()});
    for (const PendingCall* call : {&main_call, &priority_call}) {
      if (!call->items.empty())
        oldest_time = std::min(oldest_time, call->items.front().enqueue_time);
    }
    return now - oldest_time;
  }
  // Call when the peer has confirmed that it had this server's list at the start of `main_call`.
  void record_sync() {
    last_sync_time = main_call.start_time.steady;
    outbox.reset_oldest_dropped_enqueue_time();
  }
  [[nodiscard]] bool may_be_native() const { return kind == Kind::native || kind == Kind::unknown; }
  [[nodiscard]] bool needs_writes() const { return kind != Kind::self && kind != Kind::alias; }
};

}  // namespace eurekapeer::replication
