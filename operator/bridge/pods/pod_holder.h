#pragma once

#include <mutex>
#include <set>

#include "operator/bridge/app_sources.h"
#include "operator/bridge/inputs.h"
#include "operator/kube/work_queue.h"

namespace eurekapeer::bridge {

// Makes the registry list a self-registered instance as STARTING while its pod is unhealthy or
// terminating, and as OUT_OF_SERVICE while its pod has the `eurekapeer.io/out-of-service`
// annotation. The keys of its queue are pods. Thread-safe: `mutex_` is never held during a request.
//
// A hold must not use DOWN or OUT_OF_SERVICE: Spring's health endpoint returns HTTP 503 for both
// statuses, so a pod whose readiness probe uses that endpoint would never recover. A hold expires
// after `kHoldTtl`, so no state is persisted.
class PodHolder {
 public:
  PodHolder(const BridgeInputs& inputs, kube::WorkQueue& queue, AppSources& app_sources)
      : inputs_(inputs), queue_(queue), app_sources_(app_sources) {}

  // Sets, renews or releases the holds of the pod `key`. Throws if a registry request fails.
  void reconcile_key(const kube::ObjectKey& key);

 private:
  // Returns whether `held_pods_` contained `key` before the call.
  bool exchange_hold_state(const kube::ObjectKey& key, bool is_held);

  const BridgeInputs& inputs_;
  kube::WorkQueue& queue_;
  AppSources& app_sources_;
  std::mutex mutex_;
  std::set<kube::ObjectKey>
      held_pods_;  // Pods with an active hold, which the polled list may not include yet.
};

}  // namespace eurekapeer::bridge
