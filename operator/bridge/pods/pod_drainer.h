#pragma once

#include "operator/bridge/inputs.h"

namespace eurekapeer::bridge {

// Withdraws a self-registered instance when its pod terminates. The keys of its queue are pods.
//
// A terminating pod's client still sends heartbeats, and would register again after a cancel. So
// its instance first gets an override, and is cancelled when the pod is deleted. The registry's
// lists do not show who set an override, so the bridge first records each override in
// `status.withdrawing`, from which a restarted operator resumes. Thread-safe: `mutex_` is never
// held during a request.
class PodDrainer {
 public:
  PodDrainer(const BridgeInputs& inputs, kube::WorkQueue& queue, const kube::Json& status);

  // Advances the withdrawal of each instance of `pod`. Throws if a registry request fails.
  void reconcile_key(const kube::ObjectKey& pod);

  // Records the instances of a terminating or deleted `pod`. The caller must then call
  // `on_pod_changed()`.
  void begin_withdrawal(const PodIdentity& pod);
  void begin_withdrawal_if_terminating(const std::optional<Pod>& pod) {
    if (pod && pod->is_terminating && !pod->is_finished) begin_withdrawal(*pod);
  }
  void on_pod_changed(const kube::ObjectKey& key);

  // Marks the overrides in `status`, which the API server has stored, as `OverrideState::recorded`.
  void on_status_published(const kube::Json& status);

  // Queues the pods whose withdrawal is in progress.
  void enqueue_resync();
  // Removes the overrides that this drainer has set, since no other component tracks them.
  void release_overrides();

  void write_status(kube::Json& status) const;

 private:
  // The progress of an override that the bridge sets. The override is sent to the registry only in
  // the state `recorded`.
  enum class OverrideState { none, intended, recorded };

  struct Withdrawal {
    kube::ObjectKey pod;
    std::string uid;
    std::string ip;
    OverrideState override_state = OverrideState::none;
  };
  using Withdrawals = std::map<protocol::InstanceKey, Withdrawal>;

  static Withdrawals parse_withdrawals(const kube::Json& status);
  bool advance_withdrawal(client::Connection& registry, const protocol::InstanceKey& key,
                          const Withdrawal& withdrawal);
  [[nodiscard]] Withdrawals get_withdrawals(
      const std::optional<kube::ObjectKey>& pod_filter = {}) const;

  const BridgeInputs& inputs_;
  kube::WorkQueue& queue_;
  mutable std::mutex mutex_;
  Withdrawals withdrawals_;
};

}  // namespace eurekapeer::bridge
