#include "registry/replication/replicator.h"

#include <algorithm>
#include <ranges>

#include "registry/base/backoff.h"
#include "registry/replication/java/batches.h"

namespace eurekapeer::replication {
namespace {

using namespace std::chrono_literals;
using Kind = PeerState::Kind;

constexpr std::size_t kHeartbeatBatchSize = 250;
constexpr auto kInitialBackoff = 50ms;

// If calls take longer than `kSlowCallThreshold`, changes are sent in a separate call without
// heartbeats.
constexpr core::Duration kSlowCallThreshold = 50ms;

// The interval for rechecking the kind of a Java peer, or of this server's own address.
constexpr core::Duration kHandshakeInterval = 30s;

// A new peer that has not agreed within `kFirstAgreementTimeout` may have been partitioned for any
// duration.
constexpr core::Duration kFirstAgreementTimeout = 10s;

// A request to end self-preservation that is older than `kPreservationEndTtl` applies to an earlier
// period.
constexpr core::Duration kPreservationEndTtl = 15s;

// Heartbeats are delayed for batching by 1/60 of their renewal interval, clamped to 100-500 ms.
core::Duration compute_batch_delay(const core::RegistryEntry* entry) {
  const core::Duration interval = entry != nullptr ? entry->get_parameters().get_interval() : 0s;
  return std::clamp<core::Duration>(interval / 60, 100ms, 500ms);
}

unsigned to_java_flags(core::WriteKind write_kind) {
  switch (write_kind) {
    case core::WriteKind::heartbeat: return kHeartbeat;
    case core::WriteKind::hold:  // A Java peer receives the hold's resulting status.
    case core::WriteKind::registration: return kRegister;
    case core::WriteKind::cancel: return kCancel;
    case core::WriteKind::override: break;
  }
  return kOverride;
}

}  // namespace

Replicator::Replicator(ReplicationOptions options, std::uint64_t id, core::Store& store,
                       core::Registry& registry, core::RestartWait& restart_wait,
                       std::function<void()> on_started,
                       std::function<void(const PendingCall&)> on_acknowledged)
    : options_(options),
      id_(id),
      start_time_(store.get_current_time().wall),
      store_(store),
      registry_(registry),
      restart_wait_(restart_wait),
      exchange_(store,
                [this](core::InstanceKeyView key, unsigned pending_flags) {
                  enqueue_for_all_peers(key, pending_flags);
                }),
      startup_(store, restart_wait, options.start_timeout, std::move(on_started)),
      on_acknowledged_(std::move(on_acknowledged)) {}

void Replicator::set_peers(const std::set<Peer>& peers) {
  store_.sync_clock();
  for (auto iterator = peer_states_.begin(); iterator != peer_states_.end();) {
    if (peers.contains(iterator->first)) {
      ++iterator;
      continue;
    }
    // An alias may have to replace the removed peer.
    for (auto& [peer, candidate_state] : peer_states_) {
      if (candidate_state.kind == Kind::alias)
        candidate_state.next_handshake_time = get_current_time();
    }
    iterator = peer_states_.erase(iterator);
  }
  for (const Peer& peer : peers)
    peer_states_.try_emplace(peer, options_.queue_size, get_current_time());
  has_peer_list_ = has_urgent_work_ = true;
  startup_.advance_phase(peer_states_);
}

void Replicator::record_write(core::InstanceKeyView key, core::WriteKind write_kind,
                              core::WriteSource source) {
  const unsigned native_flags = write_kind == core::WriteKind::heartbeat ? kHeartbeatTime : kState;
  // Java peers replicate their writes to each other.
  enqueue_for_all_peers(key, source == core::WriteSource::client
                                 ? native_flags | to_java_flags(write_kind)
                                 : native_flags);
}

void Replicator::enqueue_for_all_peers(core::InstanceKeyView key, unsigned pending_flags) {
  if (peer_states_.empty()) return;
  const core::Duration batch_delay = compute_batch_delay(store_.get_table().find(key));
  for (auto& [peer, peer_state] : peer_states_) {
    const bool has_native_flags = (pending_flags & (kHeartbeatTime | kState)) != 0;
    if (!peer_state.needs_writes() || (peer_state.kind == Kind::java && pending_flags <= kState) ||
        (peer_state.kind == Kind::native && !has_native_flags)) {
      continue;
    }
    peer_state.batch_delay =
        peer_state.outbox.empty() ? batch_delay : std::min(peer_state.batch_delay, batch_delay);
    peer_state.outbox.add_item(key, pending_flags, get_current_time());
    has_urgent_work_ |=
        peer_state.main_call.id == 0 && peer_state.is_reachable() && has_updates(peer_state);
  }
}

void Replicator::request_acknowledgement(const core::InstanceKey& key) {
  const std::uint64_t revision = store_.get_ledger().get_revision();
  for (auto& [peer, peer_state] : peer_states_) {
    if (!peer_state.may_be_native() || peer_state.main_call.has_state(key, revision)) continue;
    peer_state.outbox.add_item(key, kState, get_current_time());
    has_urgent_work_ |= peer_state.is_reachable();
  }
}

bool Replicator::may_have_native_peer() const {
  return !has_peer_list_ ||
         std::ranges::any_of(peer_states_ | std::views::values, &PeerState::may_be_native);
}

bool Replicator::has_native_agreement_after(core::Instant start_time) const {
  return std::ranges::any_of(
      peer_states_ | std::views::values, [start_time](const PeerState& peer_state) {
        return peer_state.kind == Kind::native && peer_state.last_sync_time > start_time;
      });
}

void Replicator::record_java_batch() {
  store_.sync_clock();
  for (auto& [peer, peer_state] : peer_states_) {
    if (peer_state.kind == Kind::java) peer_state.last_request_time = get_current_time();
  }
}

void Replicator::end_self_preservation() {
  store_.sync_clock();
  store_.end_self_preservation();
  if (store_.get_hybrid_clock().has_timeline())
    preservation_end_timestamp_ = store_.issue_timestamp();
  for (auto& [peer, peer_state] : peer_states_) peer_state.next_probe_time = get_current_time();
  has_urgent_work_ = true;
}

std::vector<PeerCall> Replicator::poll_calls() {
  store_.sync_clock();
  has_urgent_work_ = false;
  if (has_peer_list_) startup_.advance_phase(peer_states_);
  std::vector<PeerCall> calls;
  for (auto& [peer, peer_state] : peer_states_) {
    if (get_current_time() < peer_state.next_call_time) continue;
    const auto start_call = [&, &peer = peer](PendingCall& pending_call,
                                              std::optional<PeerRequest> request) {
      if (!request) return;
      if (auto* message = std::get_if<Message>(&*request)) message->header = build_header();
      pending_call.id = ++last_call_id_;
      pending_call.start_time = store_.get_current_time();
      pending_call.admin_revision = store_.get_ledger().get_revision();
      calls.push_back({pending_call.id, peer, std::move(*request)});
    };
    start_call(peer_state.priority_call, build_priority_message(peer_state));
    if (peer_state.main_call.id == 0)
      start_call(peer_state.main_call, build_next_request(peer, peer_state));
  }
  return calls;
}

std::optional<PeerRequest> Replicator::build_next_request(const Peer& peer, PeerState& peer_state) {
  // A peer on the outside network receives only a subset of the instances, which batches support
  // and anti-entropy does not.
  if (peer.network == protocol::NetworkScope::outside) {
    peer_state.kind = Kind::java;
    peer_state.next_handshake_time = core::Instant::max();
  }
  // The handshake is an empty message, whose response identifies the kind of server.
  if (peer_state.kind == Kind::unknown ||
      (peer_state.kind != Kind::native && get_current_time() >= peer_state.next_handshake_time)) {
    return Message{};
  }
  if (!peer_state.needs_writes()) return std::nullopt;
  if (const auto bucket = startup_.get_next_bucket(peer)) {
    return peer_state.kind == Kind::java ? PeerRequest(JavaListRequest{})
                                         : Message{.copy_bucket = bucket};
  }
  if (peer_state.kind == Kind::native) return build_next_message(peer_state);
  // An empty batch checks that a Java peer is reachable and accepts the password.
  if (!has_updates(peer_state) && get_current_time() < peer_state.next_probe_time)
    return std::nullopt;
  peer_state.next_probe_time = get_current_time() + options_.repair_interval;
  return build_next_batch(store_, peer_state, peer.network);
}

std::optional<PeerRequest> Replicator::build_next_message(PeerState& peer_state) {
  const bool should_probe =
      get_current_time() >= peer_state.next_probe_time && peer_state.differing_buckets.empty();
  if (!should_probe && peer_state.differing_buckets.empty() && peer_state.unknown_keys.empty() &&
      !has_updates(peer_state)) {
    return std::nullopt;
  }
  Message request{.unknown_keys = std::exchange(peer_state.unknown_keys, {})};
  exchange_.add_updates(request, peer_state.outbox, peer_state.main_call, false);
  if (get_phase() != StartupPhase::serving) {
    peer_state.next_probe_time = get_current_time() + kInitialBackoff;
  } else if (should_probe) {
    exchange_.add_probe(request);
    peer_state.main_call.list_digest = request.list_digest;
    peer_state.next_probe_time = get_current_time() + options_.repair_interval;
  } else if (peer_state.outbox.size() < kMaxMessageItems) {
    exchange_.add_summaries(request, peer_state);
  }
  return request;
}

// Native peers merge messages in any order, so a second concurrent call is safe.
std::optional<PeerRequest> Replicator::build_priority_message(PeerState& peer_state) {
  const bool is_slow =
      peer_state.round_trip_time > kSlowCallThreshold ||
      (peer_state.main_call.id != 0 &&
       get_current_time() - peer_state.main_call.start_time.steady > kSlowCallThreshold);
  if (!is_slow || peer_state.kind != Kind::native || peer_state.priority_call.id != 0 ||
      !peer_state.outbox.has_changes()) {
    return std::nullopt;
  }
  Message request;
  exchange_.add_updates(request, peer_state.outbox, peer_state.priority_call, true);
  return request;
}

// Only main calls update the peer's reachability and error state.
void Replicator::finish_priority_call(PeerState& peer_state, PeerResponse response) {
  const PendingCall finished_call = std::exchange(peer_state.priority_call, {});
  auto* reply = std::get_if<Message>(&response);
  if (reply == nullptr || reply->header.id != peer_state.header.id) {
    // The peer has restarted, but its clock reading is valid.
    if (reply != nullptr) store_.observe_peer_clock(reply->header.id, reply->header.clock);
    return peer_state.outbox.requeue_items(finished_call.items);
  }
  on_acknowledged_(finished_call);
  process_header(reply->header);
  exchange_.handle_reply(std::move(*reply), peer_state);
  has_urgent_work_ = true;
}

bool Replicator::has_updates(const PeerState& peer_state) const {
  const Outbox& outbox = peer_state.outbox;
  return outbox.has_changes() || outbox.size() >= kHeartbeatBatchSize ||
         (!outbox.empty() &&
          get_current_time() - outbox.get_oldest_time() >= peer_state.batch_delay);
}

void Replicator::finish_call(std::uint64_t call_id, const Peer& peer, PeerResponse response) {
  store_.sync_clock();
  const auto iterator = peer_states_.find(peer);
  if (iterator == peer_states_.end()) return;
  PeerState& peer_state = iterator->second;
  if (const auto* reply = std::get_if<Message>(&response);
      reply != nullptr && store_.is_reading_stale(reply->header.clock)) {
    response = PeerError{PeerError::Kind::unresponsive,
                         "reply delayed by a pause of this server's process"};
  }
  if (call_id == peer_state.priority_call.id)
    return finish_priority_call(peer_state, std::move(response));
  if (call_id != peer_state.main_call.id) return;
  peer_state.round_trip_time = get_current_time() - peer_state.main_call.start_time.steady;
  if (!std::holds_alternative<PeerError>(response)) {
    peer_state.has_completed_call = true;
    peer_state.last_response_time = get_current_time();
    peer_state.error.reset();
    peer_state.failure_count = 0;
  }
  std::visit(
      [&](auto& response_value) { handle_response(peer, peer_state, std::move(response_value)); },
      response);
  peer_state.main_call = {};
  has_urgent_work_ = true;
  startup_.advance_phase(peer_states_);
}

void Replicator::handle_response(const Peer& peer, PeerState& peer_state, PeerError error) {
  peer_state.next_probe_time = get_current_time();
  if (error.kind == PeerError::Kind::rejected) {
    if (!peer_state.main_call.items.empty()) return handle_batch_rejection(error, peer_state);
    error.kind = PeerError::Kind::unresponsive;
  }
  peer_state.outbox.requeue_items(peer_state.main_call.items);
  peer_state.differing_buckets.clear();
  if (error.kind == PeerError::Kind::unsupported && !peer.is_mesh_member) {
    peer_state.kind = Kind::java;
    peer_state.next_handshake_time = get_current_time() + kHandshakeInterval;
    return;
  }
  peer_state.kind = Kind::unknown;
  peer_state.has_completed_call = true;
  // A server that rejects the client certificate under TLS 1.3 may reset the connection before its
  // alert is read, so a reset does not replace an authentication error.
  const bool is_repeated_auth_failure = peer_state.error &&
                                        peer_state.error->kind == PeerError::Kind::auth_failed &&
                                        error.kind == PeerError::Kind::unresponsive;
  if (!is_repeated_auth_failure) peer_state.error = std::move(error);
  const base::Backoff backoff{
      kInitialBackoff, std::chrono::ceil<std::chrono::milliseconds>(options_.repair_interval)};
  peer_state.next_call_time = get_current_time() + backoff.get_delay(++peer_state.failure_count);
}

void Replicator::handle_response(const Peer& peer, PeerState& peer_state, Message reply) {
  peer_state.header = reply.header;
  peer_state.kind = classify_peer(peer_state);
  if (peer_state.kind != Kind::native) {
    peer_state.outbox.clear();
    peer_state.next_handshake_time =
        get_current_time() +
        (peer_state.kind == Kind::self ? kHandshakeInterval : options_.repair_interval);
    return;
  }
  on_acknowledged_(peer_state.main_call);
  process_header(reply.header);
  record_clock_skew(peer_state);
  record_probe_reply(reply, reply.header);
  if (reply.digest && reply.list_digest == peer_state.main_call.list_digest) {
    peer_state.last_agreement_time = get_current_time();
    peer_state.record_sync();
  }
  const auto next_copy_bucket = reply.copy_bucket;
  exchange_.handle_reply(std::move(reply), peer_state);
  if (next_copy_bucket && startup_.get_next_bucket(peer))
    startup_.record_copy_progress(*next_copy_bucket, peer_state);
}

// Call on both the calling and the responding side, with the `reply` to any message.
void Replicator::record_probe_reply(const Message& reply, const MessageHeader& peer_header) {
  if (reply.digest && reply.bucket_digests.empty())
    restart_wait_.record_peer_agreement(peer_header.restart_state);
}

void Replicator::record_clock_skew(PeerState& peer_state) const {
  // The peer read its clock at an unknown point in the call, so a `round_trip_time` above 1 s makes
  // `clock_skew` too imprecise.
  if (peer_state.round_trip_time > 1s) return;
  peer_state.clock_skew =
      std::chrono::milliseconds(peer_state.header.wall_time - store_.get_current_time().wall) +
      peer_state.round_trip_time / 2;
}

void Replicator::handle_response(const Peer& peer, PeerState& peer_state,
                                 protocol::BatchReply reply) {
  for (protocol::TaskResult& result : reply) {
    if (result.instance) apply_origin_network(*result.instance, peer.network);
  }
  peer_state.record_sync();
  handle_batch_reply(std::move(reply), peer_state, store_, registry_);
}

void Replicator::handle_response(const Peer& peer, PeerState& peer_state,
                                 protocol::Applications list) {
  import_list_chunk(peer_state.main_call.id, peer, list.instances);
  startup_.record_java_copy(list.instances.empty(), peer_state);
}

void Replicator::import_list_chunk(std::uint64_t call_id, const Peer& peer,
                                   std::span<protocol::Instance> instances) {
  const auto iterator = peer_states_.find(peer);
  if (iterator == peer_states_.end() || iterator->second.main_call.id != call_id) return;
  for (protocol::Instance& instance : instances) {
    // An existing local entry is newer than the Java peer's cached list.
    if (store_.get_table().find({instance.app, instance.id}) != nullptr) continue;
    apply_origin_network(instance, peer.network);
    registry_.register_instance(std::move(instance), core::WriteSource::java_list,
                                core::Principal::from_user_and_address("a Java peer", ""));
  }
}

Kind Replicator::classify_peer(const PeerState& peer_state) const {
  if (peer_state.header.id == id_) return Kind::self;
  const bool is_duplicate = std::ranges::any_of(peer_states_, [&](const auto& peer_entry) {
    const PeerState& candidate_state = peer_entry.second;
    return &candidate_state != &peer_state && candidate_state.kind == Kind::native &&
           candidate_state.header.id == peer_state.header.id;
  });
  return is_duplicate && peer_state.main_call.items.empty() ? Kind::alias : Kind::native;
}

Message Replicator::handle_message(Message request) {
  store_.sync_clock();
  Message reply;
  if (request.header.id != id_ && !store_.is_reading_stale(request.header.clock)) {
    process_header(request.header);
    for (auto& [peer, peer_state] : peer_states_) {
      if (peer_state.header.id == request.header.id)
        peer_state.last_request_time = get_current_time();
    }
    const MessageHeader caller_header = request.header;
    reply = exchange_.handle_request(std::move(request), get_phase() == StartupPhase::serving);
    record_probe_reply(reply, caller_header);
  }
  reply.header = build_header();
  return reply;
}

MessageHeader Replicator::build_header() const {
  return {.id = id_,
          .start_time = start_time_,
          .clock = store_.get_hybrid_clock().get_reading(get_current_time()),
          .phase = get_phase(),
          .instance_count = store_.get_leases().size(),
          .restart_state = restart_wait_.get_state(get_current_time()),
          .preservation_end_timestamp = preservation_end_timestamp_,
          .wall_time = store_.get_current_time().wall,
          .listing_start_time =
              store_.get_hybrid_clock().to_timestamp(store_.get_listing_start_time())};
}

void Replicator::process_header(const MessageHeader& header) {
  store_.observe_peer_clock(header.id, header.clock);
  restart_wait_.merge_peer_state(header.restart_state);
  if (header.preservation_end_timestamp <= preservation_end_timestamp_) return;
  preservation_end_timestamp_ = header.preservation_end_timestamp;
  if (core::Duration(store_.get_hybrid_clock().to_timestamp(get_current_time()) -
                     preservation_end_timestamp_) < kPreservationEndTtl) {
    store_.end_self_preservation();
  }
}

std::optional<core::Instant> Replicator::get_leader_response_time() const {
  const PeerState* leader = nullptr;
  std::pair leader_rank(start_time_, id_);
  for (const auto& [peer, peer_state] : peer_states_) {
    const std::pair peer_rank(peer_state.header.start_time, peer_state.header.id);
    if (peer_state.kind != Kind::native || peer_rank >= leader_rank) continue;
    leader = &peer_state;
    leader_rank = peer_rank;
  }
  return leader != nullptr ? std::optional(leader->last_response_time) : std::nullopt;
}

core::Instant Replicator::get_agreement_time() const {
  core::Instant agreement_time = get_current_time();
  for (const PeerState& peer_state : peer_states_ | std::views::values) {
    const bool is_awaiting_first_sync =
        !peer_state.last_sync_time &&
        get_current_time() - peer_state.creation_time < kFirstAgreementTimeout;
    if (!peer_state.needs_writes() || is_awaiting_first_sync) continue;
    agreement_time = std::min(agreement_time,
                              peer_state.last_sync_time.value_or(store_.get_listing_start_time()));
  }
  return agreement_time;
}

bool Replicator::is_drained() const {
  return std::ranges::all_of(peer_states_, [](const auto& peer_entry) {
    const PeerState& peer_state = peer_entry.second;
    return peer_state.error || peer_state.get_queued_count() == 0;
  });
}

bool Replicator::are_all_peers_reachable() const {
  return std::ranges::all_of(
      peer_states_, [](const auto& peer_entry) { return peer_entry.second.is_reachable(); });
}

}  // namespace eurekapeer::replication
