#pragma once

#include "registry/core/time.h"

namespace eurekapeer::replication {

// The settings table documents each field, and reads its default value from this struct.
struct ReplicationOptions {
  std::size_t queue_size = 10'000;
  core::Duration repair_interval = std::chrono::seconds(2);
  core::Duration start_timeout = std::chrono::seconds(10);
};

}  // namespace eurekapeer::replication
