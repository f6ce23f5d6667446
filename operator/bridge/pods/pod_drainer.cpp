#include "operator/bridge/pods/pod_drainer.h"

#include <algorithm>
#include <ranges>

namespace eurekapeer::bridge {

using protocol::Status;

PodDrainer::PodDrainer(const BridgeInputs& inputs, kube::WorkQueue& queue, const kube::Json& status)
    : inputs_(inputs), queue_(queue), withdrawals_(parse_withdrawals(status)) {}

PodDrainer::Withdrawals PodDrainer::parse_withdrawals(const kube::Json& status) {
  Withdrawals withdrawals;
  for (const kube::Json& withdrawal_json : kube::get_field(status, {"withdrawing"})) {
    const auto get_string_field = [&](const char* field_name) {
      return kube::get_string(withdrawal_json, {field_name});
    };
    withdrawals[{get_string_field("app"), get_string_field("id")}] = {
        {get_string_field("namespace"), get_string_field("pod")},
        get_string_field("uid"),
        get_string_field("address"),
        kube::get_bool(withdrawal_json, {"overridden"}) ? OverrideState::recorded
                                                        : OverrideState::none};
  }
  return withdrawals;
}

void PodDrainer::begin_withdrawal(const PodIdentity& pod) {
  if (!inputs_.spec.get()->should_follow_pods || inputs_.find_informers(pod.key.ns) == nullptr)
    return;
  const std::scoped_lock lock(mutex_);
  for (const SelfRegisteredInstance& instance : inputs_.find_pod_instances(pod)) {
    Withdrawal& withdrawal = withdrawals_[instance.key];
    withdrawal = {pod.key, pod.uid, instance.ip, withdrawal.override_state};
  }
}

void PodDrainer::on_pod_changed(const kube::ObjectKey& key) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::contains(withdrawals_ | std::views::values, key, &Withdrawal::pod))
    queue_.add_key(key);
}

void PodDrainer::on_status_published(const kube::Json& status) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, stored_withdrawal] : parse_withdrawals(status)) {
    const auto iterator = withdrawals_.find(key);
    if (stored_withdrawal.override_state == OverrideState::none || iterator == withdrawals_.end() ||
        iterator->second.override_state != OverrideState::intended)
      continue;
    iterator->second.override_state = OverrideState::recorded;
    queue_.add_key(iterator->second.pod);
  }
}

void PodDrainer::enqueue_resync() {
  for (const auto& [key, withdrawal] : get_withdrawals()) queue_.add_key(withdrawal.pod);
}

void PodDrainer::reconcile_key(const kube::ObjectKey& pod) {
  const auto registry = inputs_.registry.get();
  if (!registry->has_list() || inputs_.is_awaiting_sync(pod.ns)) return;
  for (const auto& [key, withdrawal] : get_withdrawals(pod)) {
    if (!advance_withdrawal(*registry->connection, key, withdrawal)) continue;
    const std::scoped_lock lock(mutex_);
    // A newer pod with the same instance id may have started terminating in the meantime.
    if (withdrawals_.at(key).uid == withdrawal.uid) withdrawals_.erase(key);
  }
}

void PodDrainer::release_overrides() {
  const auto registry = inputs_.registry.get()->connection;
  for (const auto& [key, withdrawal] : get_withdrawals()) {
    if (withdrawal.override_state != OverrideState::recorded || !registry) continue;
    require_ok_or_not_found(registry->override_status(key.first, key.second, std::nullopt));
  }
}

PodDrainer::Withdrawals PodDrainer::get_withdrawals(
    const std::optional<kube::ObjectKey>& pod_filter) const {
  const std::scoped_lock lock(mutex_);
  Withdrawals selected_withdrawals;
  std::ranges::copy_if(withdrawals_,
                       std::inserter(selected_withdrawals, selected_withdrawals.end()),
                       [&](const auto& key_and_withdrawal) {
                         return !pod_filter || key_and_withdrawal.second.pod == *pod_filter;
                       });
  return selected_withdrawals;
}

// Returns whether the withdrawal is complete. Fetches the instance again, since a replacement pod
// may have registered the same id after the last poll.
bool PodDrainer::advance_withdrawal(client::Connection& registry, const protocol::InstanceKey& key,
                                    const Withdrawal& withdrawal) {
  const auto& [app, id] = key;
  const auto response = registry.fetch_instance(app, id);
  require_ok_or_not_found(response);
  const bool is_recorded = withdrawal.override_state == OverrideState::recorded;
  if (!response || response->applications.instances.empty()) {
    // An override survives an eviction, and would apply to the next pod with this id.
    if (is_recorded) require_ok_or_not_found(registry.override_status(app, id, std::nullopt));
    return true;
  }
  const SelfRegisteredInstance instance =
      SelfRegisteredInstance::from_instance(response->applications.instances.front());

  const std::optional<Pod> pod = inputs_.find_pod(withdrawal.pod);
  const bool is_same_pod = pod && pod->uid == withdrawal.uid;
  const auto owner_pod = inputs_.pods.find_newest_owner(instance);
  const bool is_id_reused =
      instance.ip != withdrawal.ip || (owner_pod && owner_pod->uid != withdrawal.uid);
  if (is_id_reused || inputs_.find_informers(withdrawal.pod.ns) == nullptr) {
    if (is_recorded) require_ok_or_not_found(registry.override_status(app, id, std::nullopt));
    return true;
  }
  if (!is_same_pod || pod->is_finished || pod->has_released_ip(withdrawal.ip)) {
    require_ok_or_not_found(registry.cancel_registration(app, id));
    return true;
  }
  const Status overridden_status = instance.server_fields.overridden_status;
  if (overridden_status != Status::unknown && overridden_status != Status::up) return false;
  if (is_recorded) {
    require_ok_or_not_found(registry.override_status(app, id, Status::out_of_service));
  } else {
    const std::scoped_lock lock(mutex_);
    withdrawals_.at(key).override_state = OverrideState::intended;
  }
  return false;
}

void PodDrainer::write_status(kube::Json& status) const {
  for (const auto& [key, withdrawal] : get_withdrawals()) {
    status["withdrawing"].push_back(
        {{"app", key.first},
         {"id", key.second},
         {"namespace", withdrawal.pod.ns},
         {"pod", withdrawal.pod.name},
         {"uid", withdrawal.uid},
         {"address", withdrawal.ip},
         {"overridden", withdrawal.override_state != OverrideState::none}});
  }
}

}  // namespace eurekapeer::bridge
