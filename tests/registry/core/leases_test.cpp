#include <gmock/gmock.h>

#include "tests/registry/node_fixture.h"

namespace eurekapeer::test {
namespace {

using ::testing::AllOf;
using ::testing::Gt;
using ::testing::Lt;

// A fixture with `instance_count` instances that have renewed once, and then renew every 30 s
// unless unresponsive.
struct FleetFixture : NodeFixture {
  explicit FleetFixture(int instance_count, const core::RegistryOptions& options = {})
      : NodeFixture({.core = options}), instance_count_(instance_count) {
    for (int i = 0; i < instance_count; ++i) register_instance(make_instance(std::to_string(i)));
    run_with_heartbeats(30s, 0);
  }

  // Runs for `duration`, in which the first `unresponsive_count` instances send no heartbeats.
  void run_with_heartbeats(core::Duration duration, int unresponsive_count) {
    for (; duration > 0s; duration -= 1s) {
      run_for(1s);
      if (++elapsed_seconds_ % 30 != 0) continue;
      for (int i = unresponsive_count; i < instance_count_; ++i) send_heartbeat(std::to_string(i));
    }
  }

 private:
  int instance_count_;
  int elapsed_seconds_ = 0;
};

TEST(Lease, ExpiresWithinOneSecondOfDeadline) {
  struct TestCase {
    const char* description;
    int interval_seconds;
    int lease_seconds;
    core::Duration renewal_delay;
    core::Duration deadline;
  };
  const TestCase cases[] = {
      {"Spring's defaults", 30, 90, 0s, 127500ms},
      {"a renewal starts it anew", 30, 90, 20s, 147500ms},
      {"a late renewal still counts", 30, 90, 127s, 254500ms},
      {"never more than the stock server's two durations", 5, 10, 0s, 20s},
      {"a duration too short for its interval", 30, 10, 0s, 75s},
      {"no interval stated", 0, 10, 0s, 10s},
      {"none stated, but one shown", 0, 90, 40s, 210s},
      {"an hour", 60, 3600, 0s, 3600s},
  };
  for (const TestCase& test_case : cases) {
    SCOPED_TRACE(test_case.description);
    NodeFixture fixture;
    protocol::Instance instance = make_instance("a");
    instance.renewal_seconds = test_case.interval_seconds;
    instance.lease_seconds = test_case.lease_seconds;
    fixture.register_instance(instance);
    fixture.run_for(test_case.renewal_delay);
    fixture.send_heartbeat("a");
    fixture.run_for(test_case.deadline - test_case.renewal_delay);
    EXPECT_EQ(fixture.get_lease_count(), 1U);
    fixture.run_for(1s);
    EXPECT_EQ(fixture.get_lease_count(), 0U);
    EXPECT_EQ(fixture.list_instances(cache::ListScope::delta).at("a").server_fields.action,
              protocol::Action::deleted);
  }
}

TEST(Lease, ExcludesServerPauseFromTtl) {
  NodeFixture fixture;
  fixture.register_instance(make_instance("a"));
  fixture.run_for(60s);
  fixture.advance_clock(10min);
  fixture.run_for(67s);
  EXPECT_EQ(fixture.get_lease_count(), 1U);
  fixture.run_for(1s);
  EXPECT_EQ(fixture.get_lease_count(), 0U);
}

TEST(Eviction, EvictsLimitedFractionPerInterval) {
  FleetFixture fleet(100, {.is_self_preservation_enabled = false});
  fleet.run_with_heartbeats(128s, 100);
  EXPECT_EQ(fleet.get_lease_count(), 85U);
  fleet.run_with_heartbeats(58s, 100);
  EXPECT_EQ(fleet.get_lease_count(), 85U);
  fleet.run_with_heartbeats(2s, 100);
  EXPECT_EQ(fleet.get_lease_count(), 72U);
  fleet.run_with_heartbeats(30min, 100);
  EXPECT_EQ(fleet.get_lease_count(), 0U);
}

TEST(Eviction, DistributesEvictionsAcrossApps) {
  NodeFixture fixture({.core = {.is_self_preservation_enabled = false}});
  for (const core::Duration run_duration : {30s, 140s}) {
    for (int i = 0; i < 400; ++i)
      fixture.register_instance(make_instance(std::to_string(i), fmt::format("APP-{}", i / 40)));
    fixture.run_for(run_duration);
  }
  std::map<std::string, int> remaining_count_by_app;
  for (const auto& [id, instance] : fixture.list_instances())
    ++remaining_count_by_app[instance.app];
  EXPECT_EQ(fixture.get_lease_count(), 340U);
  for (const auto& [app, instance_count] : remaining_count_by_app)
    EXPECT_THAT(instance_count, AllOf(Gt(25), Lt(40))) << app;
}

TEST(SelfPreservation, ActivatesAboveThresholdWithAtLeastThreeLateLeases) {
  struct TestCase {
    int instance_count;
    int unresponsive_count;
    bool should_preserve;
  };
  const TestCase cases[] = {{6, 1, false}, {2, 2, false},    {3, 3, true},    {20, 3, false},
                            {19, 3, true}, {100, 15, false}, {100, 16, true}, {100, 100, true}};
  for (const auto& [instance_count, unresponsive_count, should_preserve] : cases) {
    SCOPED_TRACE(fmt::format("{} of {} silent", unresponsive_count, instance_count));
    FleetFixture fleet(instance_count);
    fleet.run_with_heartbeats(45s, unresponsive_count);
    EXPECT_FALSE(fleet.node.get_status().is_self_preservation_active);
    fleet.run_with_heartbeats(1s, unresponsive_count);
    EXPECT_EQ(fleet.node.get_status().is_self_preservation_active, should_preserve);
    fleet.run_with_heartbeats(4min, unresponsive_count);
    EXPECT_EQ(fleet.get_lease_count(),
              static_cast<std::size_t>(should_preserve ? instance_count
                                                       : instance_count - unresponsive_count));
  }
}

TEST(SelfPreservation, ExcludesBridgedInstancesFromCounts) {
  const auto add_bridged_instances = [](NodeFixture& fixture, int lease_seconds) {
    for (int i = 0; i < 50; ++i) {
      protocol::Instance bridged_instance = make_instance(fmt::format("pod-{}", i));
      bridged_instance.metadata.emplace(protocol::kBridgeKey, "x");
      bridged_instance.renewal_seconds = lease_seconds / 3;
      bridged_instance.lease_seconds = lease_seconds;
      fixture.register_instance(bridged_instance);
    }
  };
  FleetFixture idle_bridge_fleet(5);
  add_bridged_instances(idle_bridge_fleet, 90);
  idle_bridge_fleet.run_with_heartbeats(60s, 0);
  EXPECT_FALSE(idle_bridge_fleet.node.get_status().is_self_preservation_active);

  FleetFixture idle_client_fleet(5);
  add_bridged_instances(idle_client_fleet, 3600);
  idle_client_fleet.run_with_heartbeats(60s, 5);
  EXPECT_TRUE(idle_client_fleet.node.get_status().is_self_preservation_active);
}

TEST(SelfPreservation, GrantsTwoIntervalGracePeriodAfterHeartbeatsResume) {
  FleetFixture fleet(20);
  fleet.run_with_heartbeats(5min - 1s, 10);
  fleet.run_with_heartbeats(2s, 2);
  EXPECT_FALSE(fleet.node.get_status().is_self_preservation_active);
  fleet.run_with_heartbeats(58s, 2);
  EXPECT_EQ(fleet.get_lease_count(), 20U);
  fleet.run_with_heartbeats(2s, 2);
  EXPECT_EQ(fleet.get_lease_count(), 18U);
}

TEST(SelfPreservation, TimesOutUnresponsiveLeasesWhileOthersRenew) {
  FleetFixture fleet(20);
  fleet.run_with_heartbeats(15min - 1s, 10);
  EXPECT_EQ(fleet.get_lease_count(), 20U);
  fleet.run_with_heartbeats(2s, 10);
  EXPECT_EQ(fleet.get_lease_count(), 17U);
  fleet.run_with_heartbeats(4min, 10);
  EXPECT_EQ(fleet.get_lease_count(), 10U);
}

TEST(SelfPreservation, EvictsNoLeaseAfterHoursWithoutHeartbeats) {
  FleetFixture fleet(20);
  fleet.run_with_heartbeats(5h, 20);
  fleet.run_with_heartbeats(30s, 19);  // The network recovers, and clients resume gradually.
  fleet.run_with_heartbeats(30s, 10);
  fleet.run_with_heartbeats(10min, 0);
  EXPECT_EQ(fleet.get_lease_count(), 20U);
}

TEST(SelfPreservation, EndsOnAdminRequestAndCanReactivate) {
  FleetFixture fleet(100);
  fleet.run_with_heartbeats(3min, 20);
  fleet.node.end_self_preservation();
  fleet.run_with_heartbeats(1s, 20);
  EXPECT_EQ(fleet.get_lease_count(), 80U);
  fleet.run_with_heartbeats(3min, 50);
  EXPECT_TRUE(fleet.node.get_status().is_self_preservation_active);
  EXPECT_EQ(fleet.get_lease_count(), 80U);
}

TEST(RestartWait, WithholdsListsOnlyIfRestartIsDetected) {
  struct TestCase {
    const char* description;
    core::RegistryOptions options;
    std::function<void(NodeFixture&)> send_requests;
    core::Duration expected_wait;
  };
  const auto send_no_requests = [](NodeFixture&) {};
  const TestCase cases[] = {
      {"a first start", {}, send_no_requests, 0s},
      {"a heartbeat for an unknown lease",
       {},
       [](NodeFixture& fixture) { fixture.send_heartbeat("a"); },
       37500ms},
      {"a heartbeat after a cancel",
       {},
       [](NodeFixture& fixture) {
         fixture.node.cancel_instance({"ORDERS", "a"});
         fixture.send_heartbeat("a");
       },
       0s},
      {"a delta first",
       {},
       [](NodeFixture& fixture) { fetch_list(fixture.node, {cache::ListScope::delta}); },
       37500ms},
      {"a delta after a full list",
       {},
       [](NodeFixture& fixture) {
         fetch_list(fixture.node, {cache::ListScope::all});
         fetch_list(fixture.node, {cache::ListScope::delta});
       },
       0s},
      {"restart is reported", {.is_restart = true}, send_no_requests, 37500ms},
      {"capped", {.max_restart_wait = 5s, .is_restart = true}, send_no_requests, 5s},
      {"turned off", {.max_restart_wait = 0s, .is_restart = true}, send_no_requests, 0s},
  };
  for (const TestCase& test_case : cases) {
    SCOPED_TRACE(test_case.description);
    NodeFixture fixture({.core = test_case.options});
    test_case.send_requests(fixture);
    core::Duration elapsed_time{};
    for (; !fixture.node.get_status().is_serving_lists(); elapsed_time += 500ms)
      fixture.run_for(500ms);
    EXPECT_EQ(elapsed_time, test_case.expected_wait);
  }
}

TEST(RestartWait, IgnoresUnknownHeartbeatAfterWindow) {
  NodeFixture fixture;
  fixture.run_for(38s);
  fixture.send_heartbeat("a");
  EXPECT_TRUE(fixture.node.get_status().is_serving_lists());
}

}  // namespace
}  // namespace eurekapeer::test
