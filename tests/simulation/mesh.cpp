#include "tests/simulation/mesh.h"

namespace eurekapeer::simulation {
namespace {

using replication::PeerError;

constexpr Duration kCallTimeout = 5s;
constexpr Duration kTickInterval = 500ms;
constexpr Duration kJavaBatchDelay = 500ms;
constexpr protocol::Timestamp kEpoch = 1'800'000'000'000;

replication::Peer make_peer(std::size_t host) {
  return {.url = std::to_string(host), .is_mesh_member = host != kJavaHost};
}

}  // namespace

Mesh::Mesh(Scheduler& scheduler, std::size_t host_count, node::NodeOptions options)
    : hosts(host_count),
      java_server(scheduler),
      scheduler_(scheduler),
      options_(std::move(options)) {
  for (std::size_t host = 0; host < host_count; ++host) {
    for (std::size_t peer = 0; peer < host_count; ++peer) hosts[host].peers.insert(peer);
    scheduler_.schedule_periodic(kTickInterval, [this, host] {
      node::Node* node = find_responsive_node(host);
      if (node == nullptr) return;
      while (!node->run_tick().is_complete) {
      }
      flush_calls(host);
    });
  }
}

void Mesh::start_host(std::size_t host, const std::string& saved_state) {
  const auto read_clock = [this, host, clock_error = hosts[host].clock_error,
                           uptime = scheduler_.generate_duration(100h)] {
    const Instant now = scheduler_.get_current_time() - hosts[host].suspended_duration;
    return core::ClockTime{now + uptime, kEpoch + (now.time_since_epoch() + clock_error) / 1ms};
  };
  kill_host(host);
  const std::uint64_t server_id = scheduler_.generate_random();
  hosts[host].node = std::make_unique<node::Node>(options_, read_clock, server_id);
  hosts[host].callers = std::make_unique<node::CallerTable>(options_.core.expected_interval,
                                                            scheduler_.get_current_time());
  clock_models_.try_emplace(hosts[host].process_id, server_id, hosts[host].clock_error);
  on_start(*hosts[host].node);
  if (!saved_state.empty())
    hosts[host].node->restore_state(node::SavedState::decode_state(saved_state));
  set_peers(host, hosts[host].peers);
}

void Mesh::kill_host(std::size_t host) {
  hosts[host] = {.process_id = ++last_process_id_,
                 .clock_error = hosts[host].clock_error,
                 .peers = hosts[host].peers};
}

void Mesh::set_peers(std::size_t host, HostSet peers) {
  hosts[host].peers = std::move(peers);
  schedule_on_host(host, 0s, [this, host](node::Node& node) {
    std::set<replication::Peer> peer_set;
    for (const std::size_t peer : hosts[host].peers) peer_set.insert(make_peer(peer));
    node.set_peers(peer_set);
    std::erase_if(hosts[host].open_calls,
                  [&](const auto& call) { return !hosts[host].peers.contains(call.second); });
  });
}

void Mesh::pause_host(std::size_t host, Duration duration) {
  if (find_responsive_node(host) == nullptr) return;
  hosts[host].pause_end_time = scheduler_.get_current_time() + duration;
  clock_models_.at(hosts[host].process_id).record_pause(scheduler_.get_current_time(), duration);
  // The process reads its clock at both ends of the pause, so it measures exactly `duration`.
  hosts[host].node->get_status();
  schedule_on_host(host, duration, [](node::Node& node) { node.get_status(); });
}

void Mesh::suspend_host(std::size_t host, Duration duration) {
  if (find_responsive_node(host) == nullptr) return;
  hosts[host].suspended_duration += duration;
  suspensions_.emplace(scheduler_.get_current_time() + duration, duration);
  clock_models_.at(hosts[host].process_id).record_suspension(duration);
  hosts[host].pause_end_time = scheduler_.get_current_time() + duration;
}

bool Mesh::is_write_lost(std::string_view instance_id, int process_id, Instant write_time) const {
  std::map<int, Instant> receipt_times{{process_id, write_time}};
  for (const StateDelivery& delivery : state_deliveries_) {
    const auto iterator = receipt_times.find(delivery.sender_process_id);
    if (delivery.instance_id == instance_id && iterator != receipt_times.end() &&
        iterator->second <= delivery.send_time)
      receipt_times.try_emplace(delivery.receiver_process_id, delivery.receipt_time);
  }
  return std::ranges::none_of(
      hosts, [&](const Host& host) { return receipt_times.contains(host.process_id); });
}

Duration Mesh::get_suspended_duration(Instant start_time) const {
  Duration total_duration{};
  for (auto iterator = suspensions_.lower_bound(start_time); iterator != suspensions_.end();
       ++iterator) {
    total_duration += iterator->second;
  }
  return total_duration;
}

void Mesh::partition_hosts(const HostSet& partitioned_hosts, bool is_bidirectional) {
  HostSet all_hosts{kJavaHost};
  for (std::size_t host = 0; host < hosts.size(); ++host) all_hosts.insert(host);
  for (const std::size_t inside_host : partitioned_hosts) {
    for (const std::size_t outside_host : all_hosts) {
      if (partitioned_hosts.contains(outside_host)) continue;
      faults.blocked_routes.emplace(inside_host, outside_host);
      if (is_bidirectional) faults.blocked_routes.emplace(outside_host, inside_host);
    }
  }
}

node::Node* Mesh::find_responsive_node(std::size_t host) const {
  return scheduler_.get_current_time() < hosts[host].pause_end_time ? nullptr
                                                                    : hosts[host].node.get();
}

void Mesh::flush_calls(std::size_t host) {
  for (const replication::PeerCall& call : hosts[host].node->poll_calls()) send_call(host, call);
}

void Mesh::send_call(std::size_t source_host, const replication::PeerCall& call) {
  const std::size_t target_host = std::stoul(call.peer.url);
  hosts[source_host].open_calls.emplace(call.id, target_host);
  // A call completes once: with its reply, or else with its timeout.
  const auto complete_after =
      [this, source_host, target_host, process_id = hosts[source_host].process_id, id = call.id](
          Duration delay, replication::PeerResponse response, const MessageOrigin& origin = {}) {
        if (hosts[source_host].process_id != process_id) return;
        schedule_on_host(source_host, delay,
                         [=, this, response = std::move(response)](node::Node& node) mutable {
                           if (hosts[source_host].open_calls.erase(id) == 0) return;
                           if (const auto* list = std::get_if<protocol::Applications>(&response)) {
                             for (const protocol::Instance& instance : list->instances)
                               on_java_update(instance.id);
                           }
                           if (const auto* reply = std::get_if<replication::Message>(&response))
                             record_delivery(origin, source_host, *reply);
                           node.finish_call(id, make_peer(target_host), std::move(response));
                         });
      };
  const bool is_lost = faults.blocked_routes.contains({source_host, target_host}) ||
                       scheduler_.sample_percent(faults.loss_percent);
  if (faults.blocked_hosts.contains(source_host) ||
      (!is_lost && target_host != kJavaHost && hosts[target_host].node == nullptr)) {
    return complete_after(1ms, PeerError{PeerError::Kind::unreachable, "refused"});
  }
  // `kCallTimeout` is an idle timeout, so it does not abort a slow transfer.
  if (is_lost || faults.bytes_per_second == 0)
    complete_after(kCallTimeout, PeerError{PeerError::Kind::unresponsive, "timed out"});
  if (is_lost) return;

  const CompletionCallback on_complete = [this, complete_after](Duration delay,
                                                                replication::PeerResponse reply,
                                                                const MessageOrigin& origin) {
    if (!scheduler_.sample_percent(faults.loss_percent))
      return complete_after(delay, std::move(reply), origin);
    complete_after(kCallTimeout, PeerError{PeerError::Kind::unresponsive, "timed out"});
  };
  if (target_host == kJavaHost) return send_request_to_java_peer(call.request, on_complete);
  const std::string request_bytes = encode_message(std::get<replication::Message>(call.request));
  const MessageOrigin origin = get_origin(source_host);
  send_request_to_host(target_host, request_bytes, origin, on_complete);
  if (scheduler_.sample_percent(faults.duplication_percent)) {
    schedule_on_host(target_host, scheduler_.generate_duration(10s), [=, this](auto&) {
      send_request_to_host(target_host, request_bytes, origin, [](const auto&...) {});
    });
  }
}

void Mesh::send_request_to_host(std::size_t target_host, std::string request_bytes,
                                const MessageOrigin& origin,
                                const CompletionCallback& on_complete) {
  const Duration delay = generate_delay(request_bytes.size());
  schedule_on_host(
      target_host, delay, [=, this, bytes = std::move(request_bytes)](node::Node& node) {
        replication::Message request = replication::decode_message(bytes);
        record_delivery(origin, target_host, request);
        const std::string reply = encode_message(node.handle_message(std::move(request)));
        on_complete(generate_delay(reply.size()), replication::decode_message(reply),
                    get_origin(target_host));
      });
}

Mesh::MessageOrigin Mesh::get_origin(std::size_t host) const {
  return {hosts[host].process_id, get_clock_reading(hosts[host])};
}

void Mesh::record_delivery(const MessageOrigin& origin, std::size_t host,
                           const replication::Message& message) {
  const Instant now = scheduler_.get_current_time();
  clock_models_.at(hosts[host].process_id).record_message(origin.clock_reading, now);
  for (const core::ReplicatedState& state : message.states) {
    state_deliveries_.push_back({std::string(state.get_key().second), origin.process_id,
                                 hosts[host].process_id, origin.clock_reading.time, now});
  }
}

void Mesh::send_request_to_java_peer(const replication::PeerRequest& request,
                                     const CompletionCallback& on_complete) {
  scheduler_.schedule_after(generate_delay(), [this, request, on_complete] {
    if (std::holds_alternative<replication::Message>(request)) {
      return on_complete(generate_delay(), PeerError{PeerError::Kind::unsupported}, {});
    }
    if (std::holds_alternative<replication::JavaListRequest>(request)) {
      return on_complete(generate_delay(), java_server.get_cached_list(), {});
    }
    protocol::BatchReply reply;
    for (const auto& task : std::get<protocol::ReplicationBatch>(request))
      reply.push_back(java_server.execute_task(task));
    on_complete(generate_delay(), reply, {});
  });
}

int Mesh::call_java(const protocol::ReplicationTask& task) {
  const int status = java_server.execute_task(task).status;
  for (std::size_t host = 0; status == 200 && host < hosts.size(); ++host) forward_task(host, task);
  return status;
}

void Mesh::forward_task(std::size_t target_host, const protocol::ReplicationTask& task) {
  if (faults.blocked_routes.contains({kJavaHost, target_host}) ||
      find_responsive_node(target_host) == nullptr)
    return;
  schedule_on_host(target_host, kJavaBatchDelay, [this, target_host, task](node::Node& node) {
    on_java_update(task.instance->id);
    const bool is_unknown = node.handle_batch({task}, {}).at(0).status == 404;
    const protocol::Instance* java_instance = java_server.find_instance({task.app, task.id});
    if (task.kind == protocol::ReplicationTask::Kind::heartbeat && is_unknown &&
        java_instance != nullptr) {
      forward_task(target_host, {.kind = protocol::ReplicationTask::Kind::registration,
                                 .instance = *java_instance});
    }
  });
}

Duration Mesh::generate_delay(std::size_t size_bytes) {
  const Duration transfer_duration =
      faults.bytes_per_second == 0 ? Duration()
                                   : Duration(size_bytes * 1'000'000 / faults.bytes_per_second);
  return std::max(faults.min_delay, scheduler_.generate_duration(faults.max_delay)) +
         transfer_duration;
}

void Mesh::schedule_on_host(std::size_t host, Duration delay,
                            std::function<void(node::Node&)> event) {
  scheduler_.schedule_after(
      delay, [this, host, process_id = hosts[host].process_id, event = std::move(event)]() mutable {
        Host& target = hosts[host];
        if (target.process_id != process_id || target.node == nullptr) return;
        if (scheduler_.get_current_time() < target.pause_end_time) {
          return schedule_on_host(host, target.pause_end_time - scheduler_.get_current_time(),
                                  std::move(event));
        }
        event(*target.node);
        if (inspect_node(*target.node).replicator.has_urgent_work()) flush_calls(host);
      });
}

protocol::Applications read_list(const node::Node& node, cache::ListScope scope) {
  const cache::Snapshot snapshot = inspect_node(node).views.get_local_index().take_snapshot(scope);
  protocol::Applications list{snapshot.summary.version, snapshot.summary.hash};
  for (const auto& page : snapshot.pages) {
    for (const core::RecordPtr& record : page->records) {
      record->unpack_into(list.instances.emplace_back());
    }
  }
  return list;
}

std::vector<const core::Record*> get_listed_records(const node::Node& node) {
  const cache::PagedList& list =
      inspect_node(node).views.get_local_index().get_list(cache::ListScope::all);
  std::vector<const core::Record*> records;
  records.reserve(list.get_status_counts().get_total());
  for (const auto& page : list.share_pages()) {
    for (const core::RecordPtr& record : page->records) records.push_back(record.get());
  }
  return records;
}

core::RecordPtr find_listed_record(const node::Node& node, core::InstanceKeyView key) {
  return inspect_node(node)
      .views.get_local_index()
      .get_list(cache::ListScope::all)
      .find({key.first, false, key.second});
}

}  // namespace eurekapeer::simulation
