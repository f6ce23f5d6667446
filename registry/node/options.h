#pragma once

#include "registry/cache/options.h"
#include "registry/core/options.h"
#include "registry/replication/options.h"

namespace eurekapeer::node {

// The settings table documents each field, and reads its default value from this struct.
struct NodeOptions {
  core::RegistryOptions core;
  cache::CacheOptions cache;
  replication::ReplicationOptions replication;
  std::size_t max_event_count = 10'000;
  std::size_t max_watched_apps = 1000;
  core::Duration peer_lost_timeout = std::chrono::seconds(15);
};

}  // namespace eurekapeer::node
