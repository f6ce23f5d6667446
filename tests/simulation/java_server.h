#pragma once

#include <functional>
#include <map>

#include "registry/protocol/batch.h"
#include "registry/protocol/packed.h"
#include "tests/simulation/scheduler.h"

namespace eurekapeer::simulation {

// A model of the stock server: its status rules, its doubled leases and its cached list.
// tests/interop runs the same exchanges against the real stock server.
class JavaServer {
 public:
  explicit JavaServer(Scheduler& scheduler);

  // Executes a peer's task or a client's request.
  protocol::TaskResult execute_task(const protocol::ReplicationTask& task);

  // Returns the cached list, which is up to 30 s old.
  [[nodiscard]] const protocol::Applications& get_cached_list() const { return cached_list_; }

  // Returns null if the instance is not listed.
  [[nodiscard]] const protocol::Instance* find_instance(const protocol::InstanceKey& key) const;

 private:
  struct Lease {
    protocol::Instance instance;
    Instant expiry_time;
  };

  void register_instance(protocol::Instance instance);
  void evict_and_refresh_cache();

  Scheduler& scheduler_;
  std::map<protocol::InstanceKey, Lease> leases_;
  protocol::Applications cached_list_;
};

}  // namespace eurekapeer::simulation
