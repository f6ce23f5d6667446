#include "operator/bridge/pods/pod_holder.h"

#include "registry/base/text.h"

namespace eurekapeer::bridge {
namespace {

// `kHoldTtl` is slightly longer than a failover of the operator's leader.
constexpr std::chrono::seconds kHoldTtl{60};
constexpr kube::Duration kHoldRenewalInterval = kHoldTtl / 4;

// `kAnnotationReasonPrefix` distinguishes the bridge's overrides from an admin's, so the bridge
// persists no state. The prefix is stored in the registry with each override, so it must not
// change.
constexpr std::string_view kAnnotationReasonPrefix = "by its pod's annotation: ";

void sync_annotation_override(const Pod& pod, const SelfRegisteredInstance& instance,
                              client::Connection& registry) {
  using protocol::Status;
  if (!pod.out_of_service_reason &&
      instance.server_fields.overridden_status != Status::out_of_service)
    return;
  const auto& [app, id] = instance.key;
  const auto response = registry.fetch_override(app, id);
  require_ok_or_not_found(response);
  const kube::Json current_override = response ? kube::Json::parse(*response) : kube::Json();
  const std::string reason = kube::get_string(current_override, {"reason"});
  const bool is_annotation_override =
      reason.starts_with(text::trim_whitespace(kAnnotationReasonPrefix));
  if (!pod.out_of_service_reason) {
    if (is_annotation_override)
      require_ok_or_not_found(registry.override_status(app, id, std::nullopt));
    return;
  }
  const std::string desired_reason =
      std::string(kAnnotationReasonPrefix) + *pod.out_of_service_reason;
  const bool is_drained_by_admin =
      !is_annotation_override && response && kube::get_string(current_override, {"status"}) != "UP";
  if (is_drained_by_admin || reason == text::trim_whitespace(desired_reason)) return;
  require_ok_or_not_found(
      registry.override_status(app, id, Status::out_of_service, desired_reason));
}

}  // namespace

void PodHolder::reconcile_key(const kube::ObjectKey& key) {
  const auto registry = inputs_.registry.get()->connection;
  if (!registry || inputs_.is_awaiting_sync(key.ns)) return;
  const std::optional<Pod> pod = inputs_.find_pod(key);
  std::vector<SelfRegisteredInstance> instances;
  if (pod && !pod->is_finished) instances = inputs_.find_pod_instances(*pod);
  AppSources::Names apps;
  for (const SelfRegisteredInstance& instance : instances) apps.insert(instance.key.first);
  app_sources_.record_apps(kube::kPod, key, apps);

  const bool should_hold =
      pod && !instances.empty() && inputs_.spec.get()->should_follow_pods &&
      (pod->is_terminating || !pod->is_healthy(std::chrono::system_clock::now()));
  const bool was_held = exchange_hold_state(key, should_hold);
  for (const SelfRegisteredInstance& instance : instances) {
    if (!should_hold && !was_held && instance.server_fields.status != protocol::Status::starting)
      continue;
    require_ok_or_not_found(
        registry->hold_instance(instance.key.first, instance.key.second, instance.reported_ip,
                                should_hold ? kHoldTtl : std::chrono::seconds()));
  }
  if (should_hold) queue_.add_key(key, kHoldRenewalInterval);

  if (!pod || pod->is_terminating || inputs_.registry.get()->has_only_stock_peers) return;
  for (const SelfRegisteredInstance& instance : instances)
    sync_annotation_override(*pod, instance, *registry);
}

bool PodHolder::exchange_hold_state(const kube::ObjectKey& key, bool is_held) {
  const std::scoped_lock lock(mutex_);
  return is_held ? !held_pods_.insert(key).second : held_pods_.erase(key) > 0;
}

}  // namespace eurekapeer::bridge
