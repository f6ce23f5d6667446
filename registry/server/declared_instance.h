#pragma once

#include "registry/base/periodic_task.h"
#include "registry/net/client/health_check.h"
#include "registry/node/node.h"
#include "registry/settings/settings.h"

namespace eurekapeer::server {

// Registers and renews an instance that has no Eureka client while its health check passes. Every
// peer with the `eurekapeer.declared.<name>` keys runs the check, and the instance stays UP while
// any peer's check passes.
//
// Another peer's declaration or a client may register a different endpoint under the same id. This
// class never renews such a lease, and replaces the lease only at LeaseStage::late, so the list
// does not flap.
class DeclaredInstance {
 public:
  DeclaredInstance(node::Node& node, const std::string& declaration_name,
                   settings::DeclaredInstanceSettings declaration);
  ~DeclaredInstance() { stop_source_.request_stop(); }
  DeclaredInstance(const DeclaredInstance&) = delete;
  DeclaredInstance& operator=(const DeclaredInstance&) = delete;

  [[nodiscard]] const settings::DeclaredInstanceSettings& get_settings() const {
    return declaration_;
  }
  [[nodiscard]] protocol::InstanceKey get_key() const { return {instance_.app, instance_.id}; }

 private:
  void handle_check_result(const std::expected<void, std::string>& result);
  void register_with_status(protocol::Status status);

  node::Node& node_;
  settings::DeclaredInstanceSettings declaration_;
  protocol::Instance instance_;
  net::HealthCheck health_check_;
  std::stop_source stop_source_;
  bool is_registered_ = false;
  std::optional<std::string> last_error_;
  base::PeriodicTask checker_;
};

}  // namespace eurekapeer::server
