#include "operator/bridge/pod.h"

#include <algorithm>

#include "registry/base/text.h"
#include "registry/base/unicode.h"

namespace eurekapeer::bridge {
namespace {

using kube::get_field;
using kube::Json;

constexpr std::size_t kMaxAnnotationLength = 256;

// A kubelet marks a pod ready within seconds after its last gate opens. After
// `kKubeletReadyTimeout` the kubelet is considered down.
constexpr std::chrono::seconds kKubeletReadyTimeout{30};

Json find_condition(const Json& pod, std::string_view condition_type) {
  for (const Json& condition : get_field(pod, {"status", "conditions"})) {
    if (kube::get_string(condition, {"type"}) == condition_type) return condition;
  }
  return nullptr;
}

bool is_true(const Json& condition) {
  return kube::get_string(condition, {"status"}) == "True";
}

void read_container(const Json& container, Pod& pod) {
  Pod::Probe probe;
  for (const Json& port : get_field(container, {"ports"})) {
    const auto port_number = static_cast<std::uint16_t>(kube::get_integer(port, {"containerPort"}));
    pod.ports.push_back({kube::get_string(port, {"name"}), port_number});
    probe.covered_ports.push_back(port_number);
  }
  const Json& http_get = get_field(container, {"readinessProbe", "httpGet"});
  const Json& port = get_field(http_get, {"port"});
  probe.port = pod.resolve_port(port.is_string() ? port.get<std::string>() : port.dump());
  if (probe.port == 0) return;
  probe.covered_ports.push_back(probe.port);
  probe.has_tls = kube::get_string(http_get, {"scheme"}) == "HTTPS";
  probe.path = kube::get_string(http_get, {"path"});
  if (!probe.path.starts_with('/')) probe.path.insert(0, "/");
  pod.probes.push_back(std::move(probe));
}

void read_readiness(const Json& object, Pod& pod) {
  const Json ready_condition = find_condition(object, "Ready");
  const bool is_unready = kube::get_string(ready_condition, {"status"}) == "False";
  const bool is_blocked_by_gates =
      kube::get_string(ready_condition, {"reason"}) == "ReadinessGatesNotReady";
  pod.are_containers_ready = is_true(find_condition(object, "ContainersReady"));
  // The node controller clears only the Ready condition, and leaves ContainersReady unchanged.
  pod.is_node_lost = pod.are_containers_ready && is_unready && !is_blocked_by_gates;

  std::vector<std::optional<kube::WallTime>> gate_open_times;
  for (const Json& gate : get_field(object, {"spec", "readinessGates"})) {
    const std::string condition_type = kube::get_string(gate, {"conditionType"});
    const Json condition = find_condition(object, condition_type);
    pod.has_gate |= condition_type == kReadinessGateType;
    pod.are_other_gates_open &= condition_type == kReadinessGateType || is_true(condition);
    gate_open_times.push_back(is_true(condition) ? kube::parse_timestamp(kube::get_string(
                                                       condition, {"lastTransitionTime"}))
                                                 : std::nullopt);
  }
  pod.is_gate_open = is_true(find_condition(object, kReadinessGateType));
  if (is_blocked_by_gates && !gate_open_times.empty() && std::ranges::min(gate_open_times)) {
    pod.last_gate_open_time = std::ranges::max(gate_open_times);
  }
}

std::string serialize_metadata(const Json& object) {
  Json metadata{{"labels", get_field(object, {"metadata", "labels"})}};
  for (const auto& [key, annotation_value] :
       get_field(object, {"metadata", "annotations"}).items()) {
    if (annotation_value.get_ref<const std::string&>().size() > kMaxAnnotationLength) continue;
    metadata["annotations"][key] = annotation_value;
  }
  return metadata.dump();
}

}  // namespace

bool PodIdentity::owns_instance(const SelfRegisteredInstance& instance) const {
  const auto is_port_declared = [&](protocol::Port port) {
    return port.is_enabled && std::ranges::contains(ports, port.number, &Port::number);
  };
  return std::ranges::contains(ips, instance.ip) && instance.is_registered_since(creation_time) &&
         (!uses_host_network || is_port_declared(instance.port) ||
          is_port_declared(instance.secure_port));
}

std::uint16_t PodIdentity::resolve_port(std::string_view name_or_number) const {
  const auto port_iterator = std::ranges::find(ports, name_or_number, &Port::name);
  return port_iterator != ports.end() ? port_iterator->number
                                      : text::to_number<std::uint16_t>(name_or_number).value_or(0);
}

Pod Pod::from_object(const Json& object) {
  const std::string phase = kube::get_string(object, {"status", "phase"});
  const std::string creation_timestamp =
      kube::get_string(object, {"metadata", "creationTimestamp"});
  Pod pod{{.key = kube::get_key(object),
           .uid = kube::get_string(object, {"metadata", "uid"}),
           .uses_host_network = kube::get_bool(object, {"spec", "hostNetwork"}),
           .creation_time = kube::parse_timestamp(creation_timestamp).value_or(kube::WallTime())}};
  pod.host_ip = kube::get_string(object, {"status", "hostIP"});
  pod.metadata = serialize_metadata(object);
  const Json& out_of_service_annotation =
      get_field(object, {"metadata", "annotations", "eurekapeer.io/out-of-service"});
  if (out_of_service_annotation.is_string()) {
    const std::string_view reason =
        text::trim_whitespace(out_of_service_annotation.get_ref<const std::string&>());
    if (!text::is_equal_ignoring_case(reason, "false"))
      pod.out_of_service_reason = unicode::truncate_utf8(reason, kMaxAnnotationLength);
  }
  pod.is_terminating = !get_field(object, {"metadata", "deletionTimestamp"}).is_null();
  pod.is_finished = phase == "Succeeded" || phase == "Failed";
  for (const Json& ip : get_field(object, {"status", "podIPs"})) {
    pod.ips.push_back(kube::get_string(ip, {"ip"}));
  }
  for (const Json& container : get_field(object, {"spec", "containers"})) {
    read_container(container, pod);
  }
  if (get_field(object, {"spec", "containers"}).size() == 1 && !pod.probes.empty())
    pod.probes.front().covered_ports.clear();
  read_readiness(object, pod);
  return pod;
}

bool Pod::is_healthy(kube::WallTime now) const {
  return are_containers_ready && !is_node_lost &&
         !(last_gate_open_time && now - *last_gate_open_time > kKubeletReadyTimeout);
}

}  // namespace eurekapeer::bridge
