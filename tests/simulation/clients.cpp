#include "tests/simulation/clients.h"

#include <fmt/format.h>

namespace eurekapeer::simulation {

using node::Node;
using protocol::Status;
using Kind = protocol::ReplicationTask::Kind;

SimulatedService::SimulatedService(Scheduler& scheduler, Mesh& mesh, int service_index)
    : instance{.app = fmt::format("APP-{}", service_index % 3),
               .id = fmt::format("id-{}", service_index),
               .host_name = "host",
               .renewal_seconds = kRenewalInterval / 1s,
               .lease_seconds = kLeaseDuration / 1s},
      registration_history(scheduler, mesh),
      override_history(scheduler, mesh),
      hold_history(scheduler, mesh),
      scheduler_(scheduler),
      mesh_(mesh) {
  for (const char* key : kEditedKeys) edit_histories.try_emplace(key, scheduler, mesh);
}

void SimulatedService::perform_random_action() {
  // Peers' clocks are synchronised only to within a message delay, so they cannot order two
  // concurrent writes that are closer in time than `faults.max_delay`.
  if (scheduler_.get_current_time() - last_action_time < 3 * mesh_.faults.max_delay + 500ms) return;
  last_action_time = scheduler_.get_current_time();
  if (!is_running) return start_service();
  switch (scheduler_.generate_index(uses_java ? 5 : 10)) {
    case 0: is_running = false; break;
    case 1:
    case 2: return send_cancel();
    case 3:
    case 4:
      instance.server_fields.status = scheduler_.sample_percent(60) ? Status::up : Status::down;
      return send_registration();
    case 5:
    case 6: return edit_metadata();
    default: return set_or_remove_override();
  }
}

void SimulatedService::start_service() {
  // A pod restarts with the same id, but another address and clock. The stock server would ignore
  // the registration if that clock is behind.
  if (instance.ip.empty() || (!uses_java && scheduler_.sample_percent(50))) {
    instance.ip = fmt::format("address-{}", scheduler_.generate_random());
    clock_error_ = scheduler_.generate_duration(1h);
  }
  is_running = true;
  send_registration();
}

void SimulatedService::send_heartbeat() {
  if (!is_running) return;
  if (uses_java) {
    has_unsent_change_ = call_java(Kind::heartbeat) == 404;
  } else {
    call_server([this](Node& node, const Host& host) {
      const auto result = node.renew_lease(get_key(), instance.last_dirty_timestamp).write_result;
      has_unsent_change_ |= result == node::WriteResult::not_found;
      last_heartbeat_time = scheduler_.get_current_time();
      last_server_process_id = host.process_id;
    });
  }
  if (has_unsent_change_) send_registration();
}

void SimulatedService::send_registration() {
  last_action_time = scheduler_.get_current_time();
  instance.last_dirty_timestamp =
      1 + (scheduler_.get_current_time().time_since_epoch() + clock_error_) / 1ms;
  if (uses_java) {
    call_java(Kind::registration);
    return;
  }
  has_unsent_change_ = !call_server([this](Node& node, const Host& host) {
    node.get_status();  // Updates the node's cached time.
    const auto& node_state = inspect_node(node);
    const core::RegistryEntry* entry = node_state.store.get_table().find(get_key());
    if (entry != nullptr && !entry->is_listed() &&
        node_state.get_current_time() - entry->record->change_time > kAdminStateRetention) {
      end_admin_state(host);
    }
    node.register_instance(instance);
    registration_history.record_write(
        host, describe_registration(protocol::PackedInstance(instance)), instance.ip);
    last_heartbeat_time = scheduler_.get_current_time();
    last_server_process_id = host.process_id;
  });
}

void SimulatedService::send_cancel() {
  is_running = false;
  if (uses_java) {
    call_java(Kind::cancel);
    return;
  }
  call_server([this](Node& node, const Host& host) {
    node.cancel_instance(get_key());
    registration_history.record_write(host, "");
    end_admin_state(host);
  });
}

void SimulatedService::end_admin_state(const Host& host) {
  override_history.record_write(host, "");
  hold_history.record_write(host, "");
  for (auto& [key, history] : edit_histories) history.record_write(host, "");
}

void SimulatedService::set_or_remove_override() {
  call_server([this](Node& node, const Host& host) {
    const std::string reason =
        scheduler_.sample_percent(50) ? std::to_string(scheduler_.generate_random()) : "";
    const auto result = reason.empty() ? node.remove_override(get_key(), {}, 0)
                                       : node.set_override(get_key(), Status::out_of_service, 0,
                                                           {.reason = reason});
    if (result == node::WriteResult::ok) override_history.record_write(host, reason);
  });
}

void SimulatedService::set_or_release_hold(RandomStream& random) {
  const std::size_t host = random.generate_index(mesh_.hosts.size());
  const Duration ttl = random.sample_percent(30) ? 0s : 1s + random.generate_duration(40s);
  Node* node = mesh_.find_responsive_node(host);
  if (node == nullptr || node->set_hold(get_key(), instance.ip, ttl) != node::WriteResult::ok)
    return;
  ++request_count;
  hold_history.record_write(mesh_.hosts[host], describe_hold(ttl, instance.ip));
  mesh_.flush_calls(host);
}

void SimulatedService::edit_metadata() {
  call_server([this](Node& node, const Host& host) {
    const std::string metadata_key = kEditedKeys.at(scheduler_.generate_index(kEditedKeys.size()));
    const std::string metadata_value = std::to_string(scheduler_.generate_random());
    if (node.edit_metadata(get_key(), {{metadata_key, metadata_value}}, {}) ==
        node::WriteResult::ok) {
      edit_histories.at(metadata_key).record_write(host, metadata_value);
    }
  });
}

bool SimulatedService::call_server(const std::function<void(Node&, const Host&)>& send_request) {
  const std::size_t host_count = mesh_.hosts.size();
  if (scheduler_.sample_percent(server_switch_percent))
    host_ = scheduler_.generate_index(host_count);
  for (std::size_t attempt_count = 0; attempt_count < host_count;
       ++attempt_count, host_ = (host_ + 1) % host_count) {
    if (node::Node* node = mesh_.find_responsive_node(host_)) {
      ++request_count;
      send_request(*node, mesh_.hosts[host_]);
      mesh_.flush_calls(host_);
      return true;
    }
  }
  return false;
}

int SimulatedService::call_java(Kind task_kind) {
  if (task_kind != Kind::cancel) last_heartbeat_time = scheduler_.get_current_time();
  return mesh_.call_java(
      {task_kind, instance.app, instance.id, instance.last_dirty_timestamp, {}, {}, instance});
}

std::string describe_registration(const protocol::PackedInstance& instance) {
  const auto header_fields = instance.get_header_fields();
  return fmt::format("{} {} {}", header_fields.ip, header_fields.last_dirty_timestamp,
                     to_string(header_fields.status));
}

std::string describe_hold(Duration ttl, std::string_view address) {
  return ttl == 0s ? "" : fmt::format("{} for {} us", address, ttl.count());
}

}  // namespace eurekapeer::simulation
