#pragma once

#include "tests/simulation/write_history.h"

namespace eurekapeer::simulation {

// `kRenewalInterval`, `kLeaseDuration` and `kDeltaRetention` are a third of the defaults, which
// shortens a run without relaxing the test.
inline constexpr Duration kRenewalInterval = 10s;
inline constexpr Duration kLeaseDuration = 30s;
inline constexpr Duration kEffectiveLeaseTtl = 42500ms;
inline constexpr Duration kDeltaRetention = 60s;
inline constexpr Duration kAdminStateRetention = 120s;

// Simulates a Java client and the admin actions on it, and records the expected state.
class SimulatedService {
 public:
  static constexpr std::array kEditedKeys{"weight", "canary"};

  SimulatedService(Scheduler& scheduler, Mesh& mesh, int service_index);

  // Starts, changes, stops or crashes the service, or applies an admin override or metadata edit.
  void perform_random_action();
  void start_service();
  void send_heartbeat();
  void set_or_release_hold(RandomStream& random);

  [[nodiscard]] core::InstanceKeyView get_key() const { return {instance.app, instance.id}; }

  protocol::Instance instance;
  bool is_running = false;
  bool uses_java = false;               // The service calls only the Java server.
  unsigned server_switch_percent = 40;  // The percentage of calls sent to a random server.
  Instant last_heartbeat_time;
  Instant last_java_update_time;
  Instant last_action_time;        // The time of the last write other than a heartbeat.
  int last_server_process_id = 0;  // The process that received the last heartbeat.

  WriteHistory registration_history;  // Values come from describe_registration().
  WriteHistory override_history;      // Values are override reasons, which are unique.
  std::map<std::string, WriteHistory> edit_histories;
  WriteHistory hold_history;  // Values come from describe_hold(), and are unique by their TTL.
  int request_count = 0;      // `request_count` increases whenever a history may have changed.

 private:
  // Calls the last used server, or the next responsive server. Returns false if none responds.
  bool call_server(const std::function<void(node::Node&, const Host&)>& send_request);
  int call_java(protocol::ReplicationTask::Kind task_kind);
  void send_registration();
  void send_cancel();
  void set_or_remove_override();
  void edit_metadata();
  void end_admin_state(const Host& host);

  Scheduler& scheduler_;
  Mesh& mesh_;
  std::size_t host_ = 0;
  Duration clock_error_{};
  bool has_unsent_change_ = false;
};

std::string describe_registration(const protocol::PackedInstance& instance);

// Returns an empty string for no hold and for an explicit release.
std::string describe_hold(Duration ttl, std::string_view address);

}  // namespace eurekapeer::simulation
