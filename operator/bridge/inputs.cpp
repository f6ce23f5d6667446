#include "operator/bridge/inputs.h"

#include "registry/base/text.h"

namespace eurekapeer::bridge {

const NamespaceInformers* BridgeInputs::find_informers(const std::string& ns) const {
  const auto current_spec = spec.get();
  const bool is_served =
      current_spec->namespaces.contains(ns) ||
      (current_spec->has_selected_namespaces && informer_registry.get_namespaces().is_selected(ns));
  return is_served ? informer_registry.find_informers(ns) : nullptr;
}

bool BridgeInputs::is_awaiting_sync(const std::string& ns) const {
  if (!informer_registry.get_namespaces().is_synced()) return true;
  const NamespaceInformers* informers = find_informers(ns);
  return informers != nullptr && !informers->is_synced();
}

std::optional<Pod> BridgeInputs::find_pod(const kube::ObjectKey& key) const {
  const NamespaceInformers* informers = find_informers(key.ns);
  return informers != nullptr ? informers->pods->find(key) : std::nullopt;
}

std::vector<std::string> BridgeInputs::get_allowed_apps(const std::string& ns) const {
  const std::string apps = informer_registry.get_namespaces().get_allowed_apps(ns).value_or("");
  const auto patterns = text::split_nonempty(apps, ',');
  return {patterns.begin(), patterns.end()};
}

std::vector<SelfRegisteredInstance> BridgeInputs::find_pod_instances(const PodIdentity& pod) const {
  std::vector<SelfRegisteredInstance> instances;
  for (const std::string& ip : pod.ips) {
    for (SelfRegisteredInstance& instance : self_registered.find_by_ip(ip)) {
      if (!pod.owns_instance(instance)) continue;
      const auto newest_pod = pods.find_newest_owner(instance);
      if (!newest_pod || newest_pod->creation_time <= pod.creation_time)
        instances.push_back(std::move(instance));
    }
  }
  return instances;
}

}  // namespace eurekapeer::bridge
