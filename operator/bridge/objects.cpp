#include "operator/bridge/objects.h"

#include <algorithm>
#include <optional>

#include "registry/base/text.h"

namespace eurekapeer::bridge {
namespace {

using kube::get_field;
using kube::Json;

// Only a root `path` is exportable, because Eureka instances have no field for a path prefix. The
// GCE and ALB controllers write the root path as /*.
bool is_root_path(const Json& path) {
  const std::string path_value = kube::get_string(path, {"path"});
  const std::string path_type = kube::get_string(path, {"pathType"});
  if (path_value == "/*") return path_type == "ImplementationSpecific";
  return path_value.size() <= 1;
}

// A rule without `matches` accepts every request.
bool matches_all_requests(const Json& rule) {
  const Json& matches = get_field(rule, {"matches"});
  return matches.empty() || std::ranges::any_of(matches, [](const Json& match) {
           return match.size() == 1 && kube::get_string(match, {"path", "type"}) == "PathPrefix" &&
                  kube::get_string(match, {"path", "value"}) == "/";
         });
}

// Infers from `parentRefs` whether the listener uses TLS, since the Gateway is not watched. Returns
// nullopt if neither `port` nor `sectionName` identifies the protocol.
std::optional<bool> detect_listener_tls(const Json& route) {
  std::optional<bool> has_tls;
  for (const Json& parent : get_field(route, {"spec", "parentRefs"})) {
    const std::int64_t port = kube::get_integer(parent, {"port"});
    const std::string listener = port == 0 ? kube::get_string(parent, {"sectionName"}) : "";
    if (port == 443 || listener.starts_with("https")) return true;
    if (port == 80 || listener.starts_with("http")) has_tls = false;
  }
  return has_tls;
}

}  // namespace

Service Service::from_object(const Json& object) {
  Service service{
      .key = kube::get_key(object),
      .uid = kube::get_string(object, {"metadata", "uid"}),
      .cluster_ip = kube::get_string(object, {"spec", "clusterIP"}),
      .is_imported = !get_field(object, {"metadata", "labels", kImportLabel}).is_null()};
  if (const Json& ip_families = get_field(object, {"spec", "ipFamilies"}); !ip_families.empty()) {
    service.primary_ip_family = ip_families.front();
  }
  for (const Json& port : get_field(object, {"spec", "ports"})) {
    if (kube::get_string(port, {"protocol"}) != "TCP") continue;
    service.ports.push_back({kube::get_string(port, {"name"}),
                             static_cast<std::uint16_t>(kube::get_integer(port, {"port"})),
                             static_cast<std::uint16_t>(kube::get_integer(port, {"nodePort"})),
                             text::to_lower(kube::get_string(port, {"appProtocol"}))});
  }
  for (const auto& [key, annotation_value] :
       get_field(object, {"metadata", "annotations"}).items()) {
    const auto [prefix, annotation_name] = text::split_once(key, '/');
    if (prefix == "metadata.eurekapeer.io")
      service.metadata.emplace(annotation_name, annotation_value);
    // The `applied` annotation, which the operator sets on the Services that it manages, is not an
    // export option.
    if (prefix == "eurekapeer.io" && annotation_name != "applied") {
      service.options.emplace(
          annotation_name, text::trim_whitespace(annotation_value.get_ref<const std::string&>()));
    }
  }
  for (const Json& balancer : get_field(object, {"status", "loadBalancer", "ingress"})) {
    service.load_balancers.push_back(
        kube::get_string(balancer, {balancer.contains("ip") ? "ip" : "hostname"}));
  }
  return service;
}

Ingress Ingress::from_object(const Json& object) {
  Ingress ingress;
  for (const Json& rule : get_field(object, {"spec", "rules"})) {
    const std::string host = kube::get_string(rule, {"host"});
    if (host.empty() || host.starts_with('*')) continue;
    const std::string wildcard = "*." + std::string(text::split_once(host, '.').second);
    const bool has_tls =
        std::ranges::any_of(get_field(object, {"spec", "tls"}), [&](const Json& tls_entry) {
          const Json& hosts = get_field(tls_entry, {"hosts"});
          return std::ranges::any_of(hosts, [&](const Json& tls_host) {
            return tls_host == host || tls_host == wildcard;
          });
        });
    for (const Json& path : get_field(rule, {"http", "paths"})) {
      if (!is_root_path(path)) continue;
      ingress.routes.push_back(
          {kube::get_string(path, {"backend", "service", "name"}), host, has_tls});
    }
  }
  return ingress;
}

HttpRoute HttpRoute::from_object(const Json& object) {
  HttpRoute http_route;
  const std::optional<bool> has_tls = detect_listener_tls(object);
  if (!has_tls) return http_route;
  const std::string ns = kube::get_key(object).ns;
  for (const Json& rule : get_field(object, {"spec", "rules"})) {
    if (!matches_all_requests(rule)) continue;
    for (const Json& backend : get_field(rule, {"backendRefs"})) {
      if (backend.value("kind", "Service") != "Service" || backend.value("namespace", ns) != ns ||
          backend.value("weight", 1) == 0)
        continue;
      for (const std::string host : get_field(object, {"spec", "hostnames"})) {
        if (!host.starts_with('*'))
          http_route.routes.push_back({kube::get_string(backend, {"name"}), host, *has_tls});
      }
    }
  }
  return http_route;
}

}  // namespace eurekapeer::bridge
