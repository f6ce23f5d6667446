#pragma once

#include <expected>
#include <string>

#include "operator/peers/addresses.h"

namespace eurekapeer::bridge {

// The servers through which a bridge connects to a mesh.
struct RegistryEndpoint {
  peers::RegistryServers servers;
  std::string address;        // A managed set's cluster IP. It is empty if `servers` are external.
  bool has_external = false;  // The mesh has an external set, which may consist of stock servers.

  bool operator==(const RegistryEndpoint&) const = default;
};

// Returns the endpoint of `cluster`, preferring a managed set. Fails if no set has a usable server.
// Throws ApiError if a request fails.
std::expected<RegistryEndpoint, std::string> resolve_registry_endpoint(
    const kube::Api& api, const kube::ObjectKey& cluster);

}  // namespace eurekapeer::bridge
