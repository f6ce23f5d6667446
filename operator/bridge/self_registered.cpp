#include "operator/bridge/self_registered.h"

#include "registry/net/dns.h"

namespace eurekapeer::bridge {

SelfRegisteredInstance SelfRegisteredInstance::from_instance(const protocol::Instance& instance) {
  // Java formats an IPv6 address without zero compression, and Kubernetes with it.
  return {{instance.app, instance.id},
          net::canonicalize_address(instance.ip),
          instance.ip,
          instance.port,
          instance.secure_port,
          instance.server_fields,
          instance.vip};
}

bool SelfRegisteredInstance::is_registered_since(kube::WallTime start_time) const {
  return kube::WallTime(std::chrono::milliseconds(server_fields.registration_timestamp)) >=
         start_time;
}

std::vector<std::string> SelfRegisteredIndex::record_instance(const protocol::Instance& instance) {
  const std::scoped_lock lock(mutex_);
  const protocol::InstanceKey key(instance.app, instance.id);
  std::vector<std::string> affected_ips;
  if (const auto previous_entry = instances_by_key_.extract(key)) {
    keys_by_ip_.erase({affected_ips.emplace_back(previous_entry.mapped().ip), key});
  }
  if (instance.server_fields.action != protocol::Action::deleted &&
      !instance.metadata.contains(protocol::kBridgeKey)) {
    const SelfRegisteredInstance& added_instance = instances_by_key_[key] =
        SelfRegisteredInstance::from_instance(instance);
    keys_by_ip_.emplace(affected_ips.emplace_back(added_instance.ip), key);
  }
  return affected_ips;
}

std::vector<SelfRegisteredInstance> SelfRegisteredIndex::find_by_ip(const std::string& ip) const {
  const std::scoped_lock lock(mutex_);
  std::vector<SelfRegisteredInstance> instances;
  for (auto iterator = keys_by_ip_.lower_bound({ip, {}});
       iterator != keys_by_ip_.end() && iterator->first == ip; ++iterator) {
    instances.push_back(instances_by_key_.at(iterator->second));
  }
  return instances;
}

std::vector<SelfRegisteredInstance> SelfRegisteredIndex::find_by_app(const std::string& app) const {
  const std::scoped_lock lock(mutex_);
  std::vector<SelfRegisteredInstance> instances;
  for (auto iterator = instances_by_key_.lower_bound({app, ""});
       iterator != instances_by_key_.end() && iterator->first.first == app; ++iterator) {
    instances.push_back(iterator->second);
  }
  return instances;
}

std::set<std::string> SelfRegisteredIndex::get_apps() const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> apps;
  for (const auto& [key, instance] : instances_by_key_) apps.insert(apps.end(), key.first);
  return apps;
}

}  // namespace eurekapeer::bridge
