// Tests of client failures at the default timings. In each test, no running client may be evicted,
// and the number of listed instances of stopped clients must return to its baseline.

#include <gtest/gtest.h>

#include "tests/simulation/fleet.h"

namespace eurekapeer::simulation {
namespace {

struct FleetTest : testing::Test, Fleet {
  FleetTest() : Fleet(3) { monitor_running_clients(); }
  void TearDown() override { EXPECT_EQ(get_missing_client_count(), 0U); }

  void add_healthy_clients(int client_count, ClientOptions client_options = {}) {
    add_clients(client_count, client_options);
    scheduler.run_for(2min);
  }

  // Runs for `duration`, and returns the maximum number of stopped clients that any peer lists.
  std::size_t measure_max_dead_listed(Duration duration) {
    std::size_t max_count = 0;
    for (; duration > 0s; duration -= 5s) {
      scheduler.run_for(5s);
      max_count =
          std::max({max_count, count_dead_listed(0), count_dead_listed(1), count_dead_listed(2)});
    }
    return max_count;
  }

  // Every 30 s, starts 20 workers that terminate without a cancel after `worker_lifetime`.
  void start_worker_churn(Duration worker_lifetime) {
    scheduler.schedule_periodic(30s, [this, worker_lifetime] {
      for (int i = 0; i < 20; ++i) {
        scheduler.schedule_after(worker_lifetime,
                                 [&client = add_client()] { client.is_running = false; });
      }
    });
  }

  void restart_peers_in_turn() {
    for (std::size_t host = 0; host < mesh.hosts.size(); ++host) {
      mesh.start_host(host);
      scheduler.run_for(10s);
    }
  }

