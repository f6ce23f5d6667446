#include "tests/simulation/fleet.h"

#include <fmt/format.h>

namespace eurekapeer::simulation {

using node::Node;

Fleet::Fleet(std::size_t host_count, const node::NodeOptions& options, std::uint64_t seed)
    : scheduler(seed), mesh(scheduler, host_count, options) {
  for (std::size_t host = 0; host < host_count; ++host) mesh.start_host(host);
  scheduler.run_for(1s);
}

Client& Fleet::add_client(ClientOptions client_options) {
  const std::size_t client_index = clients.size();
  Client& client = clients.emplace_back(
      Client{.instance = {.app = fmt::format("APP-{}", client_index % 5),
                          .id = fmt::format("service-7d9c6b5f48-{:05}:service:8080", client_index),
                          .ip = "192.0.2.1",
                          .host_name = "host",
                          .home_page_url = std::string(200, 'u'),
                          .renewal_seconds = client_options.declared_interval_seconds,
                          .last_dirty_timestamp = 1},
             .client_options = client_options,
             .start_time = scheduler.get_current_time()});
  call_server(client, [&](Node& target_node) { target_node.register_instance(client.instance); });
  if (client_options.interval > 0s)
    scheduler.schedule_after(client_options.interval, [this, &client] { renew_lease(client); });
  return client;
}

void Fleet::add_clients(int client_count, ClientOptions client_options) {
  for (int i = 0; i < client_count; ++i) {
    add_client(client_options);
    scheduler.run_for(client_options.interval / client_count);
  }
}

void Fleet::renew_lease(Client& client) {
  if (!client.is_running) return;
  call_server(client, [&](Node& target_node) {
    const auto result =
        target_node.renew_lease(client.get_key(), client.instance.last_dirty_timestamp)
            .write_result;
    if (result != node::WriteResult::not_found) return;
    ++client.instance.last_dirty_timestamp;
    target_node.register_instance(client.instance);
  });
  scheduler.schedule_after(client.client_options.interval,
                           [this, &client] { renew_lease(client); });
}

void Fleet::call_server(const Client& client, const std::function<void(Node&)>& send_request) {
  for (std::size_t attempt_count = 0; !client.is_disconnected && attempt_count < mesh.hosts.size();
       ++attempt_count) {
    const std::size_t host = (client.client_options.host + attempt_count) % mesh.hosts.size();
    if (mesh.find_responsive_node(host) == nullptr) continue;
    send_request(get_node(host));
    return mesh.flush_calls(host);
  }
}

void Fleet::kill_clients(int client_count) {
  while (client_count > 0) {
    client_count -=
        std::exchange(clients[scheduler.generate_index(clients.size())].is_running, false) ? 1 : 0;
  }
}

void Fleet::drain_client(std::size_t host, const Client& client) {
  get_node(host).set_override(client.get_key(), protocol::Status::out_of_service, 0);
  mesh.flush_calls(host);
}

void Fleet::undrain_client(std::size_t host, const Client& client) {
  get_node(host).remove_override(client.get_key(), {}, 0);
  mesh.flush_calls(host);
}

void Fleet::edit_metadata(std::size_t host, const Client& client,
                          const protocol::Metadata& changes) {
  get_node(host).edit_metadata(client.get_key(), changes, {});
  mesh.flush_calls(host);
}

void Fleet::cancel_client(std::size_t host, Client& client) {
  client.is_running = false;
  get_node(host).cancel_instance(client.get_key());
  mesh.flush_calls(host);
}

std::string Fleet::format_statuses(const Client& client) const {
  std::vector<std::string_view> statuses;
  for (const Host& host : mesh.hosts) {
    const core::RecordPtr record = find_listed_record(*host.node, client.get_key());
    statuses.push_back(record ? to_string(record->server_fields.status) : "gone");
  }
  return fmt::to_string(fmt::join(statuses, " "));
}

std::size_t Fleet::count_dead_listed(std::size_t host) const {
  return std::ranges::count_if(clients, [&](const Client& client) {
    return !client.is_running && find_listed_record(get_node(host), client.get_key()) != nullptr;
  });
}

bool Fleet::are_lists_equal() const {
  return std::ranges::all_of(clients, [&](const Client& client) {
    const auto is_listed = [&](const Host& host) {
      return !!find_listed_record(*host.node, client.get_key());
    };
    return std::ranges::all_of(mesh.hosts, is_listed) ||
           std::ranges::none_of(mesh.hosts, is_listed);
  });
}

void Fleet::monitor_running_clients() {
  scheduler.schedule_periodic(1s, [this] {
    for (const Host& host : mesh.hosts) {
      if (host.node == nullptr || !host.node->get_status().is_serving_lists()) continue;
      missing_client_count_ += std::ranges::count_if(clients, [&](const Client& client) {
        return client.is_running && scheduler.get_current_time() - client.start_time > 1s &&
               find_listed_record(*host.node, client.get_key()) == nullptr;
      });
    }
  });
}

}  // namespace eurekapeer::simulation
