#include <malloc.h>

#include <cstdint>
#include <stop_token>
#include <string>

#include "operator/bridge/controller.h"
#include "operator/command_line.h"
#include "operator/kube/election.h"
#include "operator/kube/metrics.h"
#include "operator/kube/sleep.h"
#include "operator/peers/controller.h"
#include "registry/base/crypto.h"
#include "registry/base/log.h"
#include "registry/base/process.h"
#include "registry/net/dns.h"
#include "registry/net/server/http_server.h"

namespace eurekapeer {
namespace {

// There is one Lease per namespace, so that even the operators of two releases exclude each other.
kube::Json build_lease_template(const kube::Api& api, const OperatorOptions& options) {
  kube::Json lease =
      kube::make_object(kube::kLease, {options.scope.ns, std::string(kube::kFieldManager)});
  if (options.service_account.empty()) return lease;
  const auto account =
      api.get_object(kube::kServiceAccount, {options.scope.ns, options.service_account});
  if (!account) return lease;
  lease["metadata"]["ownerReferences"].push_back(
      kube::make_owner_reference(kube::kServiceAccount, options.service_account,
                                 kube::get_string(*account, {"metadata", "uid"})));
  return lease;
}

net::Response handle_request(const net::Request& request, bool is_ready) {
  if (request.path == "/metrics") {
    return {200, "text/plain; version=0.0.4", kube::metrics::render_metrics()};
  }
  if (request.path == "/healthz") return net::Response::make_text(200, "ok");
  if (request.path != "/readyz")
    return net::Response::make_text(404, "unknown path; use /healthz, /readyz or /metrics");
  return net::Response::make_text(
      is_ready ? 200 : 503,
      is_ready ? "ok" : "not ready: the Lease has not been read from the API server yet");
}

void run_controllers(const kube::Api& api, const OperatorOptions& options,
                     const std::stop_token& stop_token) {
  const peers::PeerController peer_controller(api, options.scope, options.installation);
  const bridge::BridgeController bridge_controller(api, options.scope, stop_token);
  while (!stop_token.stop_requested()) kube::sleep_for(std::chrono::hours(1), stop_token);
}

// Performs the same host name lookup as Spring does in its pod.
bool has_only_ipv6() {
  const auto host_addresses =
      net::resolve_host(net::get_local_host_name()).value_or(std::vector<std::string>());
  return !host_addresses.empty() &&
         std::ranges::all_of(host_addresses,
                             [](const std::string& address) { return address.contains(':'); });
}

void run_operator(OperatorOptions options) {
  const kube::RestConfig config =
      options.kubeconfig.empty()
          ? kube::RestConfig::from_service_account(base::get_environment())
          : kube::RestConfig::from_kubeconfig(options.kubeconfig, options.context);
  if (options.scope.ns.empty()) options.scope.ns = config.ns;
  base::log_info("eureka-operator {} serves namespace {} of {}", EUREKAPEER_VERSION,
                 options.scope.ns, config.server.to_string());

  options.installation.is_ipv6_only =
      options.ip_family.empty() ? has_only_ipv6() : options.ip_family == "IPv6";
  const kube::Api api(config);
  kube::Election election(api, build_lease_template(api, options),
                          net::get_local_host_name() + '_' + base::generate_token(4),
                          std::chrono::seconds(options.lease_seconds));
  net::HttpServer http_server(
      [&](const auto& request) { return handle_request(request, election.has_read_lease()); });
  http_server.start_listening(options.address, options.port);
  const std::jthread election_thread([&](const std::stop_token& stop_token) {
    election.run_election(
        [&](const std::stop_token& term_stop_token) {
          run_controllers(api.with_stop_token(term_stop_token), options, term_stop_token);
        },
        stop_token);
  });
  base::wait_for_stop_signal();
  base::log_info("Stopping");
}

}  // namespace
}  // namespace eurekapeer

int main(int argc, char** argv) try {
  // Each watch has a thread, and one malloc arena per thread would retain much more memory.
  mallopt(M_ARENA_MAX, 1);
  // With a fixed `M_MMAP_THRESHOLD`, freed allocations of 256 KiB or more are unmapped.
  mallopt(M_MMAP_THRESHOLD, 1 << 18);
  eurekapeer::base::initialize_process();
  auto options = eurekapeer::parse_command_line(argc, argv);
  if (!options) return options.error();
  eurekapeer::run_operator(std::move(*options));
} catch (const std::exception& error) {
  eurekapeer::base::log_error("{}", error.what());
  return 1;
}
