#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "registry/base/periodic_task.h"
#include "registry/client/balancer.h"
#include "registry/client/mirror.h"

namespace eurekapeer::client {

// Selects instances from a local copy of the registry, which a background thread refreshes every
// `options.interval`. While no server responds, the last copy is used. Thread-safe.
class Discovery {
 public:
  struct Options {
    std::string zone;  // The caller's zone, whose instances are preferred.
    std::chrono::milliseconds interval = std::chrono::seconds(30);
  };

  // Blocks for one attempt to fetch the registry. `connection` must outlive this object. Throws
  // std::invalid_argument unless `options.interval` is positive.
  Discovery(Connection& connection, const Options& options, ErrorCallback on_error = {});

  // Returns the next UP instance of `app`, or nullopt. Never blocks on the network.
  std::optional<protocol::Instance> choose(std::string_view app);

 private:
  void refresh_instances();

  Connection& connection_;
  ErrorCallback on_error_;
  std::mutex mutex_;  // Guards `balancer_`.
  Balancer balancer_;
  std::vector<protocol::Instance> changes_;  // Changes reported by the running refresh.
  Mirror mirror_;
  std::optional<base::PeriodicTask> refresher_;
};

}  // namespace eurekapeer::client
