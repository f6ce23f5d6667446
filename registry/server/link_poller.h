#pragma once

#include <mutex>

#include "registry/base/periodic_task.h"
#include "registry/client/mirror.h"
#include "registry/node/link_progress.h"
#include "registry/node/node.h"
#include "registry/settings/load.h"

namespace eurekapeer::server {

// Polls another registry as a Eureka client, and forwards its changes to the node. Imported
// instances are never evicted or replicated.
class LinkPoller {
 public:
  LinkPoller(node::Node& node, std::string link_name,
             const settings::LoadedSettings& loaded_settings, node::LinkProgress progress);
  ~LinkPoller();
  LinkPoller(const LinkPoller&) = delete;
  LinkPoller& operator=(const LinkPoller&) = delete;

  // `loaded_settings` takes effect at the next fetch. The previous list is retained until that
  // fetch succeeds.
  void apply_settings(const settings::LoadedSettings& loaded_settings);

 private:
  // The settings that the poller uses.
  struct PollConfig {
    PollConfig(const std::string& link_name, const settings::LoadedSettings& loaded_settings);

    settings::Link link;
    net::TlsConfig tls;
    settings::Duration timeout;
    settings::Duration interval;
    bool should_use_deltas;
    protocol::InputLimits limits;

    bool operator==(const PollConfig&) const = default;
  };

  std::chrono::nanoseconds poll_registry();
  void report_stop();
  void apply_config(PollConfig requested_config);
  void import_instance(protocol::Instance instance);
  [[nodiscard]] bool filter_instance(protocol::Instance& instance);

  node::Node& node_;
  std::string link_name_;
  std::stop_source stop_source_;
  std::mutex mutex_;
  // `mutex_` guards `desired_config_`. Only the poller thread accesses the fields from
  // `active_config_` on.
  PollConfig desired_config_;
  PollConfig active_config_;
  std::optional<client::Connection> connection_;
  client::Mirror mirror_;
  std::optional<std::string> last_error_;
  bool has_warned_ = false;
  std::chrono::steady_clock::time_point last_fetch_time_;
  node::LinkProgress progress_;
  std::optional<base::PeriodicTask> poller_;
};

}  // namespace eurekapeer::server
