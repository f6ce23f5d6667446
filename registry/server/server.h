#pragma once

#include <map>
#include <optional>

#include "registry/base/periodic_task.h"
#include "registry/http/router.h"
#include "registry/net/server/http_server.h"
#include "registry/server/declared_instance.h"
#include "registry/server/link_poller.h"
#include "registry/server/memory_guard.h"
#include "registry/server/replication_driver.h"
#include "registry/server/self_registration.h"
#include "registry/server/state_file.h"
#include "registry/server/webhook.h"

namespace eurekapeer::server {

// A running registry: a node connected to sockets, system clocks and its peers.
class Server {
 public:
  // Starts serving. Throws std::runtime_error.
  explicit Server(settings::LoadedSettings loaded_settings);

  // Applies the kLive keys of `loaded_settings`. Throws settings::Error without changing anything.
  void reload_settings(settings::LoadedSettings loaded_settings);

  // Closes client connections gracefully, and replicates the remaining writes to the peers.
  void stop_serving();

 private:
  std::chrono::milliseconds run_maintenance();
  void open_listeners();
  std::uint16_t listen_on_address(const std::string& address, std::uint16_t port, bool use_tls);
  void apply_settings(const LoadedSettingsPtr& loaded_settings);
  void apply_links(const settings::LoadedSettings& loaded_settings);
  void apply_declared_instances(const settings::Settings& settings);

  const LoadedSettingsPtr initial_settings_;
  LoadedSettingsPtr current_settings_ = initial_settings_;
  protocol::Instance self_;
  node::CallerTable callers_;
  node::AuditLog audit_log_;
  base::PeriodicTask maintenance_task_;
  node::Node node_;
  http::Router router_;
  StateFile state_file_;
  std::optional<ReplicationDriver> replication_driver_;  // Must outlive `http_server_`.
  net::HttpServer http_server_;
  std::optional<MemoryGuard> memory_guard_;
  std::optional<SelfRegistration> self_registration_;
  std::map<std::string, LinkPoller> links_;
  std::map<std::string, DeclaredInstance> declared_instances_;
  std::map<std::string, Webhook> webhooks_;
};

}  // namespace eurekapeer::server
