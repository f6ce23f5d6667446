#pragma once

#include <deque>
#include <string>

#include "tests/simulation/mesh.h"

namespace eurekapeer::simulation {

// How a client renews its lease. The defaults are Spring's.
struct ClientOptions {
  int declared_interval_seconds = 30;  // The value is 0 if the client declares no interval.
  Duration interval = 30s;             // `interval` is 0 if the client never renews.
  std::size_t host = 0;                // The server that the client tries first.
};

struct Client {
  protocol::Instance instance;
  ClientOptions client_options;
  bool is_running = true;
  bool is_disconnected = false;  // The client runs, but its calls reach no server.
  Instant start_time;

  [[nodiscard]] core::InstanceKeyView get_key() const { return {instance.app, instance.id}; }
};

// A mesh with default settings and clients with real timings, for single-scenario tests.
class Fleet {
 public:
  explicit Fleet(std::size_t host_count, const node::NodeOptions& options = {},
                 std::uint64_t seed = 1);

  // Registers a client, and schedules its heartbeats.
  Client& add_client(ClientOptions client_options = {});

  // Starts `client_count` clients over one `client_options.interval`, so that their heartbeats are
  // spread evenly.
  void add_clients(int client_count, ClientOptions client_options = {});

  // Stops `client_count` random running clients without cancelling their leases.
  void kill_clients(int client_count);

  // The next four methods send an admin's or a client's request to the server on `host`.
  void drain_client(std::size_t host, const Client& client);
  void undrain_client(std::size_t host, const Client& client);
  void edit_metadata(std::size_t host, const Client& client, const protocol::Metadata& changes);
  void cancel_client(std::size_t host, Client& client);

  [[nodiscard]] node::Node& get_node(std::size_t host) const { return *mesh.hosts[host].node; }

  // Returns the client's status in each server's list, or "gone", joined by spaces.
  [[nodiscard]] std::string format_statuses(const Client& client) const;

  [[nodiscard]] std::size_t count_dead_listed(std::size_t host = 0) const;
  [[nodiscard]] bool are_lists_equal() const;

  // From now on, counts each second the running clients that are missing from a serving host's
  // list.
  void monitor_running_clients();
  [[nodiscard]] std::size_t get_missing_client_count() const { return missing_client_count_; }

  Scheduler scheduler;
  Mesh mesh;
  std::deque<Client> clients;

 private:
  void renew_lease(Client& client);
  void call_server(const Client& client, const std::function<void(node::Node&)>& send_request);

  std::size_t missing_client_count_ = 0;
};

}  // namespace eurekapeer::simulation
