#include "operator/peers/controller.h"

#include <algorithm>

namespace eurekapeer::peers {
namespace {

using namespace std::chrono_literals;

constexpr kube::Duration kMinRequeueDelay = 250ms;
constexpr kube::Duration kMaxRequeueDelay = 10s;

}  // namespace

PeerController::SetSummary PeerController::SetSummary::from_object(const Json& resource) {
  const PeerSet set = PeerSet::from_object(resource);
  return {set.cluster, kube::Generation::from_object(resource), set.awaited_operator_revision,
          set.is_external() ? kube::get_string(set.spec, {"external", "service", "name"})
                            : set.get_child_key(kPeersSuffix).name};
}

PeerController::PeerController(const kube::Api& api, const NamespaceScope& scope,
                               Installation installation)
    : api_(api),
      installation_(std::move(installation)),
      writers_(api),
      sets_(api, {kEurekaPeer, scope.ns}, queue_),
      slices_(api, {kube::kEndpointSlice, scope.ns},
              [this](const kube::ObjectKey& key) { enqueue_dependants(key); }),
      namespaces_(api, scope, [this] { enqueue_all_clusters(); }) {
  // Secrets are never watched, only read on each pass.
  for (const kube::Kind& kind :
       {kube::kStatefulSet, kube::kService, kube::kConfigMap, kube::kDisruptionBudget}) {
    children_.emplace_back(api, kube::ObjectSelector{kind, scope.ns, std::string(kClusterLabel)},
                           queue_);
  }
  worker_ = queue_.start_worker(kEurekaPeer.name,
                                [this](const kube::ObjectKey& key) { reconcile_cluster(key); });
}

void PeerController::enqueue_all_clusters() {
  for (const kube::ObjectKey& cluster : sets_->list_index_keys()) queue_.add_key(cluster);
}

void PeerController::enqueue_dependants(const kube::ObjectKey& service) {
  for (const kube::ObjectKey& cluster : sets_->list_index_keys()) {
    if (std::ranges::contains(sets_->find_by_index_key(cluster), service.name,
                              &SetSummary::watched_service)) {
      queue_.add_key(cluster);
    }
  }
}

void PeerController::reconcile_cluster(const kube::ObjectKey& cluster) {
  // A pass with an incomplete namespace list would remove the logins of the missing namespaces.
  if (!namespaces_.is_synced()) return queue_.add_key(cluster, kMinRequeueDelay);
  installation_.namespaces = namespaces_.get_other_namespaces();
  std::vector<Json> resources = list_mesh_resources(api_, cluster);
  if (resources.empty()) {
    rollouts_.erase(cluster);
    return update_state_copy_worker(cluster, std::nullopt);
  }
  const auto result = reconcile_mesh(api_, writers_, installation_, cluster, std::move(resources));
  update_state_copy_worker(cluster, result.state_source);
  queue_.add_key(cluster, compute_requeue_delay(cluster, result));
}

void PeerController::update_state_copy_worker(const kube::ObjectKey& cluster,
                                              const std::optional<StateSource>& source) {
  const auto worker_iterator = state_copy_workers_.find(cluster);
  if (worker_iterator != state_copy_workers_.end() &&
      worker_iterator->second.get_source() != source)
    state_copy_workers_.erase(worker_iterator);
  if (source) state_copy_workers_.try_emplace(cluster, api_, cluster, *source);
}

// Pods send no notifications, so they are polled. The delay is a quarter of the rollout's age,
// clamped to [`kMinRequeueDelay`, `kMaxRequeueDelay`].
kube::Duration PeerController::compute_requeue_delay(const kube::ObjectKey& cluster,
                                                     const ReconcileResult& result) {
  if (result.is_converged) {
    rollouts_.erase(cluster);
    return kMaxRequeueDelay;
  }
  const kube::Instant now = std::chrono::steady_clock::now();
  Rollout& rollout = rollouts_.try_emplace(cluster, Rollout{result.revision, now}).first->second;
  if (rollout.revision != result.revision) rollout = {result.revision, now};
  return std::clamp(duration_cast<kube::Duration>(now - rollout.start_time) / 4, kMinRequeueDelay,
                    kMaxRequeueDelay);
}

}  // namespace eurekapeer::peers
