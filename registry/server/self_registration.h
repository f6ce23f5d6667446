#pragma once

#include <cstdint>
#include <optional>

#include "registry/base/periodic_task.h"
#include "registry/node/node.h"
#include "registry/settings/settings.h"

namespace eurekapeer::server {

// Returns the instance that represents this server, with the fields that Spring would set.
protocol::Instance build_self_instance(const settings::Settings& settings,
                                       protocol::Timestamp start_time);

// Keeps this server registered in its own registry for the lifetime of this object.
class SelfRegistration {
 public:
  SelfRegistration(node::Node& node, protocol::Instance self);
  ~SelfRegistration();
  SelfRegistration(const SelfRegistration&) = delete;
  SelfRegistration& operator=(const SelfRegistration&) = delete;

 private:
  node::Node& node_;
  protocol::Instance self_;
  std::optional<base::PeriodicTask> renewer_;
};

}  // namespace eurekapeer::server
