#pragma once

#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "operator/bridge/export/options.h"
#include "operator/bridge/pod.h"
#include "operator/kube/endpoints.h"
#include "registry/net/url.h"

namespace eurekapeer::bridge {

// The cluster state from which a Service's instances are computed.
struct ServiceInputs {
  std::vector<kube::EndpointSlice> slices;
  // Returns the routes that target the Service.
  std::function<std::vector<Route>(AddressKind address_kind)> get_routes;
  std::function<std::optional<Pod>(const std::string& pod_name)> find_pod;
  const SelfRegisteredIndex& self_registered;
  kube::WallTime now;
};

// A host and ports to which callers can connect. A port of 0 means unset.
struct ExportEndpoint {
  std::string name;
  std::string host;
  std::uint16_t port = 0;
  std::uint16_t secure_port = 0;
  kube::EndpointHealth health = kube::EndpointHealth::ready;
  std::string zone;
  std::uint16_t health_port = 0;  // The port in the `health-port` annotation, or 0.
  std::optional<Pod> pod;         // `pod` is set if the endpoint is a pod.
  // True if only the bridge's readiness gate keeps `pod` unready. The endpoint is listed as UP,
  // although the Service routes no traffic to it yet.
  bool is_awaiting_gate = false;

  [[nodiscard]] net::Url get_home_url() const {
    return {port == 0, host, port != 0 ? port : secure_port};
  }
};

// Returns one entry for each endpoint in the Service's EndpointSlices.
std::vector<ExportEndpoint> build_pod_endpoints(const Service& service,
                                                const ExportOptions& options,
                                                const ServiceInputs& service_inputs);

// Returns the addresses of kind `address_kind` that route to `endpoint`. Several endpoints may
// share a frontend.
std::vector<ExportEndpoint> build_frontends(const ExportEndpoint& endpoint,
                                            AddressKind address_kind, const Service& service,
                                            const ExportOptions& options,
                                            const ServiceInputs& service_inputs);

// Fails if `service` has no address of kind `address_kind`. Requires that `service` has a port.
std::expected<void, std::string> validate_address_kind(AddressKind address_kind,
                                                       const Service& service,
                                                       const ServiceInputs& service_inputs);

}  // namespace eurekapeer::bridge
