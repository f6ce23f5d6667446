#pragma once

#include <string>
#include <vector>

#include "operator/kube/api.h"
#include "operator/kube/endpoints.h"
#include "operator/resources/peer_set.h"

// Resolves the current server addresses of a set from the Kubernetes API.
namespace eurekapeer::peers {

// Returns the EurekaPeer resources of `cluster`, sorted by name, excluding those being deleted.
std::vector<Json> list_mesh_resources(const kube::Api& api, const kube::ObjectKey& cluster);

// Returns the child object of `set` with `suffix`, or null if it is missing or lacks the set's
// `kSetLabel` value.
Json get_owned_object(const kube::Api& api, const kube::Kind& kind, const PeerSet& set,
                      std::string_view suffix = "");

// Returns the pod endpoints of `set`, including unready and terminating pods. If `set` requires
// TLS, the pods that serve TLS have the TLS port.
std::vector<kube::Endpoint> list_pod_endpoints(const kube::Api& api, const PeerSet& set);

// Server URLs with their credentials.
struct RegistryServers {
  std::vector<net::Url> urls;   // Each URL includes its login.
  std::string ca_certificates;  // PEM text. An empty string selects the public CAs.
  bool is_outside = false;      // The servers' clients cannot reach pods.

  void append_servers(const RegistryServers& additional_servers);
  bool operator==(const RegistryServers&) const = default;
};

// The content of an external set's Secret.
struct ExternalLogin {
  std::optional<net::BasicCredentials> login;
  std::string ca_certificates;
};

// `read_external_login` and `resolve_external_servers` fail if the spec of `set`, or a Secret or
// Service that it names, is invalid or missing.
SpecResult<ExternalLogin> read_external_login(const kube::Api& api, const PeerSet& set);
SpecResult<RegistryServers> resolve_external_servers(const kube::Api& api, const PeerSet& set,
                                                     const ExternalLogin& login);

}  // namespace eurekapeer::peers
