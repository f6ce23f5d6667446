#include "operator/bridge/pod_index.h"

#include <ranges>

namespace eurekapeer::bridge {

std::optional<PodIdentity> PodIndex::record_pod(const kube::ObjectKey& key,
                                                const std::optional<Pod>& pod) {
  const std::scoped_lock lock(mutex_);
  std::optional<PodIdentity> previous_identity;
  // A pod that temporarily has no address keeps its previous entry, so that the address change is
  // detected.
  const auto iterator = pods_by_key_.find(key);
  if (pod && !pod->is_finished && pod->ips.empty() && iterator != pods_by_key_.end() &&
      iterator->second.uid == pod->uid) {
    return iterator->second;
  }
  if (const auto previous_entry = pods_by_key_.extract(key)) {
    for (const std::string& ip : previous_entry.mapped().ips) keys_by_ip_.erase({ip, key});
    previous_identity = std::move(previous_entry.mapped());
  }
  if (pod && !pod->is_finished) {
    pods_by_key_.emplace(key, *pod);
    for (const std::string& ip : pod->ips) keys_by_ip_.emplace(ip, key);
  }
  return previous_identity;
}

std::set<kube::ObjectKey> PodIndex::get_keys() const {
  const std::scoped_lock lock(mutex_);
  return {std::from_range, pods_by_key_ | std::views::keys};
}

std::vector<PodIdentity> PodIndex::find_by_ip(const std::string& ip) const {
  const std::scoped_lock lock(mutex_);
  std::vector<PodIdentity> pods;
  for (auto iterator = keys_by_ip_.lower_bound({ip, {}});
       iterator != keys_by_ip_.end() && iterator->first == ip; ++iterator) {
    pods.push_back(pods_by_key_.at(iterator->second));
  }
  return pods;
}

std::optional<PodIdentity> PodIndex::find_newest_owner(
    const SelfRegisteredInstance& instance) const {
  std::optional<PodIdentity> newest_pod;
  for (PodIdentity& pod : find_by_ip(instance.ip)) {
    if (pod.owns_instance(instance) &&
        (!newest_pod || pod.creation_time > newest_pod->creation_time))
      newest_pod = std::move(pod);
  }
  return newest_pod;
}

}  // namespace eurekapeer::bridge
