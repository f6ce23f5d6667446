#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "operator/bridge/objects.h"
#include "operator/resources/bridge_spec.h"

namespace eurekapeer::bridge {

enum class AddressKind { pod, cluster_ip, node_port, load_balancer, ingress, http_route };

inline bool is_outside(AddressKind address) {
  return address >= AddressKind::node_port;
}

// Returns the port of `service` that matches `name_or_number`, or nullopt.
std::optional<Service::Port> find_port(const Service& service, std::string_view name_or_number);

// A Service's validated export annotations, with defaults applied.
struct ExportOptions {
  std::string app;
  std::string vip;
  AddressKind address = AddressKind::pod;
  std::optional<Service::Port> port;  // At least one of `port` and `secure_port` is set.
  std::optional<Service::Port> secure_port;
  std::string health_path;
  std::string health_port;  // A port name or number: the pod's with `AddressKind::pod`, otherwise
                            // the Service's.
  std::string status_path;
  std::vector<std::string> pod_labels;  // Keys of the labels that are copied into metadata.
  std::vector<std::string> pod_annotations;
  std::optional<AddressKind>
      outside_address;  // The address kind for callers that cannot reach pods.
  std::vector<std::string> allowed_apps;

  // Returns the first of `app` and `vip` that `allowed_apps` does not match. The VIP is checked
  // because Spring clients look up apps by VIP.
  [[nodiscard]] std::optional<std::string> find_forbidden_name() const;

  // Fails if the Service or one of its annotations is invalid.
  static std::expected<ExportOptions, std::string> from_service(
      const Service& service, const BridgeSpec& bridge,
      const std::vector<std::string>& allowed_apps);
};

}  // namespace eurekapeer::bridge
