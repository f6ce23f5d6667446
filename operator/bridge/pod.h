#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "operator/bridge/self_registered.h"
#include "operator/kube/object.h"

namespace eurekapeer::bridge {

inline constexpr std::string_view kReadinessGateType = "eurekapeer.io/registered";

// The fields that distinguish one pod's instances from those of any other pod.
struct PodIdentity {
  struct Port {
    std::string name;
    std::uint16_t number = 0;

    bool operator==(const Port&) const = default;
  };

  kube::ObjectKey key;
  std::string uid;
  std::vector<std::string> ips;
  std::vector<Port> ports;  // The ports that the pod's containers declare.
  bool uses_host_network = false;
  kube::WallTime creation_time;

  // Returns whether `instance` registered from one of `ips` after `creation_time`. On the host
  // network, which other pods share, it must also use one of `ports`.
  [[nodiscard]] bool owns_instance(const SelfRegisteredInstance& instance) const;

  // Returns whether the pod has addresses and `ip` is not among them, as after a reboot of its
  // node.
  [[nodiscard]] bool has_released_ip(const std::string& ip) const {
    return !ips.empty() && !std::ranges::contains(ips, ip);
  }

  // Resolves a probe's `name_or_number` to a port number. Returns 0 if there is no such port.
  [[nodiscard]] std::uint16_t resolve_port(std::string_view name_or_number) const;

  bool operator==(const PodIdentity&) const = default;
};

// The fields of a pod that the bridge caches.
struct Pod : PodIdentity {
  // A container's HTTP readiness probe.
  struct Probe {
    bool has_tls = false;
    std::uint16_t port = 0;
    std::string path;
    // The container's ports. An empty list means all ports.
    std::vector<std::uint16_t> covered_ports;

    bool operator==(const Probe&) const = default;
  };

  std::string host_ip;
  std::vector<Probe> probes;
  // The pod's labels, and its annotations of at most `kMaxAnnotationLength` bytes, as JSON text,
  // which uses less memory than a map.
  std::string metadata;
  // The value of the `eurekapeer.io/out-of-service` annotation.
  std::optional<std::string> out_of_service_reason;
  bool is_terminating = false;
  bool is_finished = false;  // `status.phase` is Succeeded or Failed.
  bool are_containers_ready = false;
  bool is_node_lost = false;
  bool has_gate = false;      // `spec.readinessGates` has `kReadinessGateType`.
  bool is_gate_open = false;  // The `kReadinessGateType` condition is True.
  bool are_other_gates_open = true;
  // The latest `lastTransitionTime` of the readiness gates. Set only if all gates are open but the
  // pod is not ready yet.
  std::optional<kube::WallTime> last_gate_open_time;

  static Pod from_object(const kube::Json& object);

  // Returns whether `are_containers_ready` is true, `is_node_lost` is false, and
  // `last_gate_open_time` is unset or at most `kKubeletReadyTimeout` before `now`.
  [[nodiscard]] bool is_healthy(kube::WallTime now) const;

  bool operator==(const Pod&) const = default;
};

}  // namespace eurekapeer::bridge
