#include "registry/replication/mesh/exchange.h"

#include <absl/container/flat_hash_set.h>

namespace eurekapeer::replication {
namespace {

using core::InstanceTable;
using core::RegistryEntry;

// The maximum number of leases per `LeaseStage` in a message.
constexpr std::size_t kMaxOverdueCount = 4000;

}  // namespace

Exchange::Exchange(core::Store& store, RelayCallback relay_update)
    : store_(store), relay_update_(std::move(relay_update)) {}

void Exchange::add_updates(Message& request, Outbox& outbox, PendingCall& call,
                           bool should_skip_heartbeats) const {
  std::size_t total_bytes = 0;
  while ((should_skip_heartbeats ? outbox.has_changes() : !outbox.empty()) &&
         call.items.size() < kMaxMessageItems && total_bytes < kMaxMessageBytes) {
    const Outbox::Item& outbox_item = call.items.emplace_back(outbox.pop_item());
    total_bytes += add_update(request, outbox_item.key, outbox_item.pending_flags);
  }
}

void Exchange::add_probe(Message& request) {
  request.digest = store_.get_table().get_digest();
  request.list_digest = store_.get_table().get_list_digest();
  add_overdue_leases(request, kHeartbeatTime);
}

void Exchange::add_summaries(Message& request, PeerState& peer_state) const {
  const std::size_t instance_count =
      std::max(store_.get_leases().size(), peer_state.header.instance_count);
  const std::size_t items_per_bucket = instance_count / InstanceTable::kBucketCount + 1;
  for (std::size_t item_count = 0;
       item_count < kMaxMessageItems && !peer_state.differing_buckets.empty();
       item_count += items_per_bucket) {
    BucketSummary& summary =
        request.summaries.emplace_back(BucketSummary{peer_state.differing_buckets.back()});
    peer_state.differing_buckets.pop_back();
    for (const RegistryEntry* entry : store_.get_table().get_sorted_entries(summary.bucket)) {
      if (entry->is_alive()) summary.fingerprints.push_back(entry->fingerprint);
    }
  }
}

void Exchange::handle_reply(Message reply, PeerState& peer_state) {
  const core::Instant now = store_.get_current_time().steady;
  if (reply.copy_bucket) {
    if (reply.preservation_period) store_.resume_self_preservation(*reply.preservation_period);
    for (core::ReplicatedState& replicated_state : reply.states)
      store_.import_peer_state(std::move(replicated_state));
    return;
  }
  const EnqueueCallback enqueue_update = [&](core::InstanceKeyView key, PendingFlag pending_flags) {
    peer_state.outbox.add_item(key, pending_flags, now);
  };
  merge_message(reply, enqueue_update, peer_state.unknown_keys);
  for (std::uint32_t bucket = 0; bucket < reply.bucket_digests.size(); ++bucket) {
    if (reply.bucket_digests[bucket] != store_.get_table().get_digest(bucket))
      peer_state.differing_buckets.push_back(bucket);
  }
  for (const auto& [bucket, fingerprints] : reply.summaries) {
    const absl::flat_hash_set<std::uint64_t> requested_fingerprints(fingerprints.begin(),
                                                                    fingerprints.end());
    for (const RegistryEntry* entry : store_.get_table().get_sorted_entries(bucket)) {
      if (entry->is_alive() && requested_fingerprints.contains(entry->fingerprint))
        enqueue_update(entry->get_key(), kState);
    }
  }
}

Message Exchange::handle_request(Message request, bool is_store_complete) {
  Message reply;
  merge_message(
      request,
      [&](core::InstanceKeyView key, PendingFlag pending_flags) {
        add_update(reply, key, pending_flags);
      },
      reply.unknown_keys);
  if (!is_store_complete) return reply;
  if (request.digest) {
    // Replies also include overdue leases, in case connections work in only one direction.
    add_probe(reply);
    // Buckets cover only live instances. If only the list digests differ, the full states of
    // expired leases are sent.
    if (reply.digest == request.digest && reply.list_digest != request.list_digest) {
      add_overdue_leases(reply, kState);
    }
    for (std::size_t bucket = 0;
         reply.digest != request.digest && bucket < InstanceTable::kBucketCount; ++bucket) {
      reply.bucket_digests.push_back(store_.get_table().get_digest(bucket));
    }
  }
  for (const BucketSummary& summary : request.summaries) compare_summary(summary, reply);
  if (request.copy_bucket) add_copy_chunk(*request.copy_bucket, reply);
  return reply;
}

// Merges the states and heartbeats in `message`, and enqueues the keys for which the sender is
// outdated.
void Exchange::merge_message(Message& message, const EnqueueCallback& enqueue_update,
                             std::vector<core::InstanceKey>& unknown_keys) {
  if (message.preservation_period) store_.resume_self_preservation(*message.preservation_period);
  for (core::ReplicatedState& replicated_state : message.states) {
    const core::InstanceKey key(replicated_state.get_key());
    const auto merge_result = store_.merge_remote_state(std::move(replicated_state));
    if (merge_result.is_sender_outdated) enqueue_update(key, kState);
    if (merge_result.is_received_late) relay_update_(key, kState);
    // Java peers have no anti-entropy, and the server that accepted the write may fail to send it.
    if (merge_result.has_new_override) relay_update_(key, kOverride);
    if (merge_result.has_new_edits) relay_update_(key, kRegister);
  }
  for (HeartbeatUpdate& update : message.heartbeats) {
    RegistryEntry* entry = store_.get_table().find(update.key);
    const core::Instant heartbeat_time =
        store_.get_hybrid_clock().to_instant(update.last_heartbeat_time);
    if (entry == nullptr) {
      unknown_keys.push_back(std::move(update.key));
    } else if (!entry->is_listed()) {
      enqueue_update(update.key, kState);
    } else if (entry->get_last_heartbeat_time() > heartbeat_time) {
      enqueue_update(update.key, kHeartbeatTime);
    } else {
      store_.merge_remote_heartbeat(*entry, heartbeat_time);
    }
  }
  handle_unknown_keys(message, enqueue_update);
}

void Exchange::handle_unknown_keys(const Message& message, const EnqueueCallback& enqueue_update) {
  const core::Instant listing_start_time =
      store_.get_hybrid_clock().to_instant(message.header.listing_start_time);
  for (const core::InstanceKey& key : message.unknown_keys) {
    RegistryEntry* entry = store_.get_table().find(key);
    if (entry == nullptr || !entry->is_listed()) continue;

    if (entry->is_alive() || entry->get_last_heartbeat_time() < listing_start_time) {
      enqueue_update(key, kState);
    } else if (message.header.phase == StartupPhase::serving) {
      store_.apply_peer_eviction(*entry);
    }
  }
}

// Adds the state or the heartbeat time of `key` to `message`. Returns its approximate byte size.
std::size_t Exchange::add_update(Message& message, core::InstanceKeyView key,
                                 unsigned pending_flags) const {
  const RegistryEntry* entry = store_.get_table().find(key);
  if (entry == nullptr) return 0;
  if ((pending_flags & kState) != 0) {
    message.states.push_back(store_.get_state(*entry));
    if (entry->get_stage() == core::LeaseStage::preserved)
      message.preservation_period = store_.get_leases().get_self_preservation_period();
    return entry->record->instance.get_bytes().size();
  }
  if (entry->is_listed())
    message.heartbeats.push_back({core::InstanceKey(key), store_.get_hybrid_clock().to_timestamp(
                                                              entry->get_last_heartbeat_time())});
  return key.first.size() + key.second.size();
}

// A peer that receives an overdue lease's heartbeat time replies if it has newer data. That renews
// leases whose heartbeats arrive only through a third peer, and delivers the cancels of expired
// leases, which no digest covers.
void Exchange::add_overdue_leases(Message& message, PendingFlag pending_flags) {
  using enum core::LeaseStage;
  for (const core::LeaseStage stage :
       {overdue, late, unresponsive, grace_period, preserved, expired}) {
    const auto& leases = store_.get_leases().get_leases_in_stage(stage);
    const std::size_t start_index = random_engine_();
    std::size_t total_bytes = 0;
    for (std::size_t i = 0;
         i < std::min(leases.size(), kMaxOverdueCount) && total_bytes < kMaxMessageBytes / 4; ++i) {
      const auto& entry =
          static_cast<const RegistryEntry&>(*leases[(start_index + i) % leases.size()]);
      if (pending_flags == kHeartbeatTime || entry.is_ttl_exceeded())
        total_bytes += add_update(message, entry.get_key(), pending_flags);
    }
  }
}

void Exchange::compare_summary(const BucketSummary& remote_summary, Message& reply) const {
  absl::flat_hash_set<std::uint64_t> remote_only_fingerprints(remote_summary.fingerprints.begin(),
                                                              remote_summary.fingerprints.end());
  for (const RegistryEntry* entry : store_.get_table().get_sorted_entries(remote_summary.bucket)) {
    if (entry->is_alive() && remote_only_fingerprints.erase(entry->fingerprint) == 0) {
      reply.states.push_back(store_.get_state(*entry));
    }
  }
  if (!remote_only_fingerprints.empty()) {
    reply.summaries.push_back({remote_summary.bucket,
                               {remote_only_fingerprints.begin(), remote_only_fingerprints.end()}});
  }
}

void Exchange::add_copy_chunk(std::uint32_t bucket, Message& reply) const {
  for (std::size_t total_bytes = 0;
       bucket < InstanceTable::kBucketCount && reply.states.size() < kMaxMessageItems &&
       total_bytes < kMaxMessageBytes;
       ++bucket) {
    for (const RegistryEntry* entry : store_.get_table().get_sorted_entries(bucket)) {
      total_bytes += entry->record->instance.get_bytes().size();
      reply.states.push_back(store_.get_state(*entry));
    }
  }
  if (bucket == InstanceTable::kBucketCount) {
    for (const auto& [key, clear_timestamp] : store_.get_ledger().get_cleared_keys()) {
      reply.states.push_back(
          core::make_admin_only_state(key, {.clear_timestamp = clear_timestamp}));
    }
  }
  reply.copy_bucket = bucket;
  reply.preservation_period = store_.get_leases().get_self_preservation_period();
}

}  // namespace eurekapeer::replication
