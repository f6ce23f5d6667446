#include "operator/peers/apply.h"

#include "operator/peers/pod_files.h"
#include "registry/base/log.h"

namespace eurekapeer::peers {
namespace {

// Like `ObservedSet::run_step`, but also records a 500 as a transient fault, since on a write it
// may concern only that object. Returns whether `write` succeeded.
bool attempt_write(ObservedSet& set, const std::function<SpecResult<void>()>& write) try {
  return set.run_step(write).has_value();
} catch (const kube::ApiError& error) {
  // A 500 occurs when an admission webhook is unreachable, for example.
  if (error.status != 500) throw;
  set.observation.fault = {.reason = "Retrying", .message = error.what(), .is_transient = true};
  return false;
}

// Writes `keyring` to the passwords Secret. Throws ApiError (409) if another operator wrote the
// Secret first.
SpecResult<void> save_keyring(const kube::Api& api, const ObservedMesh& mesh,
                              const Keyring& keyring) {
  Json empty_secret = kube::make_object(kube::kSecret, make_keyring_key(mesh.cluster));
  empty_secret["metadata"]["labels"][kClusterLabel] = mesh.cluster.name;
  if (mesh.keyring_secret.is_null()) {
    api.create_object(kube::kSecret, keyring.to_secret(empty_secret));
    return {};
  }
  if (const auto ownership =
          kube::verify_ownership(mesh.keyring_secret, empty_secret, kClusterLabel);
      !ownership)
    return make_spec_error("NameTaken", ownership.error().message);
  const Json desired_secret = keyring.to_secret(mesh.keyring_secret);
  if (desired_secret != mesh.keyring_secret) api.replace_object(kube::kSecret, desired_secret);
  return {};
}

void apply_set(Writers& writers, ObservedSet& set, const SetPlan& plan) {
  for (const DesiredObject& desired_object : plan.objects) {
    const bool is_written = attempt_write(set, [&]() -> SpecResult<void> {
      auto live_object = writers.applier.ensure_object(desired_object.kind, desired_object.object);
      if (!live_object) return make_spec_error("NameTaken", live_object.error().message);
      if (desired_object.kind.name == kube::kConfigMap.name)
        set.observation.revision = plan.revision;
      if (kube::get_key(*live_object) == set.get_child_key(std::string("-") + kMonitorUser)) {
        set.observation.monitor_version =
            kube::get_string(*live_object, {"metadata", "resourceVersion"});
      }
      if (desired_object.kind.name == kube::kStatefulSet.name)
        set.observation.stateful_set = std::move(*live_object);
      return {};
    });
    if (!is_written && desired_object.is_blocking) return;
  }
  if (plan.client_secrets.empty()) return;
  set.observation.namespace_faults =
      writers.distributor.distribute_secrets(plan.client_secrets, std::chrono::steady_clock::now());
  // Of the `namespace_faults`, only NameTaken, a conflict with a second release, sets the Stalled
  // condition.
  for (const auto& [ns, fault] : *set.observation.namespace_faults) {
    if (fault.reason == "NameTaken") set.observation.fault = fault;
  }
}

}  // namespace

void apply_plan(const kube::Api& api, Writers& writers, ObservedMesh& mesh, const MeshPlan& plan) {
  for (ObservedSet& set : mesh.managed_sets) {
    const Json patch = build_scale_patch(set.resource);
    if (patch.is_null()) continue;
    attempt_write(set, [&] {
      api.patch_object(kEurekaPeer, set.key, patch);
      return SpecResult<void>();
    });
  }
  if (!plan.has_passwords) return;
  // Passwords must be stored before they are distributed.
  if (!attempt_write(mesh.managed_sets[mesh.auth_set_index],
                     [&] { return save_keyring(api, mesh, plan.keyring); }))
    return;
  for (std::vector<ObservedSet>* sets : {&mesh.managed_sets, &mesh.external_sets}) {
    for (ObservedSet& set : *sets) {
      if (plan.sets.contains(set.key.name)) apply_set(writers, set, plan.sets.at(set.key.name));
    }
  }
}

void trigger_config_refresh(const kube::Api& api, const ObservedSet& set) {
  for (const Member& member : set.observation.members) {
    if (member.is_stale(set.observation.revision))
      refresh_pod_files(api, {set.key.ns, member.pod.name});
  }
}

void annotate_service_monitor(const kube::Api& api, const ObservedSet& set,
                              const std::string& service_monitor_name) try {
  constexpr kube::Kind kServiceMonitor{"monitoring.coreos.com/v1", "ServiceMonitor",
                                       "servicemonitors"};
  if (service_monitor_name.empty() || set.observation.monitor_version.empty()) return;
  Json patch;
  patch["metadata"]["annotations"]["eurekapeer.io/secret-version"] =
      set.observation.monitor_version;
  const auto live_object = api.get_object(kServiceMonitor, {set.key.ns, service_monitor_name});
  if (live_object && !kube::contains_desired(*live_object, patch))
    api.patch_object(kServiceMonitor, {set.key.ns, service_monitor_name}, patch);
} catch (const kube::ApiError& error) {
  base::log_warning("Cannot annotate ServiceMonitor {} after a password change: {}",
                    service_monitor_name, error.what());
}

void finish_rotation(const kube::Api& api, const ObservedMesh& mesh, Keyring& keyring) {
  const auto is_delivered = [](const ObservedSet& set) {
    return !set.observation.revision.empty() &&
           std::ranges::all_of(set.observation.members, [&](const Member& member) {
             return member.revision == set.observation.revision;
           });
  };
  if (!keyring.is_rotating() || !std::ranges::all_of(mesh.managed_sets, is_delivered)) return;
  // Only stored passwords have been delivered. A rotation that began in this pass finishes in a
  // later pass.
  if (keyring.to_secret(mesh.keyring_secret) != mesh.keyring_secret) return;
  keyring.confirm_delivery(std::chrono::system_clock::now());
  // A failed `save_keyring` aborts the pass, so that no status reports a rotation that is not
  // stored.
  if (const auto result = save_keyring(api, mesh, keyring); !result)
    throw std::runtime_error(result.error().message);
}

}  // namespace eurekapeer::peers
