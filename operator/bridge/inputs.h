#pragma once

#include "operator/bridge/informer_registry.h"
#include "operator/bridge/pod_index.h"
#include "operator/bridge/registry_watcher.h"
#include "operator/bridge/self_registered.h"
#include "operator/resources/bridge_spec.h"
#include "registry/base/rcu_value.h"

namespace eurekapeer::bridge {

// The shared inputs of one bridge's controllers. The controllers hold a const reference, and each
// member is thread-safe.
struct BridgeInputs {
  BridgeInputs(const kube::Api& cluster_api, const InformerRegistry& shared_informers,
               BridgeSpec initial_spec)
      : api(cluster_api),
        informer_registry(shared_informers),
        spec(std::make_shared<BridgeSpec>(std::move(initial_spec))) {}

  // Returns null if this bridge does not serve `ns`.
  [[nodiscard]] const NamespaceInformers* find_informers(const std::string& ns) const;

  // Returns whether the informers for `ns` have not synced yet.
  [[nodiscard]] bool is_awaiting_sync(const std::string& ns) const;

  [[nodiscard]] std::optional<Pod> find_pod(const kube::ObjectKey& key) const;
  [[nodiscard]] std::vector<std::string> get_allowed_apps(const std::string& ns) const;

  // Returns the instances that `pod` registered itself.
  [[nodiscard]] std::vector<SelfRegisteredInstance> find_pod_instances(
      const PodIdentity& pod) const;

  const kube::Api& api;
  const InformerRegistry& informer_registry;
  base::RcuValue<BridgeSpec> spec;
  base::RcuValue<RegistryState> registry{std::make_shared<RegistryState>()};
  SelfRegisteredIndex self_registered;
  PodIndex pods;
};

}  // namespace eurekapeer::bridge
