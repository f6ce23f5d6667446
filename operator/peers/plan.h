#pragma once

#include "operator/peers/observe.h"

namespace eurekapeer::peers {

struct DesiredObject {
  kube::Kind kind;
  Json object;
  bool is_blocking = true;  // If this write fails, the set's later objects are skipped.
};

struct SetPlan {
  std::vector<DesiredObject> objects;  // The objects in the order in which they are written.
  std::vector<Json> client_secrets;    // The client Secrets for the served namespaces.
  std::string revision;  // The revision that the pods report once they have loaded the ConfigMap.
};

struct MeshPlan {
  Keyring keyring{nullptr};
  bool has_passwords = false;  // If false, no object is written.
  std::chrono::seconds overlap_duration{};
  std::map<std::string, SetPlan>
      sets;  // Keyed by set name. Omits sets that are paused or not runnable.
};

// Computes the desired objects of `mesh`. Does no I/O and is deterministic.
MeshPlan plan_mesh(const ObservedMesh& mesh, const Installation& installation, kube::WallTime now,
                   const std::function<std::string()>& generate_password);

}  // namespace eurekapeer::peers
