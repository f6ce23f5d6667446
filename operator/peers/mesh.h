#pragma once

#include "operator/peers/apply.h"
#include "operator/peers/observe.h"
#include "operator/peers/state_copy_worker.h"

namespace eurekapeer::peers {

struct ReconcileResult {
  bool is_converged = true;  // No rollout or rotation is in progress.
  std::string revision;      // The concatenated config revisions of all sets.
  std::optional<StateSource> state_source;
};

// Runs one reconcile pass over the sets of `cluster`: observes, plans and applies, then queries the
// pods and publishes each set's status.
ReconcileResult reconcile_mesh(const kube::Api& api, Writers& writers,
                               const Installation& installation, const kube::ObjectKey& cluster,
                               std::vector<Json> resources);

}  // namespace eurekapeer::peers
