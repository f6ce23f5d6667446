#include "operator/bridge/registry_watcher.h"

#include <algorithm>

#include "operator/bridge/registry_endpoint.h"
#include "operator/kube/sleep.h"
#include "registry/client/mirror.h"
#include "registry/client/status.h"
#include "registry/protocol/view_filter.h"

namespace eurekapeer::bridge {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr kube::Duration kMinPollInterval = 500ms;
constexpr kube::Duration kMaxPollInterval = 10s;
constexpr kube::Duration kResolveInterval = 30s;

net::HttpClient::Options make_client_options(const RegistryEndpoint& endpoint) {
  return {.address = endpoint.address,
          .tls = {.ca_certificates = endpoint.servers.ca_certificates},
          .headers = {protocol::kAnyNetworkHeader}};
}

}  // namespace

// A stock server returns 403 while starting and 503 when rate limiting. eurekapeer returns 503 in
// both cases.
bool is_restarting(int status, const std::vector<net::Url>& urls,
                   const net::HttpClient::Options& options,
                   const std::stop_token& request_stop_token) {
  if (status != 503) return status == 403;
  const auto response = client::fetch_status(urls, options, request_stop_token);
  return response && !response->is_serving_lists();
}

void watch_registry(const kube::Api& api, const kube::ObjectKey& cluster,
                    const std::stop_token& request_stop_token, const RegistryHandlers& handlers,
                    const std::stop_token& stop_token) {
  RegistryState registry_state;
  client::Mirror mirror(handlers.on_change);
  RegistryEndpoint current_endpoint;
  kube::Instant next_resolve_time;
  // The connection is dropped if resolution fails, because its address may be reassigned to another
  // workload, which must not receive the password.
  const auto drop_connection = [&](const std::string& error) {
    registry_state = {.error = error};
    current_endpoint = {};
  };
  while (!stop_token.stop_requested()) {
    try {
      if (!registry_state.has_list() || steady_clock::now() >= next_resolve_time) {
        next_resolve_time = steady_clock::now() + kResolveInterval;
        const auto endpoint = resolve_registry_endpoint(api, cluster);
        if (!endpoint) {
          drop_connection(endpoint.error());
        } else if (std::exchange(current_endpoint, *endpoint) != *endpoint) {
          // An unchanged endpoint keeps its connection, which tracks which server is reachable.
          registry_state = {std::make_shared<client::Connection>(
                                current_endpoint.servers.urls,
                                make_client_options(current_endpoint), request_stop_token),
                            current_endpoint.has_external, current_endpoint.address.empty()};
        }
      }
    } catch (const kube::ApiError& error) {
      // While the API server is unavailable, `current_endpoint` is retained.
      registry_state.error = error.what();
    } catch (const std::exception& error) {
      drop_connection(error.what());
    }
    const kube::Instant start_time = steady_clock::now();
    if (registry_state.connection) {
      const auto result = mirror.refresh(*registry_state.connection);
      registry_state.error = get_error_message(result);
      registry_state.is_in_restart_wait =
          !result && is_restarting(result.error().status, current_endpoint.servers.urls,
                                   make_client_options(current_endpoint), request_stop_token);
    }
    // A delta can be as large as the full list, so the poll interval scales with `poll_duration`
    // between `kMinPollInterval` and `kMaxPollInterval`.
    const auto poll_duration = duration_cast<kube::Duration>(steady_clock::now() - start_time);
    handlers.on_poll(registry_state);
    kube::sleep_for(registry_state.has_list()
                        ? std::clamp(20 * poll_duration, kMinPollInterval, kMaxPollInterval)
                        : 1s,
                    stop_token);
  }
}

}  // namespace eurekapeer::bridge
