#include "operator/resources/peer_set.h"

#include <fmt/format.h>

#include <utility>

#include "registry/base/text.h"
#include "registry/protocol/client_profile.h"

namespace eurekapeer::inline resources {

PeerSet PeerSet::from_object(const Json& resource) {
  const kube::ObjectKey key = kube::get_key(resource);
  const Json spec = resource.value("spec", Json::object());
  return {.key = key,
          .uid = kube::get_string(resource, {"metadata", "uid"}),
          .cluster = spec.value("cluster", key.name),
          .spec = spec,
          .is_established = kube::get_bool(resource, {"status", "established"}),
          .is_ready = kube::get_integer(resource, {"status", "readyReplicas"}) > 0,
          .awaited_operator_revision = kube::get_string(
              resource, {"metadata", "annotations", "eurekapeer.io/await-operator"})};
}

// The CRD restricts `clients.fetchInterval` to an integer with the suffix `s`.
std::chrono::seconds PeerSet::get_fetch_interval() const {
  const std::string interval_text = kube::get_string(spec, {"clients", "fetchInterval"});
  return interval_text.empty() ? protocol::kProfileFetchInterval
                               : std::chrono::seconds(std::stoi(interval_text));
}

Properties PeerSet::get_client_properties() const {
  return spec.value(Json::json_pointer("/clients/properties"), Properties{});
}

kube::ObjectKey PeerSet::get_child_key(std::string_view suffix) const {
  return {key.ns, key.name + std::string(suffix)};
}

std::string PeerSet::get_client_secret_name() const {
  return spec.value(Json::json_pointer("/clients/secretName"), get_child_key(kClientSuffix).name);
}

// The resolver's search path supplies the cluster's domain, which varies.
net::Url PeerSet::get_url(bool use_tls) const {
  return build_eureka_url(fmt::format("{}.{}.svc", key.name, key.ns), use_tls);
}

SpecResult<std::vector<net::Url>> PeerSet::get_outside_urls() const {
  const std::string url_list = kube::get_string(spec, {"service", "url"});
  if (url_list.empty()) return std::vector{get_url()};
  return parse_url_list(url_list).transform_error([](const std::string& error) {
    return SpecError{"InvalidService", "Invalid spec.service.url: " + error};
  });
}

net::Url PeerSet::get_peers_url(bool use_tls) const {
  return build_eureka_url(fmt::format("{}.{}.svc", get_child_key(kPeersSuffix).name, key.ns),
                          use_tls);
}

Json PeerSet::make_labeled_object(const kube::Kind& kind, std::string_view suffix) const {
  Json object = kube::make_object(kind, get_child_key(suffix));
  object["metadata"]["labels"] = {{kSetLabel, key.name},
                                  {kClusterLabel, cluster},
                                  {"app.kubernetes.io/name", "eureka-registry"},
                                  {"app.kubernetes.io/managed-by", kube::kFieldManager}};
  return object;
}

Json PeerSet::make_owned_object(const kube::Kind& kind, std::string_view suffix) const {
  Json object = make_labeled_object(kind, suffix);
  // Argo CD prunes objects that have the `instance` label and no owner reference.
  object["metadata"]["labels"]["app.kubernetes.io/instance"] = key.name;
  object["metadata"]["ownerReferences"][0] = kube::make_owner_reference(kEurekaPeer, key.name, uid);
  object["metadata"]["ownerReferences"][0]["controller"] = true;
  return object;
}

net::Url build_eureka_url(std::string host, bool use_tls) {
  return {use_tls, std::move(host), use_tls ? kTlsPort : kPort, "/eureka/"};
}

std::expected<std::vector<net::Url>, std::string> parse_url_list(std::string_view url_list) try {
  std::vector<net::Url> urls;
  for (const std::string_view url : text::split_nonempty(url_list, ','))
    urls.push_back(net::Url::parse(url));
  return urls;
} catch (const std::exception& error) {
  return std::unexpected(error.what());
}

}  // namespace eurekapeer::inline resources
