#include <gtest/gtest.h>

#include "tests/simulation/fleet.h"

namespace eurekapeer::simulation {
namespace {

// Host 0 accepts three registrations and a drain, which writes on host 1 later supersede.
struct ClockTest : testing::Test, Fleet {
  ClockTest()
      : Fleet(3),
        cancelled_client(add_client()),
        undrained_client(add_client()),
        drained_client(add_client()) {
    drain_client(0, undrained_client);
    undrain_client(0, drained_client);
    scheduler.run_for(1s);
  }

  void apply_newer_writes() {
    cancel_client(1, cancelled_client);
    undrain_client(1, undrained_client);
    drain_client(1, drained_client);
  }

  void expect_newer_writes() const {
    EXPECT_EQ(format_statuses(cancelled_client), "gone gone gone");
    EXPECT_EQ(format_statuses(undrained_client), "UP UP UP");
    EXPECT_EQ(format_statuses(drained_client), "OUT_OF_SERVICE OUT_OF_SERVICE OUT_OF_SERVICE");
  }

  Client& cancelled_client;
  Client& undrained_client;
  Client& drained_client;
};

TEST_F(ClockTest, SuspendedPeerRevertsNoWriteOnResume) {
  mesh.suspend_host(0, 20s);
  scheduler.run_for(5s);
  apply_newer_writes();
  scheduler.run_for(25s);
  expect_newer_writes();
}

TEST_F(ClockTest, RestartWithClockAheadDuringPartitionRevertsNoWrite) {
  mesh.partition_hosts({0});
  apply_newer_writes();
  scheduler.run_for(1s);
  mesh.hosts[1].clock_error = 60s;
  mesh.start_host(1);
  scheduler.run_for(15s);
  mesh.faults.blocked_routes.clear();
  scheduler.run_for(10s);
  expect_newer_writes();
}

TEST_F(ClockTest, PreservesWriteOrderOfLateJoiningPeer) {
  for (const Duration clock_error : {Duration(-1h), Duration(1h)}) {
    mesh.partition_hosts({1});
    mesh.hosts[1].clock_error = clock_error;
    mesh.start_host(1);
    Client& removed_client = add_client({.host = 0});
    Client& reregistered_client = add_client({.host = 1});
    scheduler.run_for(1s);
    cancel_client(1, removed_client);
    cancel_client(1, reregistered_client);
    scheduler.run_for(1s);
    get_node(0).register_instance(reregistered_client.instance);
    mesh.faults.blocked_routes.clear();
    scheduler.run_for(10s);
    EXPECT_EQ(format_statuses(removed_client), "gone gone gone");
    EXPECT_EQ(format_statuses(reregistered_client), "UP UP UP");
  }
}

TEST_F(ClockTest, PreservesWriteOrderOfPeerPausedBeforeFirstContact) {
  mesh.partition_hosts({1});
  mesh.start_host(1);
  Client& removed_client = add_client({.host = 0});
  scheduler.run_for(1s);
  cancel_client(1, removed_client);
  mesh.faults.blocked_routes.clear();
  mesh.pause_host(1, 20s);
  scheduler.run_for(30s);
  EXPECT_EQ(format_statuses(removed_client), "gone gone gone");
}

// This test reproduces the failure of seed 83943: host 0 detects its suspension only after the
// partition, when all its heartbeats are later than the suspension.
TEST_F(ClockTest, LateDetectionOfSuspensionExpiresNoRenewedLease) {
  mesh.partition_hosts({0});
  scheduler.run_for(8s);
  mesh.suspend_host(0, 120s);
  scheduler.run_for(331s);
  mesh.faults.blocked_routes.clear();
  scheduler.run_for(15s);
  for (const Host& host : mesh.hosts) {
    const core::RegistryEntry* entry =
        inspect_node(*host.node).store.get_table().find(drained_client.get_key());
    EXPECT_TRUE(entry != nullptr && entry->is_alive()) << "process " << host.process_id;
  }
}

TEST_F(ClockTest, LongSuspensionRestoresNoRemovedInstance) {
  mesh.suspend_host(0, 20min);
  cancel_client(1, cancelled_client);
  undrained_client.is_running = false;
  scheduler.run_for(20min + 5s);
  EXPECT_EQ(format_statuses(cancelled_client), "gone gone gone");
  EXPECT_EQ(format_statuses(undrained_client), "gone gone gone");
  EXPECT_EQ(format_statuses(drained_client), "UP UP UP");
}

TEST_F(ClockTest, RestartWithClockAheadLeavesDeltaEmpty) {
  scheduler.run_for(4min);
  mesh.hosts[2].clock_error = 300ms;
  mesh.start_host(2);
  scheduler.run_for(10s);
  for (const Host& host : mesh.hosts) {
    EXPECT_EQ(read_list(*host.node, cache::ListScope::delta).instances.size(), 0U);
  }
}

TEST(Hold, ExpiresWhileInstanceIsEvicted) {
  Fleet fleet(1);
  const Client& client = fleet.add_client({.interval = 0s});
  fleet.get_node(0).set_hold(client.get_key(), client.instance.ip, 200s);
  fleet.scheduler.run_for(190s);
  ASSERT_EQ(fleet.format_statuses(client), "gone");
  fleet.scheduler.run_for(20s);
  fleet.get_node(0).register_instance(client.instance);
  EXPECT_EQ(fleet.format_statuses(client), "UP");
}

}  // namespace
}  // namespace eurekapeer::simulation
