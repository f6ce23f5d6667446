#pragma once

#include "operator/peers/plan.h"
#include "operator/peers/secret_distributor.h"

// The writes of a reconcile pass. A rejected write is reported in its set's status, and blocks no
// other set.
namespace eurekapeer::peers {

// Writer state that persists across reconcile passes.
struct Writers {
  explicit Writers(const kube::Api& api) : applier(api, kSetLabel) {}

  kube::Applier applier;
  SecretDistributor distributor{applier};
};

void apply_plan(const kube::Api& api, Writers& writers, ObservedMesh& mesh, const MeshPlan& plan);

// Makes the kubelet deliver the current files to the pods of `set` that do not report
// `set.observation.revision`.
void trigger_config_refresh(const kube::Api& api, const ObservedSet& set);

// Activates the new passwords of a rotation once every pod accepts them.
void finish_rotation(const kube::Api& api, const ObservedMesh& mesh, Keyring& keyring);

// Annotates the ServiceMonitor with `monitor_version`. The Prometheus operator ignores a
// ServiceMonitor whose Secret is missing, and caches the previous password, until the
// ServiceMonitor itself changes.
void annotate_service_monitor(const kube::Api& api, const ObservedSet& set,
                              const std::string& service_monitor_name);

}  // namespace eurekapeer::peers
