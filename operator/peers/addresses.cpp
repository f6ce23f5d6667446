#include "operator/peers/addresses.h"

#include <fmt/format.h>

#include <cassert>

#include "operator/peers/named_secret.h"

namespace eurekapeer::peers {
namespace {

std::vector<kube::Endpoint> list_service_endpoints(const kube::Api& api,
                                                   const kube::ObjectKey& service,
                                                   const std::string& port_name) {
  std::vector<kube::EndpointSlice> slices;
  api.list_objects(
      {kube::kEndpointSlice, service.ns,
       fmt::format("{}={}", kube::kServiceNameLabel, service.name)},
      [&slices](const Json& slice) { slices.push_back(kube::EndpointSlice::from_object(slice)); });
  return kube::merge_endpoints(slices, port_name);
}

SpecResult<std::vector<std::string>> resolve_service_urls(const kube::Api& api,
                                                          const std::string& ns, const Json& spec) {
  const kube::ObjectKey key{ns, kube::get_string(spec, {"name"})};
  const Json service = api.get_object(kube::kService, key).value_or(nullptr);
  const Json& requested_port = kube::get_field(spec, {"port"});
  for (const Json& port : kube::get_field(service, {"spec", "ports"})) {
    if (!requested_port.is_null() && requested_port != port["port"] &&
        requested_port != kube::get_field(port, {"name"}))
      continue;
    std::vector<std::string> urls;
    for (const kube::Endpoint& endpoint :
         list_service_endpoints(api, key, kube::get_string(port, {"name"}))) {
      if (endpoint.health != kube::EndpointHealth::ready) continue;
      urls.push_back(net::Url{kube::get_bool(spec, {"tls"}), endpoint.address, endpoint.port,
                              kube::get_string(spec, {"path"})}
                         .to_string());
    }
    return urls;
  }
  return make_spec_error(
      "NoSuchService",
      fmt::format("Service {}{} does not exist", key.name,
                  requested_port.is_null() ? "" : " with port " + requested_port.dump()));
}

}  // namespace

std::vector<Json> list_mesh_resources(const kube::Api& api, const kube::ObjectKey& cluster) {
  std::vector<Json> resources;
  api.list_objects({kEurekaPeer, cluster.ns}, [&](const Json& resource) {
    const bool is_deleting = resource["metadata"].contains("deletionTimestamp");
    if (!is_deleting && PeerSet::from_object(resource).cluster == cluster.name)
      resources.push_back(resource);
  });
  return resources;
}

Json get_owned_object(const kube::Api& api, const kube::Kind& kind, const PeerSet& set,
                      std::string_view suffix) {
  Json object = api.get_object(kind, set.get_child_key(suffix)).value_or(nullptr);
  return kube::get_string(object, {"metadata", "labels", kSetLabel}) == set.key.name ? object
                                                                                     : Json();
}

std::vector<kube::Endpoint> list_pod_endpoints(const kube::Api& api, const PeerSet& set) {
  std::vector<kube::Endpoint> pods =
      list_service_endpoints(api, set.get_child_key(kPeersSuffix), kPortName);
  if (!set.is_tls_required()) return pods;
  for (const kube::Endpoint& tls_endpoint :
       list_service_endpoints(api, set.get_child_key(kPeersSuffix), kTlsPortName)) {
    const auto pod = std::ranges::find(pods, tls_endpoint.name, &kube::Endpoint::name);
    if (pod != pods.end()) pod->port = tls_endpoint.port;
  }
  return pods;
}

SpecResult<ExternalLogin> read_external_login(const kube::Api& api, const PeerSet& set) {
  const std::string secret_name = kube::get_string(set.spec, {"external", "secretName"});
  if (secret_name.empty()) return ExternalLogin{};
  return read_named_secret(api, {set.key.ns, secret_name}).and_then([&](Properties secret) {
    ExternalLogin external_login{.ca_certificates = secret["ca.crt"]};
    if (secret.contains("username"))
      external_login.login = {secret["username"], secret["password"]};
    return validate_ca_certificates(secret_name, secret["ca.crt"]).transform([&] {
      return external_login;
    });
  });
}

SpecResult<RegistryServers> resolve_external_servers(const kube::Api& api, const PeerSet& set,
                                                     const ExternalLogin& login) {
  assert(set.is_external());
  const Json& spec = set.spec["external"];
  const auto url_lists = spec.contains("service")
                             ? resolve_service_urls(api, set.key.ns, spec["service"])
                             : spec.value("urls", std::vector<std::string>{});
  if (!url_lists) return std::unexpected(url_lists.error());
  // The registry would split an item of `spec.external.urls` at its commas, and only the first URL
  // would have the login.
  auto urls = parse_url_list(fmt::to_string(fmt::join(*url_lists, ",")));
  if (!urls)
    return make_spec_error("InvalidExternal", "spec.external is not applied: " + urls.error());
  for (net::Url& url : *urls) url.login = login.login;
  return RegistryServers{std::move(*urls), login.ca_certificates};
}

void RegistryServers::append_servers(const RegistryServers& additional_servers) {
  urls.append_range(additional_servers.urls);
  if (!additional_servers.ca_certificates.empty())
    ca_certificates += additional_servers.ca_certificates + '\n';
}

}  // namespace eurekapeer::peers
