#include <gtest/gtest.h>

#include "tests/simulation/fleet.h"

namespace eurekapeer::simulation {
namespace {

// Two peers, each with its own clients. The client under test renews at host 1.
struct Partition : testing::TestWithParam<Duration>, Fleet {
  Partition() : Fleet(2), client(add_client({.host = 1})) {
    add_clients(20, {.host = 0});
    scheduler.run_for(1min);
  }

  void wait_and_heal_partition() {
    scheduler.run_for(GetParam());
    mesh.faults.blocked_routes.clear();
    scheduler.run_for(15s);
  }

  Client& client;
};

INSTANTIATE_TEST_SUITE_P(Of, Partition, testing::Values(10s, 150s, 330s, 55min),
                         [](const auto& parameter_info) {
                           return std::to_string(parameter_info.param / 1s);
                         });

TEST_P(Partition, PreservesDrain) {
  mesh.partition_hosts({0});
  drain_client(0, client);
  wait_and_heal_partition();
  EXPECT_EQ(format_statuses(client), "OUT_OF_SERVICE OUT_OF_SERVICE");
}

TEST_P(Partition, ConvergesOnHoldState) {
  mesh.partition_hosts({0});
  get_node(0).set_hold(client.get_key(), client.instance.ip, 60s);
  wait_and_heal_partition();
  EXPECT_EQ(format_statuses(client), GetParam() < 60s ? "STARTING STARTING" : "UP UP");
  scheduler.run_for(1min);
  EXPECT_EQ(format_statuses(client), "UP UP");
  EXPECT_TRUE(are_lists_equal());
}

TEST_P(Partition, DoesNotRestoreRemovedOverride) {
  drain_client(0, client);
  scheduler.run_for(1s);
  mesh.partition_hosts({0});
  undrain_client(0, client);
  scheduler.run_for(2h);
  wait_and_heal_partition();
  EXPECT_EQ(format_statuses(client), "UP UP");
}

TEST_P(Partition, DoesNotKeepCancelledInstances) {
  mesh.partition_hosts({0});
  for (Client& fleet_client : clients) {
    if (&fleet_client != &client) cancel_client(0, fleet_client);
  }
  wait_and_heal_partition();
  EXPECT_EQ(count_dead_listed(0) + count_dead_listed(1), 0U);
}

TEST_P(Partition, KeepsEditsOfDifferentMetadataKeys) {
  mesh.partition_hosts({0});
  edit_metadata(0, client, {{"weight", "1"}, {"both", "first"}});
  scheduler.run_for(1s);
  edit_metadata(1, client, {{"canary", "true"}, {"both", "second"}});
  wait_and_heal_partition();
  for (const Host& host : mesh.hosts) {
    EXPECT_EQ(find_listed_record(*host.node, client.get_key())->instance.to_instance().metadata,
              (protocol::Metadata{{"weight", "1"}, {"canary", "true"}, {"both", "second"}}));
  }
}

// The approximate throughput of a TCP connection with 150 ms round trips and 3 to 5% loss.
NetworkFaults make_slow_network() {
  return {.min_delay = 75ms, .bytes_per_second = 50'000};
}

TEST(SlowNetwork, NewPeerEvictsNoInstanceAfterSlowCopy) {
  Fleet fleet(2);
  fleet.mesh.kill_host(1);
  fleet.add_clients(22'000);
  fleet.mesh.faults = make_slow_network();
  fleet.mesh.start_host(1);
  fleet.monitor_running_clients();
  EXPECT_GT(
      fleet.scheduler.run_until([&] { return fleet.get_node(1).get_status().is_ready; }, 10min),
      60s);
  fleet.scheduler.run_for(3min);
  EXPECT_TRUE(fleet.get_node(1).get_status().is_serving_lists());
  EXPECT_EQ(fleet.get_missing_client_count(), 0U);
}

TEST(SlowNetwork, PrioritizesDrainOverHeartbeats) {
  Fleet fleet(2);
  fleet.add_clients(30'000);
  fleet.mesh.faults = make_slow_network();
  fleet.scheduler.run_for(1min);
  for (int i = 0; i < 10; ++i) {
    const Client& client = fleet.clients[i];
    fleet.drain_client(0, client);
    fleet.scheduler.run_for(1s);
    EXPECT_EQ(fleet.format_statuses(client), "OUT_OF_SERVICE OUT_OF_SERVICE");
  }
}

}  // namespace
}  // namespace eurekapeer::simulation
