#pragma once

#include "operator/bridge/export/exporter.h"

namespace eurekapeer::bridge {

// Opens a pod's readiness gate once the registry lists the pod as UP. The keys of its queue are
// pods. A gate is never closed again, since an outage of the registry must not remove pods from
// their Services' endpoints. Thread-safe.
class ReadinessGates {
 public:
  ReadinessGates(const BridgeInputs& inputs, kube::WorkQueue& queue, const Exporter& exporter)
      : inputs_(inputs), queue_(queue), exporter_(exporter) {}

  // Opens the gate of the pod `key` if it is listed as UP. Throws if a Kubernetes request fails.
  void reconcile_key(const kube::ObjectKey& key);

  void on_pod_changed(const kube::ObjectKey& key);
  // Requeues `unlisted_pods_`. Must be called after each poll of the registry.
  void on_registry_changed();

 private:
  [[nodiscard]] bool is_listed(const Pod& pod) const;

  const BridgeInputs& inputs_;
  kube::WorkQueue& queue_;
  const Exporter& exporter_;
  std::mutex mutex_;
  std::set<kube::ObjectKey> unlisted_pods_;  // Pods with a closed gate, not yet listed as UP.
};

}  // namespace eurekapeer::bridge
