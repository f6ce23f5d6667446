#pragma once

#include <map>
#include <mutex>
#include <set>

#include "operator/kube/object.h"

namespace eurekapeer::bridge {

// Tracks which namespaces contribute instances to each app, through Services or pods. Thread-safe.
// Does no I/O.
class AppSources {
 public:
  using Names = std::set<std::string>;

  // Replaces the set of apps to which `object` contributes instances.
  void record_apps(const kube::Kind& kind, const kube::ObjectKey& object, const Names& apps);

  // Returns the apps that have instances from more than one namespace, with those namespaces.
  [[nodiscard]] std::map<std::string, Names> find_shared_apps() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<std::string_view, kube::ObjectKey>, Names>
      apps_by_object_;  // App names, keyed by resource kind and object key.
  // Object counts, keyed by app name and then by namespace.
  std::map<std::string, std::map<std::string, int>> source_counts_;
};

}  // namespace eurekapeer::bridge
