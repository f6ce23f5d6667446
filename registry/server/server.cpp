#include "registry/server/server.h"

#include <cassert>
#include <random>

#include "registry/base/log.h"
#include "registry/base/process.h"
#include "registry/settings/reload.h"

namespace eurekapeer::server {
namespace {

using namespace std::chrono_literals;
using settings::Settings;

constexpr auto kMaintenanceInterval = 100ms;

core::ClockTime read_system_clocks() {
  return {core::Instant(std::chrono::duration_cast<core::Duration>(base::get_time_since_boot())),
          std::chrono::system_clock::now().time_since_epoch() / 1ms};
}

std::uint64_t generate_random_seed() {
  std::random_device random_device;
  return std::uniform_int_distribution<std::uint64_t>(1)(random_device);
}

node::NodeOptions make_node_options(const Settings& settings,
                                    const std::string& local_instance_id) {
  node::NodeOptions options = settings.node;
  options.core.local_instance_id = local_instance_id;
  return options;
}

// The default is at most 8 threads, because with more, contention on the node's mutex dominates.
unsigned get_thread_count(const Settings& settings) {
  return settings.thread_count != 0 ? settings.thread_count
                                    : std::min(base::get_usable_core_count(), 8U);
}

http::SettingsPtr get_settings_pointer(const LoadedSettingsPtr& loaded_settings) {
  return {loaded_settings, &loaded_settings->settings};
}

}  // namespace

Server::Server(settings::LoadedSettings loaded_settings)
    : initial_settings_(
          std::make_shared<const settings::LoadedSettings>(std::move(loaded_settings))),
      self_(build_self_instance(initial_settings_->settings, read_system_clocks().wall)),
      callers_(initial_settings_->settings.node.core.expected_interval, read_system_clocks().steady,
               initial_settings_->settings.node.cache.stale_period),
      maintenance_task_([this] { return run_maintenance(); }),
      node_(make_node_options(initial_settings_->settings, self_.id), read_system_clocks,
            generate_random_seed(), &audit_log_),
      router_(node_, callers_, audit_log_, get_settings_pointer(initial_settings_),
              read_system_clocks, self_,
              [this](const auto& filter) { return replication_driver_->query_callers(filter); }),
      state_file_(node_, router_.get_metrics(), initial_settings_->settings.state_dir,
                  initial_settings_->settings.state_seed),
      http_server_([this](const net::Request& request) { return router_.handle_request(request); },
                   initial_settings_->settings.limits.server,
                   get_thread_count(initial_settings_->settings)) {
  const Settings& settings = initial_settings_->settings;
  assert(settings.self.is_enabled.has_value() && settings.management.is_tls_enabled.has_value());
  apply_settings(initial_settings_);
  // An empty peer set makes `node_` ready before the first request.
  if (settings.peers.groups.empty()) node_.set_peers({});
  replication_driver_.emplace(node_, initial_settings_);
  open_listeners();
  memory_guard_.emplace(node_, http_server_, settings.limits.max_stalled_bytes);
  if (*settings.self.is_enabled) self_registration_.emplace(node_, self_);
}

// Purges idle callers, and writes the buffered audit lines.
std::chrono::milliseconds Server::run_maintenance() {
  const core::Instant now = read_system_clocks().steady;
  callers_.purge_idle_callers(now);
  for (const node::LogLine& line : audit_log_.pop_lines(now))
    base::write_audit_log(line.is_warning ? base::LogLevel::warning : base::LogLevel::info,
                          line.text);
  return kMaintenanceInterval;
}

void Server::open_listeners() {
  const Settings& settings = initial_settings_->settings;
  const bool has_tls_keys = settings.has_server_keys();
  const auto open_service_port = [&](std::uint16_t port, bool is_secure) {
    const net::Url url{is_secure, settings.address.empty() ? "::" : settings.address,
                       listen_on_address(settings.address, port, is_secure),
                       settings.context_path + "/eureka/"};
    base::log_info("eurekapeer {} serves {}", EUREKAPEER_VERSION, url.to_string());
  };
  if (const auto& management = settings.management; management.port) {
    const auto configured_port = static_cast<std::uint16_t>(*management.port);
    router_.set_management_port(configured_port);
    const std::uint16_t port =
        listen_on_address(management.address, configured_port, *management.is_tls_enabled);
    router_.set_management_port(port);
    base::log_info("probes and metrics are also served on port {}", port);
  }
  open_service_port(settings.port, has_tls_keys && !settings.tls.port);
  if (has_tls_keys && settings.tls.port) open_service_port(*settings.tls.port, true);
}

std::uint16_t Server::listen_on_address(const std::string& address, std::uint16_t port,
                                        bool use_tls) {
  const bool is_loopback = address == "localhost";
  port = http_server_.start_listening(is_loopback ? "127.0.0.1" : address, port, use_tls);
  if (!is_loopback) return port;
  if (const auto ipv6_port = http_server_.try_start_listening("::1", port, use_tls); !ipv6_port)
    base::write_log(base::LogLevel::debug, ipv6_port.error());  // Many hosts have no IPv6.
  return port;
}

void Server::reload_settings(settings::LoadedSettings loaded_settings) {
  validate_reload(*current_settings_, loaded_settings, std::chrono::system_clock::now());
  const auto reloaded_settings =
      std::make_shared<const settings::LoadedSettings>(std::move(loaded_settings));
  apply_settings(reloaded_settings);
  replication_driver_->apply_settings(reloaded_settings);
  base::log_info("reloaded the settings");
  for (const std::string& warning : reloaded_settings->warnings) {
    if (!std::ranges::contains(current_settings_->warnings, warning))
      base::log_warning("{}", warning);
  }
  const settings::StringList restart_only_keys =
      find_keys_requiring_restart(*initial_settings_, *reloaded_settings);
  if (!restart_only_keys.empty())
    base::log_warning("changed settings require a restart: {}", fmt::join(restart_only_keys, ", "));
  current_settings_ = reloaded_settings;
}

void Server::apply_settings(const LoadedSettingsPtr& loaded_settings) {
  const Settings& settings = loaded_settings->settings;
  if (settings.has_server_keys()) {
    http_server_.configure_tls(loaded_settings->server_keys, settings.tls.client_auth);
    router_.get_metrics().set_certificate(loaded_settings->server_keys.get_validity());
  }
  base::set_log_level(settings.log_level);
  router_.set_settings(get_settings_pointer(loaded_settings));
  apply_links(*loaded_settings);
  apply_declared_instances(settings);

  std::erase_if(webhooks_, [&](const auto& webhook_entry) {
    const auto desired_iterator = settings.webhooks.find(webhook_entry.first);
    return desired_iterator == settings.webhooks.end() ||
           desired_iterator->second != webhook_entry.second.get_settings();
  });
  // Webhook receivers are mostly public services, so `options` uses the system trust store instead
  // of `client_keys`.
  const net::HttpClient::Options options{.timeout = settings.peers.timeout,
                                         .max_reply_bytes = 65536};
  for (const auto& [webhook_name, webhook] : settings.webhooks)
    webhooks_.try_emplace(webhook_name, node_, router_.get_metrics(), webhook_name, webhook,
                          options);
}

void Server::apply_links(const settings::LoadedSettings& loaded_settings) {
  using Mode = cache::LinkRule::Mode;
  const auto& desired_links = loaded_settings.settings.links;
  std::erase_if(links_,
                [&](const auto& link_entry) { return !desired_links.contains(link_entry.first); });
  std::vector<cache::LinkRule> rules;
  for (const auto& [link_name, link] : desired_links) {
    const Mode mode = link.mode == settings::Link::Mode::merge ? Mode::merge : Mode::fallback;
    rules.push_back({link_name, link.is_region ? Mode::region : mode});
  }
  node_.set_links(rules);
  for (const auto& [link_name, link] : desired_links)
    links_
        .try_emplace(link_name, node_, link_name, loaded_settings,
                     node::LinkProgress(callers_, read_system_clocks, self_.id + " " + link_name,
                                        generate_random_seed()))
        .first->second.apply_settings(loaded_settings);
}

void Server::apply_declared_instances(const Settings& settings) {
  for (auto iterator = declared_instances_.begin(); iterator != declared_instances_.end();) {
    const auto desired_iterator = settings.declared_instances.find(iterator->first);
    if (desired_iterator != settings.declared_instances.end() &&
        desired_iterator->second == iterator->second.get_settings()) {
      ++iterator;
      continue;
    }
    const protocol::InstanceKey key = iterator->second.get_key();
    iterator = declared_instances_.erase(iterator);
    if (desired_iterator == settings.declared_instances.end() ||
        desired_iterator->second.app != key.first)
      node_.cancel_instance(key, {.login = "settings"});
  }
  for (const auto& [declaration_name, declaration] : settings.declared_instances)
    declared_instances_.try_emplace(declaration_name, node_, declaration_name, declaration);
}

void Server::stop_serving() {
  const http::SettingsPtr settings = router_.get_settings();
  router_.begin_shutdown();
  http_server_.shed_connections();
  self_registration_.reset();
  std::this_thread::sleep_for(settings->shutdown_delay);
  const auto deadline = std::chrono::steady_clock::now() + settings->shutdown_timeout;
  http_server_.stop_serving(settings->shutdown_timeout / 2);
  replication_driver_->wait_until_drained(deadline);
}

}  // namespace eurekapeer::server
