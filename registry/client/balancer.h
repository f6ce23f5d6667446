#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "registry/protocol/packed.h"

namespace eurekapeer::client {

// Returns Spring's metadata value `zone`, else the Amazon availability zone, else an empty string.
std::string_view get_zone(const protocol::Instance& instance);

// Selects each app's UP instances round-robin: the instances in `zone`, or all instances if `zone`
// has no UP instance. Not thread-safe.
class Balancer {
 public:
  // An empty `zone` disables zone affinity.
  explicit Balancer(std::string zone) : zone_(std::move(zone)) {}

  // Applies a change reported by a Mirror.
  void update_instance(const protocol::Instance& instance);

  // `app` is case-insensitive.
  std::optional<protocol::Instance> choose_instance(std::string_view app);

 private:
  using InstancesById = std::map<std::string, protocol::ListedInstance>;

  struct AppInstances {
    InstancesById same_zone_instances;
    InstancesById other_zone_instances;
    std::string last_chosen_id;  // Unlike an index, an id stays valid across updates.
  };

  std::string zone_;
  std::map<std::string, AppInstances> apps_;  // Keyed by app name; omits apps with no UP instance.
};

}  // namespace eurekapeer::client
