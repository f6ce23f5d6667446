#include "operator/bridge/registry_endpoint.h"

#include <fmt/format.h>

#include <algorithm>

#include "operator/peers/delivered_config.h"
#include "operator/peers/keyring.h"
#include "operator/peers/named_secret.h"

namespace eurekapeer::bridge {
namespace {

using kube::Json;

std::expected<peers::RegistryServers, std::string> resolve_managed_servers(const kube::Api& api,
                                                                           PeerSet set) {
  // After an invalid edit, or while `spec.paused` is set, the pods use `delivered_config` instead
  // of `set.spec`.
  const peers::DeliveredConfig delivered_config = peers::read_delivered_config(api, set);
  if (delivered_config.spec) set.spec.update(*delivered_config.spec);
  const kube::ObjectKey keyring_secret_key = peers::make_keyring_key({set.key.ns, set.cluster});
  net::Url url = set.get_url();
  url.login = peers::Keyring(api.get_object(kube::kSecret, keyring_secret_key).value_or(nullptr))
                  .get_login(peers::kBridgeUser);
  if (!url.is_tls) return peers::RegistryServers{{url}};
  const auto ca_certificates = peers::read_ca_certificates(api, set);
  if (!ca_certificates && delivered_config.ca_certificates.empty())
    return std::unexpected(ca_certificates.error().message);
  return peers::RegistryServers{{url}, ca_certificates.value_or(delivered_config.ca_certificates)};
}

}  // namespace

std::expected<RegistryEndpoint, std::string> resolve_registry_endpoint(
    const kube::Api& api, const kube::ObjectKey& cluster) {
  std::vector<PeerSet> sets;
  for (const Json& resource : peers::list_mesh_resources(api, cluster)) {
    sets.push_back(PeerSet::from_object(resource));
  }
  std::ranges::stable_sort(sets, std::greater(), [](const PeerSet& set) { return set.is_ready; });
  for (const PeerSet& set : sets) {
    const Json service =
        set.is_external() ? Json() : peers::get_owned_object(api, kube::kService, set);
    if (service.is_null() || set.get_replica_count() == 0) continue;
    const auto servers = resolve_managed_servers(api, set);
    if (!servers) return std::unexpected(servers.error());
    // Connect by cluster IP, since DNS may have cached a negative answer for a new Service.
    return RegistryEndpoint{*servers, kube::get_string(service, {"spec", "clusterIP"}),
                            std::ranges::any_of(sets, &PeerSet::is_external)};
  }
  RegistryEndpoint external_endpoint{.has_external = true};
  std::string error_message = fmt::format("no EurekaPeer of cluster {} has a server", cluster.name);
  for (const PeerSet& set : sets) {
    if (!set.is_external()) continue;
    const auto servers =
        peers::read_external_login(api, set).and_then([&](const peers::ExternalLogin& login) {
          return peers::resolve_external_servers(api, set, login);
        });
    if (servers) {
      external_endpoint.servers.append_servers(*servers);
    } else {
      error_message = servers.error().message;
    }
  }
  if (external_endpoint.servers.urls.empty()) return std::unexpected(error_message);
  return external_endpoint;
}

}  // namespace eurekapeer::bridge
