#include "operator/bridge/export/endpoints.h"

#include <cassert>
#include <map>

namespace eurekapeer::bridge {

using kube::EndpointHealth;

std::vector<ExportEndpoint> build_pod_endpoints(const Service& service,
                                                const ExportOptions& options,
                                                const ServiceInputs& service_inputs) {
  std::map<std::string, ExportEndpoint> endpoints_by_name;
  const auto add_port = [&](const std::optional<Service::Port>& port,
                            std::uint16_t ExportEndpoint::* port_member) {
    if (!port) return;
    for (const kube::Endpoint& endpoint :
         kube::merge_endpoints(service_inputs.slices, port->name, service.primary_ip_family)) {
      const ExportEndpoint pod_endpoint{endpoint.name,   endpoint.address, 0, 0,
                                        endpoint.health, endpoint.zone};
      endpoints_by_name.try_emplace(endpoint.name, pod_endpoint).first->second.*port_member =
          endpoint.port;
    }
  };
  add_port(options.port, &ExportEndpoint::port);
  add_port(options.secure_port, &ExportEndpoint::secure_port);
  std::vector<ExportEndpoint> pod_endpoints;
  for (auto& [endpoint_name, pod_endpoint] : endpoints_by_name) {
    const std::optional<Pod>& pod = pod_endpoint.pod = service_inputs.find_pod(endpoint_name);
    // A pod with the `kReadinessGateType` gate is unready until it is listed as UP, so its endpoint
    // counts as ready if only that gate is closed.
    if (pod_endpoint.health == EndpointHealth::unready && pod && pod->has_gate &&
        pod->are_other_gates_open && pod->is_healthy(service_inputs.now)) {
      pod_endpoint.health = EndpointHealth::ready;
      pod_endpoint.is_awaiting_gate = true;
    }
    if (pod && pod->out_of_service_reason) pod_endpoint.health = EndpointHealth::terminating;
    if (!options.health_port.empty())
      pod_endpoint.health_port = pod ? pod->resolve_port(options.health_port)
                                     : PodIdentity().resolve_port(options.health_port);
    pod_endpoints.push_back(std::move(pod_endpoint));
  }
  return pod_endpoints;
}

std::vector<ExportEndpoint> build_frontends(const ExportEndpoint& endpoint,
                                            AddressKind address_kind, const Service& service,
                                            const ExportOptions& options,
                                            const ServiceInputs& service_inputs) {
  const auto make_frontend = [&](const std::string& host,
                                 std::uint16_t Service::Port::* port_member) {
    const auto get_port_number = [&](const std::optional<Service::Port>& port) {
      return port ? *port.*port_member : std::uint16_t{};
    };
    const std::string& health_port = options.health_port;
    return ExportEndpoint{
        host,
        host,
        get_port_number(options.port),
        get_port_number(options.secure_port),
        endpoint.health,
        "",
        get_port_number(health_port.empty() ? std::nullopt : find_port(service, health_port))};
  };
  std::vector<ExportEndpoint> frontends;
  switch (address_kind) {
    case AddressKind::pod: return {endpoint};
    case AddressKind::cluster_ip:
      return {make_frontend(service.cluster_ip, &Service::Port::number)};
    case AddressKind::node_port:
      // Only the node at the pod's `host_ip` is listed: it accepts traffic under any
      // `externalTrafficPolicy`, and reading `host_ip` needs no additional RBAC permission.
      if (endpoint.pod && !endpoint.pod->host_ip.empty()) {
        frontends.emplace_back(make_frontend(endpoint.pod->host_ip, &Service::Port::node_port))
            .zone = endpoint.zone;
      }
      break;
    case AddressKind::load_balancer:
      for (const auto& host : service.load_balancers)
        frontends.push_back(make_frontend(host, &Service::Port::number));
      break;
    case AddressKind::ingress:
    case AddressKind::http_route:
      for (const Route& route : service_inputs.get_routes(address_kind)) {
        ExportEndpoint& frontend =
            frontends.emplace_back(ExportEndpoint{route.host, route.host, 0, 0, endpoint.health});
        route.has_tls ? frontend.secure_port = 443 : frontend.port = 80;
      }
  }
  return frontends;
}

std::expected<void, std::string> validate_address_kind(AddressKind address_kind,
                                                       const Service& service,
                                                       const ServiceInputs& service_inputs) {
  assert(!service.ports.empty());
  const auto check_condition = [](bool is_satisfied,
                                  const char* message) -> std::expected<void, std::string> {
    if (is_satisfied) return {};
    return std::unexpected(message);
  };
  switch (address_kind) {
    case AddressKind::pod: break;
    case AddressKind::cluster_ip:
      return check_condition(!service.cluster_ip.empty() && service.cluster_ip != "None",
                             "the Service has no cluster IP");
    case AddressKind::node_port:
      return check_condition(service.ports.front().node_port != 0, "the Service has no node port");
    case AddressKind::load_balancer:
      return check_condition(!service.load_balancers.empty(),
                             "the Service has no load balancer address yet");
    case AddressKind::ingress:
      return check_condition(!service_inputs.get_routes(address_kind).empty(),
                             "no Ingress routes a host's root path to the Service");
    case AddressKind::http_route:
      return check_condition(
          !service_inputs.get_routes(address_kind).empty(),
          "no HTTPRoute routes a host's root path to the Service from a parentRef with port 80 or "
          "443, or with a sectionName that starts with http");
  }
  return {};
}

}  // namespace eurekapeer::bridge
