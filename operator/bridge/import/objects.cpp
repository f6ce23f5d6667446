#include "operator/bridge/import/objects.h"

#include <absl/strings/ascii.h>
#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "operator/kube/endpoints.h"
#include "registry/base/text.h"

namespace eurekapeer::bridge {
namespace {

using kube::Json;

constexpr std::size_t kMaxNameLength = 63;
constexpr std::size_t kMaxSliceEndpointCount = 100;

// An EndpointSlice cannot contain unspecified, loopback, link-local and multicast addresses.
bool is_usable_address(const std::string& address) {
  std::array<unsigned char, 16> bytes{};
  const int address_family = address.contains(":") ? AF_INET6 : AF_INET;
  if (inet_pton(address_family, address.c_str(), bytes.data()) != 1) return false;
  const bool is_forbidden = address_family == AF_INET
                                ? bytes[0] == 0 || bytes[0] == 127 || bytes[0] >= 224 ||
                                      (bytes[0] == 169 && bytes[1] == 254)
                                : (bytes[0] == 0 && bytes[1] == 0) || bytes[0] == 0xFF ||
                                      (bytes[0] == 0xFE && (bytes[1] & 0xC0) == 0x80);
  return !is_forbidden;
}

Json make_owned_object(const BridgeSpec& bridge, const kube::Kind& kind, const std::string& name) {
  Json object = kube::make_object(kind, {bridge.key.ns, name});
  object["metadata"]["labels"][kImportLabel] = bridge.key.name;
  object["metadata"]["ownerReferences"].push_back(
      kube::make_owner_reference(kEurekaBridge, bridge.key.name, bridge.generation.uid));
  return object;
}

Json make_port(const char* port_name, int port_number) {
  return {{"name", port_name}, {"port", port_number}, {"protocol", "TCP"}};
}

// The endpoints of a slice share their address family and their ports.
struct SliceGroup {
  std::string address_type;
  int port;
  int secure_port;

  auto operator<=>(const SliceGroup&) const = default;
};

Json make_empty_slice(const BridgeSpec& bridge, const std::string& service, const SliceGroup& group,
                      std::size_t slice_index) {
  const std::string slice_name =
      fmt::format("{}.{}-{}-{}-{}", service, text::to_lower(group.address_type), group.port,
                  group.secure_port, slice_index);
  Json slice = make_owned_object(bridge, kube::kEndpointSlice, slice_name);
  slice["metadata"]["labels"][kube::kServiceNameLabel] = service;
  slice["metadata"]["labels"]["endpointslice.kubernetes.io/managed-by"] = kube::kFieldManager;
  slice["addressType"] = group.address_type;
  if (group.port != 0) slice["ports"].push_back(make_port("http", group.port));
  if (group.secure_port != 0) slice["ports"].push_back(make_port("https", group.secure_port));
  return slice;
}

}  // namespace

std::string make_service_name(const std::string& app) {
  const std::string lowercase_name = text::to_lower(app);
  std::string service_name = lowercase_name;
  std::ranges::replace_if(service_name, [](char c) { return !absl::ascii_isalnum(c); }, '-');
  if (!absl::ascii_isalpha(service_name.front())) service_name.insert(0, "app-");
  if (service_name == lowercase_name && service_name.size() <= kMaxNameLength &&
      !service_name.ends_with('-'))
    return service_name;
  return fmt::format("{}-{}", service_name.substr(0, kMaxNameLength - 9),
                     kube::compute_fingerprint(app).substr(0, 8));
}

AppImport build_import(const BridgeSpec& bridge, const std::string& app,
                       const std::vector<SelfRegisteredInstance>& instances) {
  const std::string service_name = make_service_name(app);
  AppImport app_import{make_owned_object(bridge, kube::kService, service_name)};
  app_import.service["metadata"]["annotations"][kImportedAppAnnotation] = app;
  app_import.service["spec"] = {{"ports", {make_port("http", 80), make_port("https", 443)}},
                                {"ipFamilyPolicy", "PreferDualStack"}};

  std::map<SliceGroup, std::map<std::string, bool>> endpoints_by_group;
  for (const SelfRegisteredInstance& instance : instances) {
    const std::string& address = instance.ip;
    const auto get_port_number = [](protocol::Port port) {
      return port.is_enabled ? port.number : 0;
    };
    const SliceGroup group{address.contains(":") ? "IPv6" : "IPv4", get_port_number(instance.port),
                           get_port_number(instance.secure_port)};
    if (!is_usable_address(address)) {
      app_import.skipped_addresses.push_back(instance.ip);
    } else if (group.port != 0 || group.secure_port != 0) {
      endpoints_by_group[group][address] |= instance.server_fields.status == protocol::Status::up;
    }
  }
  for (const auto& [group, endpoints] : endpoints_by_group) {
    std::size_t endpoint_count = 0;
    for (const auto& [address, is_ready] : endpoints) {
      if (endpoint_count % kMaxSliceEndpointCount == 0)
        app_import.slices.push_back(
            make_empty_slice(bridge, service_name, group, endpoint_count / kMaxSliceEndpointCount));
      ++endpoint_count;
      app_import.slices.back()["endpoints"].push_back(
          {{"addresses", Json::array({address})}, {"conditions", {{"ready", is_ready}}}});
    }
  }
  return app_import;
}

}  // namespace eurekapeer::bridge
