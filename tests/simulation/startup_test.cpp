#include <gtest/gtest.h>

#include "tests/simulation/fleet.h"

namespace eurekapeer::simulation {
namespace {

struct StartupTest : testing::Test, Fleet {
  StartupTest() : Fleet(2) {
    add_clients(20);
    scheduler.run_for(1min);
    monitor_running_clients();
  }
  void TearDown() override { EXPECT_EQ(get_missing_client_count(), 0U); }
};

TEST_F(StartupTest, WaitsForPausedPeer) {
  mesh.pause_host(0, 20s);
  mesh.start_host(1);
  scheduler.run_for(19s);
  EXPECT_FALSE(get_node(1).get_status().is_ready);
  scheduler.run_for(5s);
  EXPECT_TRUE(get_node(1).get_status().is_serving_lists());
}

TEST_F(StartupTest, AcceptsClientsButWithholdsListsIfPeerStaysPaused) {
  for (Client& client : clients) client.is_disconnected = true;
  mesh.pause_host(0, 10min);
  mesh.start_host(1);
  EXPECT_LT(scheduler.run_until([&] { return get_node(1).get_status().is_ready; }, 1min), 45s);
  EXPECT_FALSE(get_node(1).get_status().is_serving_lists());
  for (Client& client : clients) client.is_disconnected = false;
  scheduler.run_for(40s);
  EXPECT_TRUE(get_node(1).get_status().is_serving_lists());
}

TEST_F(StartupTest, RetriesUntilSidecarStarts) {
  mesh.faults.blocked_hosts = {1};
  mesh.set_peers(0, {});
  mesh.start_host(1);
  scheduler.run_for(5s);
  EXPECT_FALSE(get_node(1).get_status().is_ready);
  mesh.faults.blocked_hosts = {};
  scheduler.run_for(3s);
  EXPECT_TRUE(get_node(1).get_status().is_serving_lists());
}

TEST_F(StartupTest, EndsTheRestartWaitOnceRepairHasFilledTheList) {
  mesh.partition_hosts({1});
  mesh.start_host(1);
  scheduler.run_until([&] { return get_node(1).get_status().is_ready; }, 1min);
  get_node(1).renew_lease({"APP", "from-before"});
  EXPECT_FALSE(get_node(1).get_status().is_serving_lists());
  mesh.faults.blocked_routes.clear();
  scheduler.run_for(12s);
  EXPECT_TRUE(get_node(1).get_status().is_serving_lists());
}

TEST(StartupAuthFailure, StaysUnreadyAfterConnectionReset) {
  using enum replication::PeerError::Kind;
  core::ClockTime now;
  node::Node node({}, [&] { return now; }, 1);
  node.set_peers({{.url = "https://peer/eureka/", .address = "peer"}});
  for (int second = 0; second < 120; ++second, now.steady += 1s) {
    for (const replication::PeerCall& call : node.poll_calls()) {
      node.finish_call(call.id, call.peer,
                       replication::PeerError{second % 7 == 0 ? auth_failed : unresponsive});
    }
  }
  EXPECT_FALSE(node.get_status().is_ready);
}

TEST(RestartWait, LastsUntilLongIntervalClientsReregister) {
  Fleet fleet(1);
  fleet.add_clients(600, {.declared_interval_seconds = 60, .interval = 60s});
  fleet.mesh.start_host(0);
  fleet.scheduler.run_for(1s);
  fleet.monitor_running_clients();
  EXPECT_LE(fleet.scheduler.run_until(
                [&] { return fleet.get_node(0).get_status().is_serving_lists(); }, 5min),
            75s);
  fleet.scheduler.run_for(1min);
  EXPECT_EQ(fleet.get_missing_client_count(), 0U);
}

}  // namespace
}  // namespace eurekapeer::simulation
