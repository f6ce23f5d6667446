#include "registry/node/state.h"

namespace eurekapeer::node {
namespace {

using std::chrono::milliseconds;

constexpr std::chrono::seconds kTickTimeout{15};

milliseconds to_milliseconds(core::Duration duration) {
  return std::chrono::duration_cast<milliseconds>(duration);
}

protocol::PeerStatus make_peer_status(const replication::Peer& peer,
                                      const replication::PeerState& peer_state, core::Instant now) {
  const auto compute_age = [now](std::optional<core::Instant> event_time) {
    return event_time ? std::optional(to_milliseconds(now - *event_time)) : std::nullopt;
  };
  return {.url = peer.url,
          .address = peer.address,
          .id = peer_state.header.id,
          .kind = peer_state.kind,
          .is_reachable = peer_state.is_reachable(),
          .is_serving = peer_state.kind != protocol::PeerKind::native ||
                        (peer_state.header.phase == replication::StartupPhase::serving &&
                         !peer_state.header.restart_state.is_waiting),
          .error = peer_state.error ? std::optional(peer_state.error->reason) : std::nullopt,
          .queued_count = peer_state.get_queued_count(),
          .lag = to_milliseconds(peer_state.get_lag(now)),
          .last_agreement_age = compute_age(peer_state.last_agreement_time),
          .last_request_age = compute_age(peer_state.last_request_time),
          .clock_skew = peer_state.clock_skew
                            ? std::optional(to_milliseconds(*peer_state.clock_skew))
                            : std::nullopt,
          .failed_task_count = peer_state.failed_task_count,
          .authority = peer.authority,
          .is_mesh_member = peer.is_mesh_member,
          .last_failure = peer_state.last_failure.empty() ? std::nullopt
                                                          : std::optional(peer_state.last_failure),
          .age = to_milliseconds(now - peer_state.creation_time)};
}

}  // namespace

protocol::NodeStatus Node::State::get_status() const {
  const core::LeaseTracker& leases = store.get_leases();
  const auto preservation_period = leases.get_self_preservation_period();
  protocol::NodeStatus status{
      .version = EUREKAPEER_VERSION,
      .id = replicator.get_id(),
      .is_ready = is_ready() && !is_awaiting_links(),
      .instance_count = leases.size(),
      .digest = store.get_table().get_list_digest(),
      .is_self_preservation_active = preservation_period.has_value(),
      .late_lease_count = leases.get_counts().unresponsive_count,
      .now = store.get_current_time().wall,
      .start_time = replicator.get_start_time(),
      .status_counts = views.get_local_index().get_list(cache::ListScope::all).get_status_counts(),
      .app_count = views.get_local_index().get_app_count(),
      .renewing_lease_count = leases.get_counts().total_count,
      .self_preservation_age =
          to_milliseconds(preservation_period ? preservation_period->age : core::Duration()),
      .max_preservation_duration = to_milliseconds(store.get_options().self_preservation_timeout),
      .heartbeat_count = leases.get_renewal_count(),
      .expected_heartbeat_rate = leases.get_expected_renewals_per_second()};
  if (const auto restart_state = restart_wait.get_state(get_current_time());
      restart_state.is_waiting) {
    status.restart_wait = to_milliseconds(restart_state.remaining_window);
  }
  for (const auto& [login, last_call_time] : last_replication_times)
    status.callers[login] = to_milliseconds(get_current_time() - last_call_time);
  status.durability_error = durability.get_error();
  status.links = get_link_statuses();
  status.peers.reserve(replicator.get_peer_states().size());
  for (const auto& [peer, peer_state] : replicator.get_peer_states()) {
    status.peers.push_back(make_peer_status(peer, peer_state, get_current_time()));
  }
  return status;
}

protocol::NodeStatus Node::get_status() {
  const LockedState state(*this);
  state->store.sync_clock();
  return state->get_status();
}

std::deque<HeartbeatRate> Node::get_heartbeat_rates() {
  return LockedState(*this)->health_tracker.get_heartbeat_rates();
}

std::map<core::InstanceKey, std::vector<std::string>> Node::get_id_conflicts() {
  return LockedState(*this)->id_conflicts.get_conflicts();
}

// A lease whose stage changes between two batches may be omitted or returned twice.
std::vector<LateInstance> Node::get_late_instances() {
  constexpr std::size_t kLeaseBatchSize = 2000;
  using enum core::LeaseStage;
  std::vector<LateInstance> instances;
  for (const core::LeaseStage stage :
       {late, unresponsive, grace_period, preserved, expired, force_expired}) {
    for (std::size_t lease_index = 0;; state_->mutex.yield_to_waiters()) {
      const LockedState state(*this);
      const std::vector<core::Lease*>& leases =
          state->store.get_leases().get_leases_in_stage(stage);
      for (const std::size_t end_index = std::min(lease_index + kLeaseBatchSize, leases.size());
           lease_index < end_index; ++lease_index) {
        const auto& entry = static_cast<const core::RegistryEntry&>(*leases[lease_index]);
        instances.emplace_back(entry.record,
                               state->get_current_time() - entry.get_last_heartbeat_time());
      }
      if (lease_index >= leases.size()) break;
    }
  }
  return instances;
}

std::map<std::string, protocol::StatusCounts> Node::get_app_counts() {
  const LockedState state(*this);
  return state->watched_apps.count_instances(state->views.get_local_index(),
                                             state->get_current_time());
}

std::map<protocol::EventType, std::uint64_t> Node::get_event_counts() {
  return LockedState(*this)->events.get_counts();
}

MemoryUsage Node::get_memory_usage() {
  const LockedState state(*this);
  return {state->store.get_usage().get_total_bytes(), state->response_cache.get_size_bytes()};
}

bool Node::is_ticking() const {
  return state_->clock().steady - state_->last_tick_time.load() < kTickTimeout;
}

}  // namespace eurekapeer::node
