#pragma once

#include "registry/base/periodic_task.h"
#include "registry/net/server/http_server.h"
#include "registry/node/node.h"

namespace eurekapeer::server {

// Disconnects the slowest readers when outdated lists exceed both `max_stalled_bytes` and the cache
// size, and releases freed memory to the operating system after usage decreases.
class MemoryGuard {
 public:
  MemoryGuard(node::Node& node, net::HttpServer& http_server, std::size_t max_stalled_bytes);

 private:
  void check_memory();

  node::Node& node_;
  net::HttpServer& http_server_;
  std::size_t max_stalled_bytes_;
  std::size_t peak_bytes_ = 0;  // The peak usage since the last release_free_memory().
  std::size_t last_bytes_ = 0;
  base::PeriodicTask checker_;
};

}  // namespace eurekapeer::server
