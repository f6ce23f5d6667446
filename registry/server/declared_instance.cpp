#include "registry/server/declared_instance.h"

#include <tuple>

#include "registry/base/log.h"
#include "registry/base/text.h"

namespace eurekapeer::server {
namespace {

using namespace std::chrono_literals;
using protocol::Status;

net::Url get_home_url(const settings::DeclaredInstanceSettings& declaration) {
  return {declaration.is_secure, declaration.host, declaration.port};
}

protocol::Instance build_declared_instance(const std::string& declaration_name,
                                           const settings::DeclaredInstanceSettings& declaration) {
  const std::string home_url = get_home_url(declaration).to_string();
  const auto interval_seconds =
      static_cast<std::int32_t>(std::chrono::ceil<std::chrono::seconds>(declaration.check_interval +
                                                                        net::HealthCheck::kTimeout)
                                    .count());
  const std::string vip = text::to_lower(declaration.app);
  protocol::Instance instance{
      .app = declaration.app,
      .id = "declared:" + declaration_name,
      .ip = declaration.host,
      .vip = vip,
      .secure_vip = declaration.is_secure ? vip : "",
      .host_name = declaration.host.contains(':') ? '[' + declaration.host + ']' : declaration.host,
      .home_page_url = home_url,
      .health_check_url = declaration.health_check.starts_with('/')
                              ? home_url + declaration.health_check.substr(1)
                              : home_url,
      .port = {declaration.port, !declaration.is_secure},
      .secure_port = {declaration.port, declaration.is_secure},
      // As for bridged instances, kBridgeKey excludes missed heartbeats from self-preservation.
      .metadata = {{std::string(protocol::kBridgeKey), "settings"}},
      .renewal_seconds = interval_seconds,
      .lease_seconds = 3 * interval_seconds};
  set_instance_network(instance, declaration.network);
  for (const std::string& metadata_entry : declaration.metadata)
    instance.metadata.emplace(text::split_once(metadata_entry, '='));
  return instance;
}

// The comparison ignores `metadata` values, which an admin may edit.
bool matches_declaration(const protocol::Instance& listed_instance,
                         const protocol::Instance& declared_instance) {
  const auto get_fields = [](const protocol::Instance& instance) {
    return std::tie(instance.ip, instance.port, instance.secure_port, instance.health_check_url,
                    instance.renewal_seconds);
  };
  return listed_instance.metadata.contains(protocol::kBridgeKey) &&
         get_fields(listed_instance) == get_fields(declared_instance);
}

}  // namespace

DeclaredInstance::DeclaredInstance(node::Node& node, const std::string& declaration_name,
                                   settings::DeclaredInstanceSettings declaration)
    : node_(node),
      declaration_(std::move(declaration)),
      instance_(build_declared_instance(declaration_name, declaration_)),
      health_check_(get_home_url(declaration_),
                    declaration_.health_check == "tcp" ? "" : declaration_.health_check),
      checker_([this]() -> std::chrono::milliseconds {
        // Wait until the node is ready, so that peers do not copy a registry with only this
        // instance.
        if (!node_.get_status().is_ready) return 50ms;
        const auto result = declaration_.health_check.empty()
                                ? std::expected<void, std::string>()
                                : health_check_.probe_server(stop_source_.get_token());
        if (!stop_source_.stop_requested()) handle_check_result(result);
        return declaration_.check_interval;
      }) {}

void DeclaredInstance::handle_check_result(const std::expected<void, std::string>& result) {
  const auto error = result ? std::nullopt : std::optional(result.error());
  if (std::exchange(last_error_, error) != error) {
    error ? base::log_warning("health check of {} failed: {}", instance_.id, *error)
          : base::log_info("health check of {} passed", instance_.id);
  }
  const auto instance_detail = node_.find_instance_detail(get_key());
  const bool is_up =
      instance_detail && instance_detail->record->instance.get_header_fields().status == Status::up;
  if (is_up && !matches_declaration(instance_detail->record->instance.to_instance(), instance_)) {
    // While `is_registered_` is false, a passing check replaces the lease, so that a changed
    // setting applies immediately.
    if (instance_detail->stage >= core::LeaseStage::late || (result && !is_registered_))
      register_with_status(result ? Status::up : Status::down);
    return;
  }
  if (result) {
    if (!is_up || !is_registered_ ||
        node_.renew_lease(get_key()).write_result != node::WriteResult::ok)
      register_with_status(Status::up);
    return;
  }
  // The instance becomes DOWN only if no peer has renewed it for 1.5 * `check_interval` + 600 ms,
  // so a single failure, or failures on this server only, leave it UP.
  if (is_up && instance_detail->now.steady - instance_detail->last_heartbeat_time >
                   declaration_.check_interval * 3 / 2 + 600ms)
    register_with_status(Status::down);
}

void DeclaredInstance::register_with_status(Status status) {
  instance_.server_fields.status = status;
  is_registered_ =
      node_.register_instance(instance_, {.login = "settings"}) == node::WriteResult::ok;
}

}  // namespace eurekapeer::server
