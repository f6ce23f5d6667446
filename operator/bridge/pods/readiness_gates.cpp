#include "operator/bridge/pods/readiness_gates.h"

#include "registry/base/time_format.h"

namespace eurekapeer::bridge {
namespace {

bool has_closed_gate(const std::optional<Pod>& pod) {
  return pod && pod->has_gate && !pod->is_gate_open && !pod->is_terminating && !pod->is_finished;
}

}  // namespace

void ReadinessGates::reconcile_key(const kube::ObjectKey& key) {
  const std::optional<Pod> pod = inputs_.find_pod(key);
  if (!has_closed_gate(pod)) return;
  if (!is_listed(*pod)) {
    const std::scoped_lock lock(mutex_);
    unlisted_pods_.insert(key);
    return;
  }
  const kube::Json open_condition{
      {"type", kReadinessGateType},
      {"status", "True"},
      {"lastTransitionTime", base::format_rfc3339(std::chrono::system_clock::now())}};
  inputs_.api.apply_status(kube::kPod, key, {{"conditions", kube::Json::array({open_condition})}});
}

void ReadinessGates::on_pod_changed(const kube::ObjectKey& key) {
  if (has_closed_gate(inputs_.find_pod(key))) queue_.add_key(key);
}

void ReadinessGates::on_registry_changed() {
  const std::scoped_lock lock(mutex_);
  for (const kube::ObjectKey& key : std::exchange(unlisted_pods_, {})) queue_.add_key(key);
}

bool ReadinessGates::is_listed(const Pod& pod) const {
  const auto is_up = [](const SelfRegisteredInstance& instance) {
    return instance.server_fields.status == protocol::Status::up;
  };
  return exporter_.is_pod_listed_up(pod) ||
         std::ranges::any_of(inputs_.find_pod_instances(pod), is_up);
}

}  // namespace eurekapeer::bridge
