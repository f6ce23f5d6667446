#pragma once

#include <map>

#include "registry/protocol/packed.h"

namespace eurekapeer::test {

// A model of a Java client's cache, used to verify deltas.
struct ClientCache {
  // Applies `delta`, and returns whether the hash of `instances` equals `delta.hash`.
  bool apply_delta(const protocol::Applications& delta) {
    for (const protocol::Instance& instance : delta.instances) {
      instances[{instance.app, instance.id}] = instance;
      if (instance.server_fields.action == protocol::Action::deleted)
        instances.erase({instance.app, instance.id});
    }
    protocol::StatusCounts status_counts;
    for (const auto& [key, instance] : instances)
      status_counts.increment_count(instance.server_fields.status);
    return status_counts.compute_hash() == delta.hash;
  }

  void replace_instances(const protocol::Applications& full_list) {
    instances.clear();
    apply_delta(full_list);
  }

  std::map<protocol::InstanceKey, protocol::Instance> instances;
};

}  // namespace eurekapeer::test
