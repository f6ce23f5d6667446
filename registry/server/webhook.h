#pragma once

#include <expected>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "registry/base/periodic_task.h"
#include "registry/http/admin/metrics.h"
#include "registry/net/client/http_client.h"
#include "registry/node/node.h"
#include "registry/settings/settings.h"

namespace eurekapeer::server {

// Posts events to one receiver, with its own thread and its own position in the change feed.
//
// Every peer receives every event, so only the leader sends. Each follower holds `revision_` at its
// last contact with the leader, and resumes from `revision_` if the leader becomes unreachable.
class Webhook {
 public:
  Webhook(node::Node& node, http::Metrics& metrics, std::string webhook_name,
          settings::WebhookSettings settings, const net::HttpClient::Options& options);
  ~Webhook();
  Webhook(const Webhook&) = delete;
  Webhook& operator=(const Webhook&) = delete;

  [[nodiscard]] const settings::WebhookSettings& get_settings() const { return settings_; }

 private:
  std::chrono::milliseconds run_iteration();
  std::chrono::milliseconds sleep_until_changed();
  bool collect_events();
  [[nodiscard]] std::expected<void, std::string> post_batch() const;

  node::Node& node_;
  http::Metrics& metrics_;
  std::string webhook_name_;
  settings::WebhookSettings settings_;
  net::HttpClient client_;
  std::uint64_t revision_;
  std::vector<node::Event> batch_;
  unsigned failure_count_ = 0;
  bool is_idle_ = false;
  std::stop_source stop_source_;
  base::Notifier::Waiter change_waiter_;
  base::PeriodicTask sender_;
};

}  // namespace eurekapeer::server
