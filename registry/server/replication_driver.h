#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "registry/base/periodic_task.h"
#include "registry/base/rcu_value.h"
#include "registry/base/token_bucket.h"
#include "registry/net/dns_cache.h"
#include "registry/node/node.h"
#include "registry/server/transport.h"

namespace eurekapeer::server {

// Calls run_tick() on `node`, resolves its peers' addresses, and sends the calls from poll_calls().
class ReplicationDriver {
 public:
  ReplicationDriver(node::Node& node, LoadedSettingsPtr loaded_settings);
  ~ReplicationDriver();
  ReplicationDriver(const ReplicationDriver&) = delete;
  ReplicationDriver& operator=(const ReplicationDriver&) = delete;

  void apply_settings(LoadedSettingsPtr loaded_settings);
  // Blocks until all reachable peers have every write, or until `deadline`.
  void wait_until_drained(std::chrono::steady_clock::time_point deadline);
  // Queries the other eurekapeer peers for their callers, and blocks until they have replied.
  protocol::CallerReport query_callers(const protocol::CallerFilter& filter);

 private:
  using SteadyClock = std::chrono::steady_clock;

  SteadyClock::duration run_iteration();
  void tick_node();
  std::chrono::milliseconds resolve_peers();
  void publish_peers(const LoadedSettingsPtr& loaded_settings);

  node::Node& node_;
  base::RcuValue<settings::LoadedSettings> loaded_settings_;

  // Accessed only by the resolver thread.
  std::map<std::string, net::DnsCache> dns_caches_;
  bool has_published_peers_ = false;

  // Accessed only by the runner thread.
  SteadyClock::time_point next_tick_time_ = SteadyClock::now();
  base::TokenBucket<SteadyClock::time_point> call_round_bucket_;

  std::stop_source stop_source_;
  Transport transport_;
  base::Notifier::Waiter pending_calls_waiter_;
  base::PeriodicTask runner_;
  base::PeriodicTask resolver_;
};

}  // namespace eurekapeer::server
