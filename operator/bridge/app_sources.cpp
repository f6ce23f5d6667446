#include "operator/bridge/app_sources.h"

namespace eurekapeer::bridge {

void AppSources::record_apps(const kube::Kind& kind, const kube::ObjectKey& object,
                             const Names& apps) {
  const std::scoped_lock lock(mutex_);
  if (const auto previous_entry = apps_by_object_.extract({kind.name, object})) {
    for (const std::string& app : previous_entry.mapped()) {
      auto& namespaces = source_counts_.at(app);
      if (--namespaces.at(object.ns) == 0) namespaces.erase(object.ns);
      if (namespaces.empty()) source_counts_.erase(app);
    }
  }
  if (!apps.empty()) apps_by_object_[{kind.name, object}] = apps;
  for (const std::string& app : apps) ++source_counts_[app][object.ns];
}

std::map<std::string, AppSources::Names> AppSources::find_shared_apps() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, Names> shared_apps;
  for (const auto& [app, namespaces] : source_counts_) {
    if (namespaces.size() == 1) continue;
    for (const auto& [ns, source_count] : namespaces) shared_apps[app].insert(ns);
  }
  return shared_apps;
}

}  // namespace eurekapeer::bridge
