#include "operator/bridge/informer_registry.h"

namespace eurekapeer::bridge {

NamespaceInformers::NamespaceInformers(const kube::Api& api, const std::string& ns,
                                       const OnChange& on_change)
    : services(api, {kube::kService, ns, kExportSelector},
               std::bind_front(on_change, ChangeKind::service)),
      // `slices` has no label selector, because a manually created slice has none of its Service's
      // labels.
      slices(api, {kube::kEndpointSlice, ns}, std::bind_front(on_change, ChangeKind::service)),
      pods(api, {kube::kPod, ns}, std::bind_front(on_change, ChangeKind::pod)),
      ingresses(api, {kIngress, ns}, std::bind_front(on_change, ChangeKind::route)),
      http_routes(api, {.kind = kHttpRoute, .ns = ns, .is_optional = true},
                  std::bind_front(on_change, ChangeKind::route)) {}

bool NamespaceInformers::is_synced() const {
  return services->is_synced() && slices->is_synced() && pods->is_synced() &&
         ingresses->is_synced() && http_routes->is_synced();
}

std::optional<std::string> NamespaceInformers::get_error() const {
  for (const auto& error : {services->get_error(), slices->get_error(), pods->get_error(),
                            ingresses->get_error(), http_routes->get_error()}) {
    if (error) return error;
  }
  return std::nullopt;
}

InformerRegistry::InformerRegistry(const kube::Api& api, const NamespaceScope& scope,
                                   const NamespaceInformers::OnChange& on_change)
    : namespaces_(api, scope, [on_change] { on_change(ChangeKind::namespaces, {}); }) {
  const auto watch_namespace = [&](const std::string& ns) {
    informers_by_namespace_.try_emplace(ns, api, ns, on_change);
  };
  if (!scope.selector.empty()) {
    watch_namespace("");
    return;
  }
  watch_namespace(scope.ns);
  std::ranges::for_each(scope.apps_by_namespace | std::views::keys, watch_namespace);
}

const NamespaceInformers* InformerRegistry::find_informers(const std::string& ns) const {
  if (!namespaces_.get_allowed_apps(ns)) return nullptr;
  return &informers_by_namespace_.at(informers_by_namespace_.contains(ns) ? ns : "");
}

}  // namespace eurekapeer::bridge
