#include "registry/client/balancer.h"

namespace eurekapeer::client {

std::string_view get_zone(const protocol::Instance& instance) {
  if (const auto zone = instance.metadata.find("zone"); zone != instance.metadata.end()) {
    return zone->second;
  }
  const auto zone = instance.amazon_metadata.find("availability-zone");
  return zone == instance.amazon_metadata.end() ? std::string_view() : zone->second;
}

void Balancer::update_instance(const protocol::Instance& instance) {
  AppInstances& app_instances = apps_[instance.app];
  app_instances.same_zone_instances.erase(instance.id);
  app_instances.other_zone_instances.erase(instance.id);
  if (instance.server_fields.action != protocol::Action::deleted &&
      instance.server_fields.status == protocol::Status::up) {
    InstancesById& instances_by_id = !zone_.empty() && get_zone(instance) == zone_
                                         ? app_instances.same_zone_instances
                                         : app_instances.other_zone_instances;
    instances_by_id.emplace(
        instance.id,
        protocol::ListedInstance{protocol::PackedInstance(instance), instance.server_fields});
  }
  if (app_instances.same_zone_instances.empty() && app_instances.other_zone_instances.empty())
    apps_.erase(instance.app);
}

std::optional<protocol::Instance> Balancer::choose_instance(std::string_view app) {
  const auto iterator = apps_.find(protocol::normalize_app_name(app));
  if (iterator == apps_.end()) return std::nullopt;
  auto& [same_zone_instances, other_zone_instances, last_chosen_id] = iterator->second;
  const InstancesById& instances_by_id =
      same_zone_instances.empty() ? other_zone_instances : same_zone_instances;
  auto next_iterator = instances_by_id.upper_bound(last_chosen_id);
  if (next_iterator == instances_by_id.end()) next_iterator = instances_by_id.begin();
  last_chosen_id = next_iterator->first;
  protocol::Instance chosen_instance;
  next_iterator->second.unpack_into(chosen_instance);
  return chosen_instance;
}

}  // namespace eurekapeer::client
