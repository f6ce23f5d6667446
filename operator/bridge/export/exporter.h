#pragma once

#include <map>
#include <set>
#include <string>

#include "operator/bridge/app_sources.h"
#include "operator/bridge/export/export_state.h"
#include "operator/bridge/export/instances.h"
#include "operator/bridge/inputs.h"

namespace eurekapeer::bridge {

// Synchronizes the registry with the Services that match `kExportSelector`, which are the keys of
// its queue. Thread-safe: `mutex_` is never held during a request.
class Exporter {
 public:
  Exporter(const BridgeInputs& inputs, kube::WorkQueue& queue, AppSources& app_sources,
           std::string bridge_id);

  // Makes the registry list the desired instances of `service`. Throws if a registry request fails.
  void reconcile_key(const kube::ObjectKey& service);

  void on_address_changed(const std::string& ip);
  // Records `listed_instance` from a poll, and queues its Service if it changed or was deleted.
  void record_listed_instance(const protocol::Instance& listed_instance);
  // Queues all Services, which also renews their leases. `should_rewrite` registers every instance
  // again.
  void enqueue_resync(bool should_rewrite = false);

  // Returns the Services that have instances in the registry.
  [[nodiscard]] std::vector<kube::ObjectKey> get_services() const;
  // Returns whether the registry lists as UP an exported instance that routes to `pod`.
  [[nodiscard]] bool is_pod_listed_up(const Pod& pod) const;
  void write_status(kube::Json& status) const;

 private:
  struct ExportPlan {
    std::vector<RegistryWrite> writes;
    // The reason why some or all instances of the Service cannot be listed, or nullopt.
    std::optional<std::string> rejection_reason;
  };

  ExportPlan plan_export(const kube::ObjectKey& service, const RegistryState& registry);
  [[nodiscard]] ServiceInputs collect_service_inputs(const Service& service,
                                                     const NamespaceInformers& informers) const;
  [[nodiscard]] std::expected<ServiceExport, std::string> evaluate_service(
      const Service& service, const NamespaceInformers& informers,
      const ExportPolicy& policy) const;
  [[nodiscard]] std::set<protocol::InstanceKey> find_valid_keys(
      const Service& service, const NamespaceInformers& informers) const;
  void index_endpoints(const kube::ObjectKey& service,
                       const std::vector<ServiceExport::EndpointMapping>& endpoints);
  // Fails if the registry rejects an instance. Throws on any other failure, which is retried.
  std::expected<void, std::string> execute_writes(client::Connection& registry,
                                                  const std::vector<RegistryWrite>& writes);
  void record_result(const kube::ObjectKey& service,
                     const std::optional<std::string>& rejection_reason);

  const BridgeInputs& inputs_;
  kube::WorkQueue& queue_;
  AppSources& app_sources_;
  const std::string bridge_id_;
  // Guards `export_state_`, `pending_rewrites_`, `rejection_reasons_`, `endpoints_by_address_` and
  // `addresses_by_service_`.
  mutable std::mutex mutex_;
  ExportState export_state_;
  std::set<kube::ObjectKey> pending_rewrites_;
  std::map<kube::ObjectKey, std::string> rejection_reasons_;

  // Keyed by endpoint address and Service. `addresses_by_service_` is the reverse index.
  std::multimap<std::pair<std::string, kube::ObjectKey>, ServiceExport::EndpointMapping>
      endpoints_by_address_;
  std::map<kube::ObjectKey, std::vector<std::string>> addresses_by_service_;
};

}  // namespace eurekapeer::bridge
