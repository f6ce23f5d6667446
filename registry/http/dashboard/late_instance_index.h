#pragma once

#include <absl/container/flat_hash_map.h>

#include "registry/node/node.h"

namespace eurekapeer::http::dashboard {

// Maps each instance that has missed heartbeats to the time since its last heartbeat.
class LateInstanceIndex {
 public:
  explicit LateInstanceIndex(node::Node& node) : late_instances_(node.get_late_instances()) {
    for (const auto& [record, time_since_heartbeat] : late_instances_)
      heartbeat_ages_[record->instance.get_key()] = time_since_heartbeat;
  }

  [[nodiscard]] std::optional<core::Duration> find_heartbeat_age(const core::Record& record) const {
    const auto iterator = late_instances_.empty() ? heartbeat_ages_.end()
                                                  : heartbeat_ages_.find(record.instance.get_key());
    return iterator != heartbeat_ages_.end() ? std::optional(iterator->second) : std::nullopt;
  }

 private:
  std::vector<node::LateInstance> late_instances_;  // Owns the keys of `heartbeat_ages_`.
  absl::flat_hash_map<core::InstanceKeyView, core::Duration> heartbeat_ages_;
};

}  // namespace eurekapeer::http::dashboard
