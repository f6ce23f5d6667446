#pragma once

#include <expected>
#include <map>
#include <set>
#include <shared_mutex>
#include <string>

#include "operator/bridge/inputs.h"
#include "operator/kube/applier.h"

namespace eurekapeer::bridge {

// Maintains a Service for each imported app. An app with no instances keeps its Service, so that
// the cluster IP stays valid for callers that have resolved it.
//
// The keys of its queue are apps. Thread-safe, as long as no two threads reconcile the same key.
class Importer {
 public:
  Importer(const BridgeInputs& inputs, kube::WorkQueue& queue);

  // Updates the Service and slices of `app`. An empty `app.name` resyncs all apps. Throws if a
  // Kubernetes request fails.
  void reconcile_key(const kube::ObjectKey& app);

  void on_app_changed(const std::string& app);
  void enqueue_resync() { queue_.add_low_priority_key({}); }

  void write_status(kube::Json& status) const;

 private:
  // The (name, resourceVersion) pairs of Kubernetes objects.
  using Versions = std::set<std::pair<std::string, std::string>>;

  [[nodiscard]] bool should_import(const std::string& app) const;
  void enqueue_outdated_apps();
  // Fails if an object has another owner, or if an address of `app` cannot be imported.
  std::expected<void, std::string> sync_app(const std::string& app);
  void remove_slices(const std::string& service, const std::set<std::string>& retained_names) const;
  void record_import_error(const std::string& app, const std::string& reason);
  void emit_warning(const std::string& message) const;

  const BridgeInputs& inputs_;
  kube::WorkQueue& queue_;
  kube::Applier applier_;
  // `enqueue_outdated_apps` locks `resync_mutex_` exclusively; `sync_app` takes a shared lock.
  std::shared_mutex resync_mutex_;
  // Guards `applied_versions_`, `is_over_limit_`, `imported_apps_` and `import_errors_by_app_`.
  // `mutex_` is never held during a request.
  mutable std::mutex mutex_;
  // The object versions after the last successful sync, keyed by app.
  std::map<std::string, Versions> applied_versions_;
  bool is_over_limit_ = false;
  std::set<std::string> imported_apps_;
  std::map<std::string, std::string> import_errors_by_app_;
};

}  // namespace eurekapeer::bridge
