#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "operator/kube/object.h"

namespace eurekapeer::kube {

// The label on an EndpointSlice that names its Service.
inline constexpr std::string_view kServiceNameLabel = "kubernetes.io/service-name";

// The enumerators are ordered from most to least healthy.
enum class EndpointHealth : std::uint8_t { ready, unready, terminating };

struct Endpoint {
  std::string name;  // The pod name, or the address if there is no pod.
  std::string address;
  std::string zone;
  EndpointHealth health = EndpointHealth::ready;
  std::uint16_t port = 0;  // merge_endpoints() sets `port`.

  bool operator==(const Endpoint&) const = default;
};

struct EndpointSlice {
  std::string index_key;                       // The Service name.
  std::string address_type;                    // The value is IPv4, IPv6 or FQDN.
  std::map<std::string, std::uint16_t> ports;  // Target ports, keyed by Service port name.
  std::vector<Endpoint> endpoints;

  static EndpointSlice from_object(const Json& object);
  bool operator==(const EndpointSlice&) const = default;
};

// Returns each endpoint in `slices` that serves `port_name`, deduplicated and sorted by name. For a
// dual-stack pod, the address of `primary_ip_family` is used.
std::vector<Endpoint> merge_endpoints(const std::vector<EndpointSlice>& slices,
                                      const std::string& port_name,
                                      const std::string& primary_ip_family = "IPv4");

}  // namespace eurekapeer::kube
