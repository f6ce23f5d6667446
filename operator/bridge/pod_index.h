#pragma once

#include <map>
#include <mutex>
#include <set>

#include "operator/bridge/pod.h"

namespace eurekapeer::bridge {

// Indexes pods by IP address. Thread-safe. Does no I/O.
class PodIndex {
 public:
  // Records the current state of `pod`, or its deletion if it is nullopt. Returns the previous
  // entry for `key`.
  std::optional<PodIdentity> record_pod(const kube::ObjectKey& key, const std::optional<Pod>& pod);

  [[nodiscard]] std::set<kube::ObjectKey> get_keys() const;
  [[nodiscard]] std::vector<PodIdentity> find_by_ip(const std::string& ip) const;

  // Returns the newest pod that owns `instance`. A terminating pod can still report an address that
  // a newer pod has reused.
  [[nodiscard]] std::optional<PodIdentity> find_newest_owner(
      const SelfRegisteredInstance& instance) const;

 private:
  mutable std::mutex mutex_;
  std::map<kube::ObjectKey, PodIdentity> pods_by_key_;
  std::set<std::pair<std::string, kube::ObjectKey>> keys_by_ip_;
};

}  // namespace eurekapeer::bridge
