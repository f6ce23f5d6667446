#pragma once

#include "operator/kube/api.h"
#include "registry/client/mirror.h"

namespace eurekapeer::bridge {

// The state of a bridge's registry connection after one poll.
struct RegistryState {
  // `connection` is null if no server of the mesh is resolved.
  std::shared_ptr<client::Connection> connection;
  bool has_stock_peers = false;
  bool has_only_stock_peers = false;
  std::optional<std::string> error;  // The error of the last poll, if it returned no list.
  // True while the registry rejects list requests until clients have registered again.
  bool is_in_restart_wait = false;

  [[nodiscard]] bool has_list() const { return connection && !error; }
};

// Throws unless `result` is a success or a 404.
template <class Value>
void require_ok_or_not_found(const client::CallResult<Value>& result) {
  if (!result && !is_not_found(result)) throw std::runtime_error(result.error().message);
}

struct RegistryHandlers {
  client::Mirror::ChangeCallback on_change;
  // `on_poll` is called after the `on_change` calls of each poll.
  std::function<void(const RegistryState&)> on_poll;
};

// Polls the registry of `cluster` by deltas. `request_stop_token` cancels HTTP requests in flight;
// `stop_token` ends the poll loop.
void watch_registry(const kube::Api& api, const kube::ObjectKey& cluster,
                    const std::stop_token& request_stop_token, const RegistryHandlers& handlers,
                    const std::stop_token& stop_token);

// Returns whether a server that refused a list request with the HTTP `status` is in its restart
// wait.
bool is_restarting(int status, const std::vector<net::Url>& urls,
                   const net::HttpClient::Options& options,
                   const std::stop_token& request_stop_token);

}  // namespace eurekapeer::bridge
