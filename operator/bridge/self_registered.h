#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "operator/bridge/objects.h"
#include "registry/protocol/packed.h"

namespace eurekapeer::bridge {

// An instance that registered itself, from a pod or any other host.
struct SelfRegisteredInstance {
  protocol::InstanceKey key;
  std::string ip;
  std::string reported_ip;  // The address in the registration, before canonicalization.
  protocol::Port port;
  protocol::Port secure_port;
  protocol::ServerFields server_fields;
  std::string vip;

  static SelfRegisteredInstance from_instance(const protocol::Instance& instance);

  [[nodiscard]] bool is_registered_since(kube::WallTime start_time) const;
};

// Indexes the registry's instances that no bridge registered. Thread-safe. Does no I/O.
class SelfRegisteredIndex {
 public:
  // Records a change to `instance`. Returns the affected IP addresses.
  std::vector<std::string> record_instance(const protocol::Instance& instance);

  [[nodiscard]] std::vector<SelfRegisteredInstance> find_by_ip(const std::string& ip) const;
  [[nodiscard]] std::vector<SelfRegisteredInstance> find_by_app(const std::string& app) const;
  [[nodiscard]] std::set<std::string> get_apps() const;

 private:
  mutable std::mutex mutex_;
  std::map<protocol::InstanceKey, SelfRegisteredInstance> instances_by_key_;
  std::set<std::pair<std::string, protocol::InstanceKey>> keys_by_ip_;
};

}  // namespace eurekapeer::bridge
