#pragma once

#include <list>
#include <map>
#include <string>
#include <thread>

#include "operator/kube/informer.h"
#include "operator/peers/mesh.h"
#include "operator/resources/served_namespaces.h"

namespace eurekapeer::peers {

// Reconciles the EurekaPeers of one namespace, one mesh at a time, until it is destroyed. Watches
// only trigger a pass: a mesh has few objects, and reading them directly avoids acting on a stale
// cache.
class PeerController {
 public:
  PeerController(const kube::Api& api, const NamespaceScope& scope, Installation installation);

 private:
  // For a watched object, only the fields that detect a change and identify its mesh are cached.
  struct SetSummary {
    std::string index_key;  // The name of the set's mesh.
    kube::Generation generation;
    std::string awaited_operator;
    std::string watched_service;

    static SetSummary from_object(const Json& resource);
    bool operator==(const SetSummary&) const = default;
  };
  template <const std::string_view& Label>
  struct Version {
    std::string index_key;
    std::string version;

    static Version from_object(const Json& object) {
      return {kube::get_string(object, {"metadata", "labels", Label}),
              kube::get_string(object, {"metadata", "resourceVersion"})};
    }
    bool operator==(const Version&) const = default;
  };

  // The target revision of a mesh that has not converged, and when that rollout started.
  struct Rollout {
    std::string revision;
    kube::Instant start_time;
  };

  void reconcile_cluster(const kube::ObjectKey& cluster);
  void update_state_copy_worker(const kube::ObjectKey& cluster,
                                const std::optional<StateSource>& source);
  void enqueue_all_clusters();
  void enqueue_dependants(const kube::ObjectKey& service);
  kube::Duration compute_requeue_delay(const kube::ObjectKey& cluster,
                                       const ReconcileResult& result);

  const kube::Api& api_;
  Installation installation_;
  Writers writers_;
  std::map<kube::ObjectKey, Rollout> rollouts_;
  std::map<kube::ObjectKey, StateCopyWorker> state_copy_workers_;
  kube::WorkQueue queue_;
  kube::Informer<SetSummary> sets_;
  kube::Informer<Version<kube::kServiceNameLabel>> slices_;
  std::list<kube::Informer<Version<kClusterLabel>>> children_;
  ServedNamespaces namespaces_;
  std::jthread worker_;
};

}  // namespace eurekapeer::peers
