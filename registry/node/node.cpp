#include <xxhash.h>

#include "registry/node/state.h"

namespace eurekapeer::node {
namespace {

std::optional<Event::Type> to_event_type(core::Store::ChangeKind change_kind) {
  using enum core::Store::ChangeKind;
  switch (change_kind) {
    case registered: return Event::Type::registered;
    case changed: return Event::Type::changed;
    case cancelled: return Event::Type::cancelled;
    case evicted: return Event::Type::evicted;
    case none: break;
  }
  return std::nullopt;
}

// The digest of these hashes is persisted, so the algorithm must not change.
std::uint64_t hash_key(core::InstanceKeyView key) {
  const auto& [app, id] = key;
  return XXH3_64bits_withSeed(id.data(), id.size(), XXH3_64bits(app.data(), app.size()));
}

}  // namespace

Node::State::State(const NodeOptions& options, core::Clock source_clock, std::uint64_t seed)
    : clock(std::move(source_clock)),
      last_tick_time(clock().steady),
      should_issue_cursors(options.cache.stale_period == core::Duration::zero()),
      events(options.max_event_count),
      health_tracker(events, options.peer_lost_timeout),
      watched_apps(options.max_watched_apps),
      views(options.cache, options.core.delta_retention, seed),
      response_cache(options.cache),
      store(options.core, clock, seed, std::bind_front(&State::publish_change, this)),
      restart_wait(store.get_options()),
      registry(
          store, restart_wait,
          [this](core::InstanceKeyView key, core::WriteKind write_kind, core::WriteSource source) {
            replicator.record_write(key, write_kind, source);
          }),
      replicator(
          options.replication, seed, store, registry, restart_wait, [this] { apply_saved_state(); },
          [this](const replication::PendingCall& call) {
            durability.record_acknowledgement(call, get_current_time());
          }) {}

// The store calls this method for every change to an instance, whether a client, a peer or a tick
// caused it.
void Node::State::publish_change(const core::Store::RecordUpdate& publication) {
  const core::RecordPtr& record = publication.record;
  const core::Store::ChangeKind change_kind = publication.change;
  if (record->is_deleted() == (publication.previous_record != nullptr))
    listed_keys_digest ^= hash_key(record->instance.get_key());
  views.get_catalog().put_local_record(record, get_current_time(), publication.previous_record);
  if (const auto event_type = to_event_type(change_kind))
    events.add_event(*event_type, store.get_current_time(), publication);
  if (publication.previous_record != nullptr)
    id_conflicts.record_change(*publication.previous_record, *record, get_current_time());
  watched_apps.record_change(record->instance.get_key().first, record->change_time);
  // The start-up copy has no change kind, so a null `previous_record` identifies a new instance.
  if (record->is_deleted() || publication.previous_record != nullptr) return;
  const auto header_fields = record->instance.get_header_fields();
  // A bridge re-registers its instances immediately, regardless of their renewal interval.
  if (!header_fields.is_bridged)
    restart_wait.record_heartbeat_interval(std::chrono::seconds(header_fields.renewal_seconds),
                                           get_current_time());
}

Node::Node(const NodeOptions& options, core::Clock clock, std::uint64_t seed, AuditLog* audit_log)
    : state_(std::make_unique<State>(options, std::move(clock), seed)) {
  state_->audit_log = audit_log;
}

Node::~Node() = default;

Node::TickResult Node::run_tick() {
  cache::DeferredFreeList deferred_frees;
  const LockedState state(*this);
  const bool are_leases_processed =
      state->store.run_tick(state->replicator.are_all_peers_reachable());
  const bool are_holds_processed = state->registry.release_expired_holds();
  state->tails.evict_idle_entries(state->get_current_time(), deferred_frees);
  state->response_cache.evict_idle_entries(state->get_current_time(), deferred_frees);
  state->id_conflicts.purge_expired_moves(state->get_current_time());
  state->last_tick_time = state->clock().steady;
  if (state->get_current_time() - state->replicator.get_agreement_time() >
      state->store.get_options().delta_retention / 2) {
    state->last_divergence_time = state->get_current_time();
  }
  state->check_durability();
  state->restart_wait.record_key_digest(state->listed_keys_digest);
  TickResult result{
      state->views.prune_views(state->get_current_time(), deferred_frees) && are_leases_processed &&
          are_holds_processed,
      state->health_tracker.observe_status(state->get_status(), state->store.get_current_time())};
  if (auto warning = state->durability.pop_warning()) {
    LogLine& line = result.log_lines.emplace_back();
    line.is_warning = true;
    line.text = std::move(*warning);
  }
  return result;
}

void Node::set_peers(const std::set<replication::Peer>& peers) {
  LockedState(*this)->replicator.set_peers(peers);
}

std::vector<replication::PeerCall> Node::poll_calls() {
  return LockedState(*this)->replicator.poll_calls();
}

base::Notifier& Node::get_call_notifier() {
  return state_->call_notifier;
}

void Node::finish_call(std::uint64_t call_id, const replication::Peer& peer,
                       replication::PeerResponse response) {
  // A Java peer's list is unbounded, so it is imported in chunks of `kMaxBatchItems` instances.
  if (auto* list = std::get_if<protocol::Applications>(&response)) {
    std::vector instances = std::move(list->instances);
    std::span remaining_instances(instances);
    for (constexpr auto kChunkSize = replication::kMaxBatchItems;
         remaining_instances.size() > kChunkSize;
         remaining_instances = remaining_instances.subspan(kChunkSize)) {
      LockedState(*this)->replicator.import_list_chunk(call_id, peer,
                                                       remaining_instances.first(kChunkSize));
      state_->mutex.yield_to_waiters();
    }
    list->instances.assign(std::move_iterator(remaining_instances.begin()),
                           std::move_iterator(remaining_instances.end()));
  }
  const LockedState state(*this);
  if (const auto* reply = std::get_if<replication::Message>(&response)) {
    for (const auto& [app, age] : reply->empty_apps)
      state->watched_apps.record_change(app, state->get_current_time() - age);
  }
  state->replicator.finish_call(call_id, peer, std::move(response));
}

bool Node::is_drained() {
  return LockedState(*this)->replicator.is_drained();
}

}  // namespace eurekapeer::node
