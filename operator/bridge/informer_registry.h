#pragma once

#include <functional>
#include <map>
#include <ranges>

#include "operator/bridge/objects.h"
#include "operator/bridge/pod.h"
#include "operator/kube/endpoints.h"
#include "operator/resources/served_namespaces.h"

namespace eurekapeer::bridge {

inline constexpr kube::Kind kIngress{"networking.k8s.io/v1", "Ingress", "ingresses"};
inline constexpr kube::Kind kHttpRoute{"gateway.networking.k8s.io/v1", "HTTPRoute", "httproutes"};

enum class ChangeKind { service, pod, route, namespaces };

// The informers for one namespace, or for all namespaces if `ns` is empty.
struct NamespaceInformers {
  using OnChange = std::function<void(ChangeKind, const kube::ObjectKey&)>;

  NamespaceInformers(const kube::Api& api, const std::string& ns, const OnChange& on_change);

  [[nodiscard]] bool is_synced() const;
  [[nodiscard]] std::optional<std::string> get_error() const;

  kube::Informer<Service> services;
  kube::Informer<kube::EndpointSlice> slices;
  kube::Informer<Pod> pods;
  kube::Informer<Ingress> ingresses;
  kube::Informer<HttpRoute> http_routes;
};

// Returns the routes that target `service`. Scans every Ingress or HTTPRoute in its namespace.
template <typename Router>
std::vector<Route> find_service_routes(const kube::ObjectKey& service,
                                       const kube::Informer<Router>& routers) {
  std::vector<Route> routes;
  for (const kube::ObjectKey& key : routers->list_index_keys(service.ns)) {
    for (const Route& route : routers->find(key).value_or(Router{}).routes) {
      if (route.service == service.name) routes.push_back(route);
    }
  }
  return routes;
}

// The served namespaces and their informers. If `scope.selector` is set, the operator has
// cluster-wide permissions, and one `NamespaceInformers` covers all namespaces. Otherwise each
// namespace has a separate `NamespaceInformers`. Thread-safe.
class InformerRegistry {
 public:
  InformerRegistry(const kube::Api& api, const NamespaceScope& scope,
                   const NamespaceInformers::OnChange& on_change);

  [[nodiscard]] const ServedNamespaces& get_namespaces() const { return namespaces_; }

  // Returns null if `ns` is not served.
  [[nodiscard]] const NamespaceInformers* find_informers(const std::string& ns) const;

  [[nodiscard]] auto get_all_informers() const {
    return informers_by_namespace_ | std::views::values;
  }

 private:
  ServedNamespaces namespaces_;
  // An empty key means all namespaces.
  std::map<std::string, NamespaceInformers> informers_by_namespace_;
};

}  // namespace eurekapeer::bridge