  [[nodiscard]] int count_peers_in_self_preservation() const {
    return static_cast<int>(std::ranges::count_if(mesh.hosts, [](const Host& host) {
      return host.node->get_status().is_self_preservation_active;
    }));
  }
};

TEST_F(FleetTest, CrashLoopWithNewIdsLeavesOnlyUnexpiredLeases) {
  add_healthy_clients(20);
  scheduler.schedule_periodic(10s, [this] { add_client().is_running = false; });
  EXPECT_EQ(measure_max_dead_listed(40min), 13U);  // The lease TTL is 127.5 s.
  EXPECT_EQ(count_peers_in_self_preservation(), 0);
}

TEST_F(FleetTest, CrashLoopWithOneRenewalLeavesOnlyUnexpiredLeases) {
  add_healthy_clients(8);
  scheduler.schedule_periodic(35s, [this] {
    scheduler.schedule_after(34s, [&client = add_client()] { client.is_running = false; });
  });
  EXPECT_EQ(measure_max_dead_listed(40min), 4U);
  EXPECT_EQ(count_peers_in_self_preservation(), 0);
}

TEST_F(FleetTest, NeverRenewedLeasesDoNotTriggerSelfPreservation) {
  add_healthy_clients(12);
  for (int i = 0; i < 3; ++i) add_client({.interval = 0s}).is_running = false;
  clients.front().is_running = false;
  scheduler.run_for(130s);
  EXPECT_EQ(measure_max_dead_listed(1min), 0U);
}

TEST_F(FleetTest, UsesObservedIntervalIfNoneIsDeclared) {
  add_healthy_clients(12, {.declared_interval_seconds = 0, .interval = 60s});
  for (int second = 0; second < 120; ++second) {
    scheduler.run_for(1s);
    ASSERT_EQ(count_peers_in_self_preservation(), 0);
  }
  kill_clients(1);
  scheduler.run_for(181s);
  EXPECT_EQ(measure_max_dead_listed(1min), 0U);
}

TEST_F(FleetTest, PreservesOnlyMassFailureDuringChurnUntilTimeout) {
  add_healthy_clients(400);
  scheduler.schedule_periodic(10s, [this] {
    kill_clients(1);
    add_client();
  });
  const std::size_t baseline_count = measure_max_dead_listed(10min);
  kill_clients(80);
  EXPECT_LE(measure_max_dead_listed(14min), 80 + 2 * baseline_count);
  EXPECT_GE(count_dead_listed(), 80U);
  EXPECT_EQ(count_peers_in_self_preservation(), 3);
  scheduler.run_for(4min);
  EXPECT_EQ(count_peers_in_self_preservation(), 0);
  EXPECT_LE(measure_max_dead_listed(10min), baseline_count + 1);
}

TEST_F(FleetTest, WorkerChurnDoesNotPreserveDeadSteadyInstance) {
  add_healthy_clients(100);
  start_worker_churn(34s);
  scheduler.run_for(4min);
  for (const std::size_t client_index : {0U, 1U}) {
    clients[client_index].is_running = false;
    scheduler.run_for(90s);
    if (client_index == 1) restart_peers_in_turn();
    scheduler.run_for(45s);
    EXPECT_EQ(count_peers_in_self_preservation(), 3);
    EXPECT_EQ(format_statuses(clients[client_index]), "gone gone gone");
  }
}

TEST_F(FleetTest, PartitionThatGrowsDuringWorkerChurnEvictsNoInstance) {
  add_healthy_clients(100);
  start_worker_churn(34s);
  scheduler.run_for(4min);
  for (const int disconnected_count : {20, 40}) {
    for (int i = 0; i < disconnected_count; ++i) clients[i].is_disconnected = true;
    scheduler.run_for(3min);
  }
  EXPECT_EQ(format_statuses(clients[39]), "UP UP UP");
}

TEST_F(FleetTest, PartitionOfMostlyNewInstancesEvictsNoInstance) {
  add_healthy_clients(60);
  scheduler.run_for(4min);
  add_healthy_clients(40);
  // Each stage has 2 old and 18 new instances.
  for (const int stage : {0, 1}) {
    for (int i = 0; i < 2; ++i) clients[2 * stage + i].is_disconnected = true;
    for (int i = 0; i < 18; ++i) clients[60 + 18 * stage + i].is_disconnected = true;
    scheduler.run_for(80s);
  }
  scheduler.run_for(3min);
  EXPECT_EQ(format_statuses(clients[3]), "UP UP UP");
}

TEST_F(FleetTest, RollingRestartRetainsAppCountsOfListedAndEmptyApps) {
  add_healthy_clients(1);
  const std::string app = clients.front().instance.app;
  for (const std::size_t expected_count : {1U, 0U}) {
    restart_peers_in_turn();
    for (std::size_t host = 0; host < 3; ++host) {
      const auto app_counts = get_node(host).get_app_counts();
      ASSERT_TRUE(app_counts.contains(app)) << "host " << host << ", count " << expected_count;
      EXPECT_EQ(app_counts.at(app).get_total(), expected_count);
    }
    kill_clients(static_cast<int>(expected_count));
    scheduler.run_for(25min);  // 25 min exceeds a tombstone's TTL.
  }
  EXPECT_TRUE(get_node(0).get_app_counts().contains(app));
  scheduler.run_for(13min);  // The restarts did not extend `kEmptyAppRetention` (1 h).
  EXPECT_FALSE(get_node(0).get_app_counts().contains(app));
}

TEST_F(FleetTest, TotalOutageOfAnyDurationEvictsNoInstance) {
  add_healthy_clients(30);
  for (const Duration outage_duration : {Duration(3min), Duration(40min)}) {
    for (Client& client : clients) client.is_disconnected = true;
    scheduler.run_for(outage_duration);
    EXPECT_EQ(count_peers_in_self_preservation(), 3);
    for (Client& client : clients) client.is_disconnected = false;
    scheduler.run_for(2min);
    EXPECT_EQ(count_peers_in_self_preservation(), 0);
  }
}

TEST_F(FleetTest, EndingSelfPreservationEvictsImmediatelyOnEveryPeer) {
  add_healthy_clients(20);
  kill_clients(10);
  scheduler.run_for(5min);
  get_node(0).end_self_preservation();
  scheduler.run_for(2s);
  EXPECT_EQ(measure_max_dead_listed(5s), 0U);
}

TEST_F(FleetTest, PeersEvictTheSameInstances) {
  add_healthy_clients(100);
  kill_clients(60);
  Duration divergence_duration{};
  for (int second = 0; second < 30 * 60; ++second) {
    scheduler.run_for(1s);
    divergence_duration = are_lists_equal() ? 0s : divergence_duration + 1s;
    ASSERT_LE(divergence_duration, 5s) << second;
  }
  EXPECT_EQ(count_dead_listed(), 0U);
}

TEST_F(FleetTest, RollingRestartDoesNotChangeSelfPreservationDuration) {
  add_healthy_clients(100);
  kill_clients(20);
  for (std::size_t host = 0; host < 3; ++host) {
    scheduler.run_for(4min);
    mesh.start_host(host);
  }
  scheduler.run_for(2min);
  EXPECT_EQ(count_peers_in_self_preservation(), 3);
  EXPECT_EQ(count_dead_listed(0) + count_dead_listed(1) + count_dead_listed(2), 60U);
  scheduler.run_for(4min);
  EXPECT_EQ(measure_max_dead_listed(5s), 0U);
}

TEST_F(FleetTest, SingleHeartbeatTimeoutCausesNoEviction) {
  add_healthy_clients(10);
  Client& client = add_client();
  scheduler.run_for(31s);
  client.is_disconnected = true;  // Spring's next heartbeat comes 120 s after the last success.
  scheduler.run_for(118s);
  client.is_disconnected = false;
  scheduler.run_for(1min);
}

}  // namespace
}  // namespace eurekapeer::simulation
