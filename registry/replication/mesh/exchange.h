#pragma once

#include <functional>
#include <random>

#include "registry/core/store.h"
#include "registry/replication/peer_state.h"

namespace eurekapeer::replication {

// Builds and handles the content of messages between native peers: updates, anti-entropy repair and
// the start-up copy. Replicator handles the headers and the scheduling.
class Exchange {
 public:
  // Enqueues an instance for the kind of peer that `pending_flags` selects.
  using RelayCallback = std::function<void(core::InstanceKeyView, unsigned pending_flags)>;

  Exchange(core::Store& store, RelayCallback relay_update);

  // On the calling peer, the next four methods build a request and handle its reply.
  void add_updates(Message& request, Outbox& outbox, PendingCall& call,
                   bool should_skip_heartbeats) const;
  void add_probe(Message& request);
  void add_summaries(Message& request, PeerState& peer_state) const;
  void handle_reply(Message reply, PeerState& peer_state);

  // Returns the reply to `request`. Unless `is_store_complete`, it only merges the updates in
  // `request`.
  Message handle_request(Message request, bool is_store_complete);

 private:
  using EnqueueCallback = std::function<void(core::InstanceKeyView, PendingFlag)>;

  void merge_message(Message& message, const EnqueueCallback& enqueue_update,
                     std::vector<core::InstanceKey>& unknown_keys);
  void handle_unknown_keys(const Message& message, const EnqueueCallback& enqueue_update);
  std::size_t add_update(Message& message, core::InstanceKeyView key, unsigned pending_flags) const;
  void add_overdue_leases(Message& message, PendingFlag pending_flags);
  void compare_summary(const BucketSummary& remote_summary, Message& reply) const;
  void add_copy_chunk(std::uint32_t bucket, Message& reply) const;

  core::Store& store_;
  RelayCallback relay_update_;
  std::minstd_rand random_engine_;
};

}  // namespace eurekapeer::replication
