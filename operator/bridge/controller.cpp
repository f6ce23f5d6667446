#include "operator/bridge/controller.h"

#include <fmt/format.h>

#include <cassert>

namespace eurekapeer::bridge {

BridgeController::BridgeController(const kube::Api& api, const NamespaceScope& scope,
                                   std::stop_token stop_token)
    : api_(api),
      stop_token_(std::move(stop_token)),
      specs_(api, {kEurekaBridge, scope.ns}, queue_),
      informer_registry_(api, scope, std::bind_front(&BridgeController::dispatch_change, this)) {
  worker_ = queue_.start_worker(kEurekaBridge.name,
                                [this](const kube::ObjectKey& key) { reconcile_key(key); });
}

// `bridges_` and `informer_registry_` reference each other, so neither member order is safe for
// destruction. The destructor therefore empties `bridges_` first.
BridgeController::~BridgeController() {
  worker_ = {};
  while (!bridges_.empty()) extract_bridge(bridges_.begin()->first);
}

void BridgeController::dispatch_change(ChangeKind change_kind, const kube::ObjectKey& key) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [bridge_key, bridge] : bridges_) bridge->handle_change(change_kind, key);
}

// Deletions are read from `specs_`, because during an uninstall its open watch still receives
// events after the operator's RBAC permissions are removed.
void BridgeController::reconcile_key(const kube::ObjectKey& key) {
  const std::optional<BridgeSpec> spec = specs_->find(key);
  if (bridges_.contains(key) && (!spec || spec->cluster != bridges_.at(key)->get_cluster())) {
    extract_bridge(key)->withdraw_instances();
  }
  const std::optional<kube::Json> resource =
      spec ? api_.get_object(kEurekaBridge, key) : std::nullopt;
  // If `specs_` is stale, its next event queues `key` again.
  if (!resource || BridgeSpec::from_object(*resource) != spec) return;
  Bridge& bridge = bridges_.contains(key) ? *bridges_.at(key) : start_bridge(*resource);
  bridge.update_spec(*spec);
  if (const auto report = bridge.get_report(spec->generation)) {
    kube::publish_status(api_, kEurekaBridge, *resource, *report);
    bridge.on_status_published(report->fields);
  }
}

Bridge& BridgeController::start_bridge(const kube::Json& resource) {
  const kube::ObjectKey key = kube::get_key(resource);
  // The namespace's uid identifies the Kubernetes cluster, and reading it needs no cluster-wide
  // permission.
  const std::string bridge_id =
      fmt::format("{}/{}", api_.get_namespace_uid(key.ns), key.to_string());
  // The bridge is constructed while `mutex_` is locked, so that no change is lost between its first
  // resync and its first notification.
  const std::scoped_lock lock(mutex_);
  return *(bridges_[key] = std::make_unique<Bridge>(
               api_, informer_registry_, resource, bridge_id, [this, key] { queue_.add_key(key); },
               stop_token_));
}

std::unique_ptr<Bridge> BridgeController::extract_bridge(const kube::ObjectKey& key) {
  const std::scoped_lock lock(mutex_);
  assert(bridges_.contains(key));
  return std::move(bridges_.extract(key).mapped());
}

}  // namespace eurekapeer::bridge
