#include "operator/bridge/export/instances.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <ranges>

#include "registry/base/text.h"
#include "registry/net/url.h"
#include "registry/protocol/view_filter.h"

namespace eurekapeer::bridge {
namespace {

using kube::EndpointHealth;
using protocol::Instance;
using protocol::NetworkScope;
using protocol::Status;

constexpr const char* kServiceKey = "eurekapeer.service";
constexpr const char* kOutOfServiceKey = "eurekapeer.out-of-service";
constexpr const char* kFingerprintKey = "eurekapeer.fingerprint";

// `kLeaseTtl` exceeds a one-hour operator outage. The long TTL delays no removal, because
// the bridge cancels instances explicitly.
constexpr std::chrono::seconds kLeaseTtl = std::chrono::minutes(70);

std::string get_metadata_value(const Instance& instance, std::string_view key) {
  const auto iterator = instance.metadata.find(key);
  return iterator == instance.metadata.end() ? "" : iterator->second;
}

// Returns the instance that the endpoint's pod registered itself, if any. A matching address is not
// sufficient, because a deleted pod's instance can remain at a reused address.
std::optional<SelfRegisteredInstance> find_self_registration(
    const ExportEndpoint& endpoint, const Service& service, const ExportOptions& options,
    const SelfRegisteredIndex& self_registered) {
  for (SelfRegisteredInstance& candidate : self_registered.find_by_ip(endpoint.host)) {
    const bool is_same_port = candidate.port.number == endpoint.port ||
                              candidate.secure_port.number == endpoint.secure_port;
    const bool is_same_pod =
        endpoint.pod && endpoint.pod->owns_instance(candidate) && !service.options.contains("app");
    if (is_same_port && (candidate.key.first == options.app || is_same_pod))
      return std::move(candidate);
  }
  return std::nullopt;
}

// Always returns a URL, because Spring Boot Admin throws on an instance with no health URL.
net::Url build_health_url(const ExportEndpoint& endpoint, const ExportOptions& options) {
  net::Url url = endpoint.get_home_url();
  if (endpoint.health_port != 0)
    url = {endpoint.health_port == endpoint.secure_port, endpoint.host, endpoint.health_port};
  if (!options.health_path.empty()) url.path = options.health_path;
  if (!options.health_path.empty() || !endpoint.pod) return url;
  for (const Pod::Probe& probe : endpoint.pod->probes) {
    const bool is_port_covered =
        probe.covered_ports.empty() || std::ranges::contains(probe.covered_ports, url.port);
    if (endpoint.health_port != 0 ? probe.port == url.port : is_port_covered)
      return {probe.has_tls, endpoint.host, probe.port, probe.path};
  }
  return url;
}

// Copies the values of `options.pod_labels` and `options.pod_annotations` into `metadata`. Key
// prefixes are stripped, since XML names cannot contain a slash.
void add_pod_metadata(const Pod& pod, const ExportOptions& options, protocol::Metadata& metadata) {
  if (options.pod_labels.empty() && options.pod_annotations.empty()) return;
  const kube::Json pod_metadata = kube::Json::parse(pod.metadata);
  for (const auto& [section, keys] :
       {std::pair("labels", &options.pod_labels), {"annotations", &options.pod_annotations}}) {
    for (const std::string& key : *keys) {
      const kube::Json& metadata_value = kube::get_field(pod_metadata, {section, key});
      if (metadata_value.is_string())
        metadata.emplace(key.substr(key.find('/') + 1), metadata_value);
    }
  }
}

// The id includes `service.ns` and a hash of `bridge_id` and `service.name`, because pods of two
// namespaces or clusters may share a name, and two Services may share a pod.
std::string make_instance_id(const kube::ObjectKey& service, const std::string& endpoint_name,
                             const std::string& bridge_id,
                             NetworkScope network = NetworkScope::inside) {
  return fmt::format("{}:{}:{}{}", endpoint_name, service.ns,
                     kube::compute_fingerprint(bridge_id + service.name).substr(0, 8),
                     network == NetworkScope::outside ? ":outside" : "");
}

protocol::Status to_instance_status(kube::EndpointHealth health, const ExportPolicy& policy) {
  switch (health) {
    case kube::EndpointHealth::ready: return protocol::Status::up;
    case kube::EndpointHealth::unready: return protocol::Status::down;
    case kube::EndpointHealth::terminating: break;
  }
  return policy.terminating_status;
}

Instance build_instance(const ExportEndpoint& endpoint, NetworkScope network,
                        const Service& service, const ExportOptions& options,
                        const ExportPolicy& policy) {
  const net::Url home_url = endpoint.get_home_url();
  const net::Url health_url = build_health_url(endpoint, options);
  Instance instance{
      .app = options.app,
      .id = make_instance_id(service.key, endpoint.name, policy.bridge_id, network),
      .ip = endpoint.host,
      .vip = options.vip,
      .secure_vip = endpoint.secure_port != 0 ? options.vip : "",
      // Spring concatenates host and port, so an IPv6 address needs brackets.
      .host_name = endpoint.host.contains(':') ? '[' + endpoint.host + ']' : endpoint.host,
      .home_page_url = home_url.to_string(),
      .status_page_url =
          options.status_path.empty() ? "" : home_url.to_string() + options.status_path.substr(1),
      .health_check_url = health_url.to_string(),
      .port = {home_url.port, !home_url.is_tls},
      .secure_port = {endpoint.secure_port, endpoint.secure_port != 0},
      .metadata = {{std::string(protocol::kBridgeKey), policy.bridge_id},
                   {kServiceKey, service.key.to_string()}},
      .renewal_seconds = static_cast<std::int32_t>(policy.renewal_interval.count()),
      .lease_seconds = static_cast<std::int32_t>(kLeaseTtl.count()),
      .server_fields = {.status = to_instance_status(endpoint.health, policy)}};
  protocol::set_instance_network(instance, network);
  if (!policy.owner.empty()) instance.metadata.emplace(protocol::kOwnerKey, policy.owner);
  if (endpoint.pod && endpoint.pod->out_of_service_reason)
    instance.metadata.emplace(kOutOfServiceKey, *endpoint.pod->out_of_service_reason);
  // `emplace` and `insert` never overwrite, so the bridge's keys take precedence over pod metadata,
  // and pod metadata over `service.metadata`.
  if (endpoint.pod) add_pod_metadata(*endpoint.pod, options, instance.metadata);
  instance.metadata.insert(service.metadata.begin(), service.metadata.end());
  // A service mesh redirects probes to its proxy, whose port is not a management port.
  if (health_url.port != home_url.port &&
      (endpoint.health_port != 0 || health_url.path.starts_with("/actuator/")))
    instance.metadata.emplace("management.port", std::to_string(health_url.port));
  if (!endpoint.zone.empty()) instance.metadata.emplace("zone", endpoint.zone);
  const std::string fingerprint =
      kube::compute_fingerprint(protocol::PackedInstance(instance).get_bytes());
  instance.metadata[kFingerprintKey] = fingerprint;
  return instance;
}

// If several pods share `frontend`, its `health` is the minimum `EndpointHealth` of those pods.
void merge_frontend(std::map<std::string, ExportEndpoint>& endpoints,
                    const ExportEndpoint& frontend) {
  ExportEndpoint& endpoint = endpoints.try_emplace(frontend.name, frontend).first->second;
  endpoint.health = std::min(endpoint.health, frontend.health);
}

// Adds the instances for callers in `NetworkScope::outside`. For a self-registered pod, the added
// instances copy the app name, VIP and status of the pod's registration.
void add_outside_instances(ServiceExport& service_export, AddressKind address_kind,
                           std::vector<ExportEndpoint> pods, const Service& service,
                           const ExportOptions& options, const ServiceInputs& service_inputs,
                           const ExportPolicy& policy) {
  const auto validation = policy.has_views
                              ? validate_address_kind(address_kind, service, service_inputs)
                              : std::unexpected("the mesh has no managed set");
  if (!validation) {
    // `spec.export.outsideAddress` applies only to Services that have an address of that kind, so
    // only an explicit `outside-address` annotation sets `warning`.
    if (service.options.contains("outside-address"))
      service_export.warning = "cannot export an outside address: " + validation.error();
    return;
  }
  std::map<std::string, std::pair<ExportOptions, std::map<std::string, ExportEndpoint>>> apps;
  for (ExportEndpoint& pod : pods) {
    ExportOptions app_options = options;
    if (pod.is_awaiting_gate) pod.health = std::max(pod.health, EndpointHealth::unready);
    if (const auto self_registration =
            find_self_registration(pod, service, options, service_inputs.self_registered)) {
      app_options.app = self_registration->key.first;
      if (!self_registration->vip.empty() && !service.options.contains("vip"))
        app_options.vip = self_registration->vip;
      if (self_registration->server_fields.status != Status::up)
        pod.health = std::max(pod.health, EndpointHealth::unready);
    }
    if (app_options.find_forbidden_name()) continue;
    auto& endpoints =
        apps.try_emplace(app_options.app, app_options, std::map<std::string, ExportEndpoint>())
            .first->second.second;
    for (const ExportEndpoint& frontend :
         build_frontends(pod, address_kind, service, options, service_inputs))
      merge_frontend(endpoints, frontend);
  }
  for (const auto& [app_options, endpoints] : apps | std::views::values) {
    for (const ExportEndpoint& endpoint : endpoints | std::views::values) {
      service_export.instances.push_back(
          build_instance(endpoint, NetworkScope::outside, service, app_options, policy));
    }
  }
}

}  // namespace

std::expected<ServiceExport, std::string> build_export(const Service& service,
                                                       const ExportOptions& options,
                                                       const ServiceInputs& service_inputs,
                                                       const ExportPolicy& policy) {
  assert(options.port || options.secure_port);
  if (const auto validation = validate_address_kind(options.address, service, service_inputs);
      !validation)
    return std::unexpected(validation.error());
  ServiceExport service_export;
  std::map<std::string, ExportEndpoint> endpoints;
  std::vector<ExportEndpoint> pods = build_pod_endpoints(service, options, service_inputs);
  for (const ExportEndpoint& pod : pods) {
    std::string& instance_id =
        service_export.endpoints
            .emplace_back(pod.host, pod.name, protocol::InstanceKey(options.app, ""))
            .instance.second;
    if (options.address == AddressKind::pod && pod.pod && !options.health_port.empty() &&
        pod.health_port == 0) {
      service_export.warning = fmt::format(
          "invalid annotation eurekapeer.io/health-port={}: the Service's pods have no such port",
          text::quote_text(options.health_port));
    }
    if (options.address == AddressKind::pod &&
        find_self_registration(pod, service, options, service_inputs.self_registered))
      continue;
    for (const ExportEndpoint& frontend :
         build_frontends(pod, options.address, service, options, service_inputs)) {
      merge_frontend(endpoints, frontend);
      instance_id = make_instance_id(service.key, frontend.name, policy.bridge_id);
    }
  }
  const AddressKind outside_address = options.outside_address.value_or(options.address);
  const NetworkScope network = outside_address == options.address && is_outside(outside_address)
                                   ? NetworkScope::any
                                   : NetworkScope::inside;
  for (const auto& [endpoint_name, endpoint] : endpoints) {
    service_export.instances.push_back(build_instance(endpoint, network, service, options, policy));
  }
  if (outside_address != options.address)
    add_outside_instances(service_export, outside_address, std::move(pods), service, options,
                          service_inputs, policy);
  return service_export;
}

std::set<std::string> compute_ready_ids(const Service& service, const ServiceInputs& service_inputs,
                                        const std::string& bridge_id) {
  std::set<std::string> ready_instance_ids;
  for (const kube::EndpointSlice& slice : service_inputs.slices) {
    for (const kube::Endpoint& endpoint : slice.endpoints) {
      if (endpoint.health != EndpointHealth::ready) continue;
      for (const AddressKind address_kind :
           {AddressKind::pod, AddressKind::cluster_ip, AddressKind::node_port,
            AddressKind::load_balancer, AddressKind::ingress, AddressKind::http_route}) {
        for (const ExportEndpoint& frontend :
             build_frontends({.name = endpoint.name, .pod = service_inputs.find_pod(endpoint.name)},
                             address_kind, service, {}, service_inputs)) {
          ready_instance_ids.insert(
              {make_instance_id(service.key, frontend.name, bridge_id),
               make_instance_id(service.key, frontend.name, bridge_id, NetworkScope::outside)});
        }
      }
    }
  }
  return ready_instance_ids;
}

std::optional<kube::ObjectKey> find_source_service(const Instance& instance,
                                                   const std::string& bridge_id) {
  if (get_metadata_value(instance, protocol::kBridgeKey) != bridge_id) return std::nullopt;
  const std::string service = get_metadata_value(instance, kServiceKey);
  const auto [ns, service_name] = text::split_once(service, '/');
  return kube::ObjectKey{std::string(ns), std::string(service_name)};
}

std::string get_fingerprint(const Instance& instance) {
  return get_metadata_value(instance, kFingerprintKey);
}

}  // namespace eurekapeer::bridge
