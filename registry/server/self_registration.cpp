#include "registry/server/self_registration.h"

#include <fmt/format.h>

#include "registry/net/dns.h"

namespace eurekapeer::server {
namespace {

using namespace std::chrono_literals;

std::string get_or_default(const std::string& value, const std::string& fallback) {
  return value.empty() ? fallback : value;
}

std::int32_t ceil_to_seconds(settings::Duration duration) {
  return static_cast<std::int32_t>(std::chrono::ceil<std::chrono::seconds>(duration).count());
}

}  // namespace

protocol::Instance build_self_instance(const settings::Settings& settings,
                                       protocol::Timestamp start_time) {
  const auto& self_settings = settings.self;
  const std::string application_name = get_or_default(self_settings.spring_name, "eureka");
  const bool is_tls_only = settings.has_server_keys() && !settings.tls.port;
  protocol::Instance self;
  self.app = protocol::normalize_app_name(get_or_default(self_settings.app, application_name));
  self.id = get_or_default(self_settings.id, fmt::format("{}:{}:{}", net::get_local_host_name(),
                                                         application_name, settings.port));
  self.ip = get_or_default(self_settings.ip, net::get_local_address());
  self.host_name = self_settings.should_prefer_ip
                       ? self.ip
                       : get_or_default(self_settings.host_name, net::get_local_host_name());
  self.vip = self.secure_vip = get_or_default(self_settings.vip, application_name);
  self.port = {self_settings.port.value_or(settings.port),
               self_settings.is_port_enabled.value_or(!is_tls_only)};
  self.secure_port = {self_settings.secure_port.value_or(
                          settings.tls.port.value_or(is_tls_only ? settings.port : 443)),
                      self_settings.is_secure_port_enabled.value_or(settings.has_server_keys())};
  const std::string root_url = net::Url{is_tls_only, self.host_name,
                                        is_tls_only ? self.secure_port.number : self.port.number}
                                   .to_string();
  const auto build_page_url = [&](const std::string& url_or_path, const std::string& default_path) {
    const std::string location = get_or_default(url_or_path, settings.context_path + default_path);
    return location.contains("://") ? location
                                    : root_url + location.substr(location.starts_with('/') ? 1 : 0);
  };
  self.home_page_url = build_page_url(self_settings.home_page_url, "/");
  self.status_page_url = build_page_url(self_settings.status_page_url, "/eurekapeer/v1/status");
  self.health_check_url = build_page_url(self_settings.health_check_url, "/actuator/health");
  self.metadata.insert(self_settings.metadata.begin(), self_settings.metadata.end());
  self.renewal_seconds = ceil_to_seconds(self_settings.renewal_interval);
  self.lease_seconds = ceil_to_seconds(self_settings.lease_duration);
  self.last_dirty_timestamp = start_time;
  self.server_fields.is_coordinating_server = true;
  return self;
}

SelfRegistration::SelfRegistration(node::Node& node, protocol::Instance self)
    : node_(node), self_(std::move(self)) {
  renewer_.emplace([this]() -> std::chrono::milliseconds {
    // Wait until the node is ready, so that peers do not copy a registry with only `self_`, and
    // restart detection does not count `self_` as a client.
    if (!node_.get_status().is_ready) return 50ms;
    const core::InstanceKeyView key{self_.app, self_.id};
    if (!node_.find_instance_detail(key) ||
        node_.renew_lease(key, self_.last_dirty_timestamp, {}, {.address = self_.ip})
                .write_result == node::WriteResult::not_found) {
      node_.register_instance(self_);
    }
    return std::chrono::seconds(self_.renewal_seconds);
  });
}

SelfRegistration::~SelfRegistration() {
  renewer_.reset();
  node_.cancel_instance({self_.app, self_.id});
}

}  // namespace eurekapeer::server
