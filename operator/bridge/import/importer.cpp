#include "operator/bridge/import/importer.h"

#include <fmt/format.h>

#include "operator/bridge/import/objects.h"
#include "operator/kube/report.h"
#include "registry/base/text.h"

namespace eurekapeer::bridge {
namespace {

// `kMaxImportCount` limits the imported apps, because any client can register arbitrary apps and
// each Service consumes a cluster IP.
constexpr std::size_t kMaxImportCount = 1000;

// `kMaxImportErrorCount` limits `import_errors_by_app_`, and thus the number of Events after a
// ResourceQuota is exhausted.
constexpr std::size_t kMaxImportErrorCount = 100;

std::string format_limit_message() {
  return fmt::format("spec.import.apps matches more than the limit of {} apps", kMaxImportCount);
}

std::pair<std::string, std::string> get_name_and_version(const kube::Json& object) {
  return {kube::get_key(object).name, kube::get_string(object, {"metadata", "resourceVersion"})};
}

}  // namespace

Importer::Importer(const BridgeInputs& inputs, kube::WorkQueue& queue)
    : inputs_(inputs), queue_(queue), applier_(inputs.api, kImportLabel) {}

bool Importer::should_import(const std::string& app) const {
  return protocol::matches_any_app_pattern(inputs_.spec.get()->imported_apps, app);
}

void Importer::on_app_changed(const std::string& app) {
  if (should_import(app)) queue_.add_key({.name = app});
}

void Importer::reconcile_key(const kube::ObjectKey& app) try {
  {
    const std::scoped_lock lock(mutex_);
    applied_versions_.erase(app.name);
  }
  if (!inputs_.registry.get()->has_list()) return;
  if (app.name.empty()) return enqueue_outdated_apps();
  // `spec.import.apps` may have changed while `app` was queued.
  if (!should_import(app.name)) return;
  if (const auto result = sync_app(app.name); !result)
    record_import_error(app.name, result.error());
} catch (const kube::ApiError& error) {
  // A rejected import is retried at the next resync. Other errors are rethrown, so the queue
  // retries them.
  if (!error.is_rejection() || app.name.empty()) throw;
  record_import_error(app.name, error.what());
}

// Lists the imported Services and EndpointSlices, and queues only the apps whose resourceVersions
// differ from `applied_versions_`.
void Importer::enqueue_outdated_apps() {
  const std::unique_lock exclusive_lock(resync_mutex_);
  const kube::ObjectKey bridge = inputs_.spec.get()->key;
  const std::string label_selector = fmt::format("{}={}", kImportLabel, bridge.name);
  std::set<std::string> apps;
  std::map<std::string, Versions> versions_by_service;
  inputs_.api.list_objects(
      {kube::kService, bridge.ns, label_selector}, [&](const kube::Json& service) {
        const std::string app =
            kube::get_string(service, {"metadata", "annotations", kImportedAppAnnotation});
        const kube::ObjectKey key = kube::get_key(service);
        if (!app.empty() && should_import(app)) {
          apps.insert(app);
          versions_by_service[key.name].insert(get_name_and_version(service));
        } else {
          remove_slices(key.name, {});
          inputs_.api.delete_object(kube::kService, key);
        }
      });
  inputs_.api.list_objects({kube::kEndpointSlice, bridge.ns, label_selector}, [&](const kube::Json&
                                                                                      slice) {
    versions_by_service[kube::get_string(slice, {"metadata", "labels", kube::kServiceNameLabel})]
        .insert(get_name_and_version(slice));
  });

  const std::scoped_lock lock(mutex_);
  imported_apps_ = apps;
  for (const std::string& app : inputs_.self_registered.get_apps()) {
    if (should_import(app)) apps.insert(app);
  }
  std::erase_if(applied_versions_, [&](const auto& app) {
    return app.second != versions_by_service[make_service_name(app.first)];
  });
  for (const std::string& app : apps) {
    if (!applied_versions_.contains(app)) queue_.add_low_priority_key({.name = app});
  }
  std::erase_if(import_errors_by_app_,
                [&](const auto& error_entry) { return !apps.contains(error_entry.first); });
  if (apps.size() <= kMaxImportCount) is_over_limit_ = false;
}

std::expected<void, std::string> Importer::sync_app(const std::string& app) {
  const std::shared_lock shared_lock(resync_mutex_);
  const std::vector<SelfRegisteredInstance> instances = inputs_.self_registered.find_by_app(app);
  std::unique_lock lock(mutex_);
  const bool is_first_import = !imported_apps_.contains(app);
  if (is_first_import && instances.empty()) return {};
  if (is_first_import && imported_apps_.size() >= kMaxImportCount) {
    if (std::exchange(is_over_limit_, true)) return {};
    lock.unlock();
    emit_warning("Some apps are not imported: " + format_limit_message());
    return {};
  }
  lock.unlock();

  const AppImport desired_import = build_import(*inputs_.spec.get(), app, instances);
  const auto live_service = applier_.ensure_object(kube::kService, desired_import.service);
  if (!live_service) return std::unexpected(live_service.error().message);
  Versions versions{get_name_and_version(*live_service)};
  lock.lock();
  imported_apps_.insert(app);
  lock.unlock();
  std::set<std::string> slice_names;
  for (const kube::Json& slice : desired_import.slices) {
    slice_names.insert(kube::get_key(slice).name);
    const auto live_slice = applier_.ensure_object(kube::kEndpointSlice, slice);
    if (!live_slice) return std::unexpected(live_slice.error().message);
    versions.insert(get_name_and_version(*live_slice));
  }
  // After a first import, stale EndpointSlices are deleted by the next resync.
  if (!is_first_import) remove_slices(kube::get_key(desired_import.service).name, slice_names);

  lock.lock();
  applied_versions_[app] = std::move(versions);
  if (desired_import.skipped_addresses.empty()) {
    import_errors_by_app_.erase(app);
    return {};
  }
  return std::unexpected(
      fmt::format("{} instance addresses are not valid in an EndpointSlice, including {}",
                  desired_import.skipped_addresses.size(),
                  text::quote_text(desired_import.skipped_addresses.front())));
}

void Importer::remove_slices(const std::string& service,
                             const std::set<std::string>& retained_names) const {
  const kube::ObjectKey bridge = inputs_.spec.get()->key;
  const std::string label_selector =
      fmt::format("{}={},{}={}", kImportLabel, bridge.name, kube::kServiceNameLabel, service);
  inputs_.api.list_objects({kube::kEndpointSlice, bridge.ns, label_selector},
                           [&](const kube::Json& slice) {
                             const kube::ObjectKey key = kube::get_key(slice);
                             if (!retained_names.contains(key.name))
                               inputs_.api.delete_object(kube::kEndpointSlice, key);
                           });
}

void Importer::record_import_error(const std::string& app, const std::string& reason) {
  {
    const std::scoped_lock lock(mutex_);
    if (import_errors_by_app_.size() >= kMaxImportErrorCount &&
        !import_errors_by_app_.contains(app))
      return;
    if (std::exchange(import_errors_by_app_[app], reason) == reason) return;
  }
  emit_warning(fmt::format("App {}: {}", text::quote_text(app), reason));
}

void Importer::emit_warning(const std::string& message) const {
  const auto spec = inputs_.spec.get();
  kube::emit_warning(inputs_.api, kEurekaBridge, spec->key, spec->generation.uid, "NotImported",
                     message);
}

void Importer::write_status(kube::Json& status) const {
  const std::scoped_lock lock(mutex_);
  status["imported"] = imported_apps_.size();
  if (is_over_limit_)
    status["refused"].push_back({{"app", "*"}, {"reason", format_limit_message()}});
  for (const auto& [app, reason] : import_errors_by_app_)
    status["refused"].push_back({{"app", app}, {"reason", reason}});
}

}  // namespace eurekapeer::bridge
