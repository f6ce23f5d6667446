#include <gtest/gtest.h>

#include "tests/registry/node_fixture.h"
#include "tests/simulation/fleet.h"

namespace eurekapeer::simulation {
namespace {

// Admins drain, edit and remove instances, while peers restart with their current state file, an
// older one, or none. The expected state of each client is tracked outside the mesh.
class RestartScenario : public Fleet {
 public:
  explicit RestartScenario(std::uint64_t seed) : Fleet(kHostCount, {}, seed) {
    add_clients(8);
    scheduler.run_for(1min);
  }

  void perform_random_admin_action() {
    Client& client = clients[scheduler.generate_index(clients.size())];
    ExpectedState& expected_state = expected_states_[client.instance.id];
    const std::size_t host = scheduler.generate_index(kHostCount);
    switch (scheduler.generate_index(4)) {
      case 0:
        drain_client(host, client);
        expected_state.is_drained = true;
        break;
      case 1:
        undrain_client(host, client);
        expected_state.is_drained = false;
        break;
      case 2:
        edit_metadata(
            host, client,
            {{"weight", expected_state.weight = std::to_string(scheduler.generate_random())}});
        break;
      default:
        // The client re-registers with the same id, possibly after its tombstone has expired.
        get_node(host).cancel_instance(client.get_key());
        client.is_disconnected = true;
        expected_state = {};
        scheduler.run_for(scheduler.sample_percent(50) ? 1s : 5min);
        client.is_disconnected = false;
        scheduler.run_for(31s);
    }
    scheduler.run_for(1s);
  }

  // At least one peer keeps running, or restarts with its current state file.
  void restart_random_hosts() {
    const bool should_restart_all = scheduler.sample_percent(50);
    const std::size_t up_to_date_host = scheduler.generate_index(kHostCount);
    for (std::size_t host = 0; host < kHostCount; ++host) {
      state_files_[host].push_back(get_node(host).capture_state().encode_state());
      if (should_restart_all || (host != up_to_date_host && scheduler.sample_percent(70)))
        mesh.kill_host(host);
    }
    scheduler.run_for(scheduler.generate_duration(20s));
    for (std::size_t host = 0; host < kHostCount; ++host) {
      if (mesh.hosts[host].node != nullptr) continue;
      const std::vector<std::string>& host_files = state_files_[host];
      mesh.start_host(host, host == up_to_date_host
                                ? host_files.back()
                                : host_files[scheduler.generate_index(host_files.size())]);
      scheduler.run_for(scheduler.sample_percent(50) ? 0s : scheduler.generate_duration(15s));
    }
    scheduler.run_for(90s);
  }

  void check_admin_state() {
    for (const Client& client : clients) {
      for (std::size_t host = 0; host < kHostCount; ++host) {
        const auto listed_instance =
            get_node(host).find_instance(client.get_key()).value_or(protocol::Instance());
        const ExpectedState& expected_state = expected_states_[client.instance.id];
        ASSERT_EQ(listed_instance.id, client.instance.id);
        ASSERT_EQ(listed_instance.server_fields.status != protocol::Status::up,
                  expected_state.is_drained)
            << listed_instance.id;
        ASSERT_EQ(protocol::Metadata(listed_instance.metadata)["weight"], expected_state.weight)
            << listed_instance.id;
      }
    }
  }

 private:
  static constexpr std::size_t kHostCount = 3;

  struct ExpectedState {
    bool is_drained = false;
    std::string weight;
  };

  std::map<std::string, ExpectedState> expected_states_;
  // "" denotes a missing file.
  std::vector<std::vector<std::string>> state_files_{kHostCount, {""}};
};

TEST(SavedState, RestoreEvictsNoLeaseUnderSelfPreservation) {
  Fleet fleet(2);
  fleet.add_clients(20);
  fleet.scheduler.run_for(1min);
  for (const Client& client : fleet.clients) fleet.drain_client(0, client);
  fleet.kill_clients(10);
  fleet.scheduler.run_for(4min);
  node::SavedState saved_state = fleet.get_node(1).capture_state();
  saved_state.clock.timeline_id = 0;
  fleet.mesh.start_host(1, saved_state.encode_state());
  fleet.scheduler.run_for(1min);
  EXPECT_EQ(fleet.count_dead_listed(0), 10U);
}

TEST(SavedState, JoiningNewMeshWithSavedStateCausesNoRestartWait) {
  Fleet fleet(2);
  fleet.add_client();
  fleet.scheduler.run_for(5s);
  const std::string encoded_state = fleet.get_node(0).capture_state().encode_state();
  fleet.add_client();
  fleet.scheduler.run_for(1s);
  fleet.mesh.start_host(1, encoded_state);
  fleet.scheduler.run_for(5s);
  EXPECT_TRUE(fleet.get_node(0).get_status().is_serving_lists());
  EXPECT_TRUE(fleet.get_node(1).get_status().is_serving_lists());
}

TEST(SavedState, IsSupersededByJavaPeerList) {
  for (const bool is_drained_at_java : {false, true}) {
    test::NodeFixture original_fixture;
    original_fixture.register_instance(test::make_instance("a"));
    original_fixture.node.set_override(test::kInstanceKey, protocol::Status::out_of_service);
    if (is_drained_at_java) original_fixture.node.cancel_instance(test::kInstanceKey);

    node::Node restarted_node({}, [&] { return original_fixture.now; }, 2);
    restarted_node.restore_state(original_fixture.node.capture_state());
    protocol::Instance java_instance = test::make_instance("a");
    if (is_drained_at_java)
      java_instance.server_fields = {protocol::Status::down, protocol::Status::down};
    restarted_node.register_instance(java_instance, {core::WriteSource::java_list});
    restarted_node.set_peers({});
    const protocol::Instance listed_instance =
        restarted_node.find_instance(test::kInstanceKey).value_or(protocol::Instance());
    EXPECT_EQ(listed_instance.id, "a");
    EXPECT_EQ(listed_instance.server_fields.overridden_status,
              java_instance.server_fields.overridden_status);
  }
}

TEST(SavedState, PreservesLatestAdminStateAcrossRandomRestarts) {
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    RestartScenario scenario(seed);
    for (int round = 0; round < 5; ++round) {
      for (int i = 0; i < 6; ++i) scenario.perform_random_admin_action();
      scenario.restart_random_hosts();
      ASSERT_NO_FATAL_FAILURE(scenario.check_admin_state())
          << "seed " << seed << ", round " << round;
    }
  }
}

}  // namespace
}  // namespace eurekapeer::simulation
