#include "registry/replication/java/batches.h"

#include <fmt/format.h>

namespace eurekapeer::replication {
namespace {

using protocol::ReplicationTask;

void add_tasks(const core::RegistryEntry& entry, unsigned pending_flags,
               protocol::ReplicationBatch& batch) {
  const auto add_task = [&](ReplicationTask::Kind task_kind) -> ReplicationTask& {
    ReplicationTask& task = batch.emplace_back(ReplicationTask{task_kind});
    std::tie(task.app, task.id) = entry.get_key();
    if (task_kind != ReplicationTask::Kind::cancel) {
      task.last_dirty_timestamp = entry.record->instance.get_header_fields().last_dirty_timestamp;
      task.status = entry.record->server_fields.status;
    }
    return task;
  };
  // The cancel is sent even if a registration follows, because it clears the peer's override.
  if ((pending_flags & kCancel) != 0) add_task(ReplicationTask::Kind::cancel);
  if (!entry.is_alive()) return;

  const protocol::ServerFields& server_fields = entry.record->server_fields;
  const bool is_overridden = entry.get_override().kind == core::Override::Kind::set;
  if ((pending_flags & kOverride) != 0 && is_overridden) {
    add_task(ReplicationTask::Kind::status_update).status = server_fields.overridden_status;
  } else if ((pending_flags & kOverride) != 0) {
    add_task(ReplicationTask::Kind::delete_override);
  }
  // The registration follows the override, which in Java supersedes any earlier status.
  if ((pending_flags & kRegister) != 0) {
    protocol::Instance& instance = add_task(ReplicationTask::Kind::registration).instance.emplace();
    entry.record->unpack_into(instance);
    const bool is_held = server_fields.status == protocol::Status::starting &&
                         entry.get_admin_state().hold.is_active() &&
                         entry.record->instance.get_header_fields().status == protocol::Status::up;
    if (is_held) instance.metadata.emplace(core::kHeldMetadataKey, "true");
  }
  // Java renews a lease at receipt time, so a stale heartbeat would extend a failed instance's
  // lease.
  if ((pending_flags & kHeartbeat) != 0 && entry.get_stage() == core::LeaseStage::fresh) {
    ReplicationTask& task = add_task(ReplicationTask::Kind::heartbeat);
    if (is_overridden) task.overridden_status = server_fields.overridden_status;
  }
}

void record_task_failure(PeerState& peer_state, const core::InstanceKey& key,
                         std::string_view reason) {
  ++peer_state.failed_task_count;
  peer_state.last_failure = fmt::format("{} of {}: {}", text::quote_text(key.second),
                                        text::quote_text(key.first), reason);
}

}  // namespace

protocol::ReplicationBatch build_next_batch(const core::Store& store, PeerState& peer_state,
                                            protocol::NetworkScope network) {
  protocol::ReplicationBatch batch;
  std::size_t batch_bytes = 0;
  while (!peer_state.outbox.empty() &&
         peer_state.main_call.items.size() < peer_state.max_batch_items &&
         batch_bytes < kMaxMessageBytes) {
    const Outbox::Item& outbox_item =
        peer_state.main_call.items.emplace_back(peer_state.outbox.pop_item());
    const core::RegistryEntry* entry = store.get_table().find(outbox_item.key);
    if (entry == nullptr ||
        !is_network_reachable(network, get_instance_network(entry->record->instance)))
      continue;
    add_tasks(*entry, outbox_item.pending_flags, batch);
    batch_bytes += entry->record->instance.get_bytes().size();
  }
  for (const ReplicationTask& task : batch)
    peer_state.main_call.tasks.emplace_back(task.kind, core::InstanceKey(task.app, task.id));
  return batch;
}

void handle_batch_reply(protocol::BatchReply reply, PeerState& peer_state, const core::Store& store,
                        core::Registry& registry) {
  peer_state.max_batch_items = peer_state.max_batch_items == 0
                                   ? kMaxBatchItems
                                   : std::min(2 * peer_state.max_batch_items, kMaxBatchItems);
  if (reply.size() != peer_state.main_call.tasks.size()) {
    for (const auto& [task_kind, key] : peer_state.main_call.tasks)
      record_task_failure(peer_state, key, "the batch reply has no result for this task");
    return;
  }
  for (std::size_t i = 0; i < reply.size(); ++i) {
    const auto& [task_kind, key] = peer_state.main_call.tasks[i];
    auto& [http_status, remote_instance] = reply[i];
    if (http_status >= 400 && http_status != 404 && http_status != 409) {
      record_task_failure(peer_state, key, fmt::format("status {}", http_status));
    }
    const core::RegistryEntry* entry = store.get_table().find(key);
    if (task_kind != ReplicationTask::Kind::heartbeat || entry == nullptr || !entry->is_listed())
      continue;
    const auto enqueue_key = [&, &key = key](unsigned pending_flags) {
      peer_state.outbox.add_item(key, pending_flags, store.get_current_time().steady);
    };
    if (http_status == 404) enqueue_key(kRegister);
    if (http_status != 409 || !remote_instance) continue;
    // The Java peer's copy has a newer `last_dirty_timestamp`, but the timestamps of two addresses
    // are not comparable.
    if (remote_instance->ip != entry->record->instance.get_header_fields().ip) {
      enqueue_key(kCancel | kRegister);
    } else if (!entry->has_dirty_timestamp_in_heartbeats) {
      // Clients that send a dirty timestamp are made to re-register instead, which is preferable:
      // in the Java peer's copy, overrides and edits have overwritten the client's values.
      registry.register_instance(std::move(*remote_instance), core::WriteSource::java_peer,
                                 core::Principal::from_user_and_address("a Java peer", ""));
    }
  }
}

void handle_batch_rejection(const PeerError& error, PeerState& peer_state) {
  const std::vector<Outbox::Item>& items = peer_state.main_call.items;
  // After a rejected batch of one item, the next batch is empty, which tests whether the peer
  // accepts any batch.
  peer_state.max_batch_items = items.size() / 2;
  if (items.size() > 1) return peer_state.outbox.requeue_items(items);
  record_task_failure(peer_state, items.front().key, error.reason);
}

}  // namespace eurekapeer::replication
