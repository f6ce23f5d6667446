#pragma once

#include "operator/bridge/import/importer.h"
#include "operator/bridge/pods/pod_drainer.h"
#include "operator/bridge/pods/pod_holder.h"
#include "operator/bridge/pods/readiness_gates.h"
#include "operator/kube/report.h"
#include "registry/base/periodic_task.h"

namespace eurekapeer::bridge {

// Runs one EurekaBridge: a Eureka client that acts on behalf of pods. It compares the registry with
// the cluster, so it needs no record of its earlier writes.
//
// This class only routes changes to the controllers, starts their resyncs, and aggregates their
// status. Each controller has its own queue and workers, so controllers cannot block each other.
// Thread-safe.
class Bridge {
 public:
  // `on_report` is called whenever the report changes.
  Bridge(const kube::Api& api, const InformerRegistry& informer_registry,
         const kube::Json& resource, std::string bridge_id, std::function<void()> on_report,
         std::stop_token stop_token);
  ~Bridge() { stop_threads(); }
  Bridge(const Bridge&) = delete;
  Bridge& operator=(const Bridge&) = delete;

  // Requires that `spec.cluster` is unchanged.
  void update_spec(BridgeSpec spec);
  void handle_change(ChangeKind change_kind, const kube::ObjectKey& key);
  // Returns the latest report, or nullopt until the bridge has processed `generation` of its spec.
  [[nodiscard]] std::optional<kube::StatusReport> get_report(const kube::Generation& generation);

  // Must be called after the API server has stored `StatusReport::fields` as `status`.
  void on_status_published(const kube::Json& status) { drainer_.on_status_published(status); }

  // Stops the workers and removes the bridge's instances and overrides from the registry. If the
  // registry is unreachable, the leases expire instead.
  void withdraw_instances();

  [[nodiscard]] std::string get_cluster() const { return inputs_.spec.get()->cluster; }

 private:
  void on_registry_change(const protocol::Instance& instance);
  void on_poll(const RegistryState& registry);
  std::optional<Pod> index_pod(const kube::ObjectKey& key);
  void on_pod_changed(const kube::ObjectKey& key);
  void enqueue_pod(const kube::ObjectKey& key, const std::optional<Pod>& pod);
  void request_resync();
  kube::Duration run_supervisor_step();
  void enqueue_resync();
  void update_report(const BridgeSpec& spec);
  [[nodiscard]] kube::Condition compute_ready_condition(const BridgeSpec& spec,
                                                        std::size_t rejection_count) const;
  void stop_threads();

  std::function<void()> on_report_;
  BridgeInputs inputs_;
  kube::WorkQueue export_queue_;
  kube::WorkQueue import_queue_;
  kube::WorkQueue hold_queue_;
  kube::WorkQueue drain_queue_;
  kube::WorkQueue gate_queue_;
  AppSources app_sources_;
  Exporter exporter_;
  Importer importer_;
  PodHolder holder_;
  PodDrainer drainer_;
  ReadinessGates gates_;

  std::atomic<bool> has_polled_ = false;
  std::atomic<bool> is_resync_requested_ = false;
  // Serializes index updates, so a stale pod state cannot overwrite a newer entry of
  // `inputs_.pods`.
  std::mutex pods_mutex_;
  // Only the supervisor thread accesses `is_synced_`, `is_initial_sync_done_`, `next_resync_time_`
  // and `next_rewrite_time_`.
  bool is_synced_ = false;
  bool is_initial_sync_done_ = false;
  kube::Instant next_resync_time_;
  kube::Instant next_rewrite_time_;

  std::mutex mutex_;  // Guards `report_`.
  std::optional<std::pair<kube::Generation, kube::StatusReport>> report_;

  base::PeriodicTask supervisor_;
  std::vector<std::jthread> threads_;
};

}  // namespace eurekapeer::bridge
