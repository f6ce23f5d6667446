#include <gmock/gmock.h>

#include "tests/registry/node_fixture.h"

namespace eurekapeer::test {
namespace {

using protocol::ReplicationTask;

TEST(Node, DetectsIdConflictInJavaBatch) {
  NodeFixture fixture;
  protocol::ReplicationBatch batch;
  for (const char* ip : {"192.0.2.1", "192.0.2.2", "192.0.2.1"}) {
    batch.push_back({.kind = ReplicationTask::Kind::registration, .instance = make_instance("a")});
    batch.back().instance->ip = ip;
  }
  fixture.node.handle_batch(batch, {});
  EXPECT_THAT(fixture.node.get_id_conflicts().at({"ORDERS", "a"}),
              ::testing::ElementsAre("192.0.2.1", "192.0.2.2"));
}

TEST(Node, DistinguishesIdConflictFromAddressChange) {
  NodeFixture fixture;
  const auto register_from_address = [&](const char* ip) {
    protocol::Instance moved_instance = make_instance("a");
    moved_instance.ip = ip;
    fixture.node.register_instance(moved_instance, {.address = ip});
  };
  const auto renew_from_address = [&](const char* ip) {
    return fixture.node.renew_lease(kInstanceKey, 0, {}, {.address = ip}).write_result;
  };
  for (const char* ip : {"192.0.2.1", "192.0.2.2", "192.0.2.3"}) register_from_address(ip);
  EXPECT_TRUE(fixture.node.get_id_conflicts().empty());
  EXPECT_EQ(renew_from_address("192.0.2.3"), node::WriteResult::ok);
  EXPECT_EQ(renew_from_address("192.0.2.2"), node::WriteResult::not_found);
  register_from_address("192.0.2.2");
  EXPECT_EQ(renew_from_address("192.0.2.2"), node::WriteResult::ok);
  EXPECT_EQ(fixture.node.get_id_conflicts().size(), 1U);
  fixture.run_for(6min);
  EXPECT_TRUE(fixture.node.get_id_conflicts().empty());
}

TEST(Node, DetectsIdConflictForAnyClientCount) {
  for (const int client_count : {2, 7, 100}) {
    NodeFixture fixture;
    for (int i = 0; i <= client_count; ++i) {
      protocol::Instance conflicting_instance = make_instance("a");
      conflicting_instance.ip = fmt::format("192.0.2.{}", i % client_count);
      fixture.register_instance(conflicting_instance);
    }
    EXPECT_EQ(fixture.node.get_id_conflicts().size(), 1U) << client_count;
  }
}

TEST(Node, LimitsWatchedAppsAndRetainsEmptyAppForOneHour) {
  NodeFixture fixture({.max_watched_apps = 1});
  fixture.register_instance(make_instance("a"));
  fixture.register_instance(make_instance("b", "LATER"));
  fixture.node.cancel_instance(kInstanceKey);
  EXPECT_EQ(fixture.node.get_app_counts().size(), 1U);
  EXPECT_EQ(fixture.node.get_app_counts().at("ORDERS").get_total(), 0U);
  fixture.run_for(61min);
  EXPECT_TRUE(fixture.node.get_app_counts().empty());
  fixture.register_instance(make_instance("c", "LATER"));
  EXPECT_EQ(fixture.node.get_app_counts().at("LATER").get_count(Status::up), 1U);
}

TEST(Node, NotifiesListenerOnceOnChangeButNotOnHeartbeatOrTick) {
  NodeFixture fixture;
  fixture.register_instance(make_instance("a"));
  int notification_count = 0;
  base::Notifier::Waiter waiter(fixture.node.get_change_notifier(), [&] { ++notification_count; });
  waiter.arm_callback();
  fixture.send_heartbeat("a");
  fixture.run_for(10s);
  EXPECT_EQ(notification_count, 0);
  fixture.register_instance(make_instance("b"));
  fixture.register_instance(make_instance("c"));
  EXPECT_EQ(notification_count, 1);
  EXPECT_EQ(fixture.node.get_changes_after(1, 10).events.size(), 2U);
}

TEST(Node, ImportsLargeJavaListCompletely) {
  NodeFixture source;
  node::Node node({}, [&] { return source.now; }, 2);
  const replication::Peer java_peer{"java"};
  node.set_peers({java_peer});
  node.finish_call(node.poll_calls().at(0).id, java_peer,
                   replication::PeerError{replication::PeerError::Kind::unsupported});
  protocol::Applications list;
  for (int i = 0; i < 1000; ++i) list.instances.push_back(make_instance(std::to_string(i)));
  for (int round = 0; round < 3 && !node.get_status().is_ready; ++round) {
    const replication::PeerCall call = node.poll_calls().at(0);
    const bool is_list_request = std::holds_alternative<replication::JavaListRequest>(call.request);
    node.finish_call(call.id, java_peer,
                     is_list_request ? replication::PeerResponse(list) : protocol::BatchReply());
  }
  EXPECT_TRUE(node.get_status().is_serving_lists());
  EXPECT_EQ(node.get_status().instance_count, 1000U);
}

TEST(NodeStatus, RoundTripsThroughJson) {
  const protocol::NodeStatus status{.version = "1.2.3",
                                    .revision = "r",
                                    .id = 0xabc,
                                    .is_ready = true,
                                    .instance_count = 7,
                                    .digest = ~0ULL,
                                    .is_self_preservation_active = true,
                                    .late_lease_count = 3,
                                    .restart_wait = 5s,
                                    .callers = {{"peer", 2s}},
                                    .peers = {{.url = "http://a/",
                                               .address = "192.0.2.1",
                                               .id = 9,
                                               .kind = protocol::PeerKind::java,
                                               .is_reachable = true,
                                               .error = "no",
                                               .queued_count = 4,
                                               .lag = 5ms,
                                               .last_agreement_age = 6ms,
                                               .last_request_age = 7ms,
                                               .clock_skew = -8ms,
                                               .failed_task_count = 1},
                                              {}}};
  const std::string json = encode_status(status);
  EXPECT_EQ(encode_status(protocol::decode_status(json).value()), json);
  for (const char* invalid_json :
       {"<html>", "[]", "{}", R"({"id":"1","peers":[3]})", R"({"id":1})"}) {
    EXPECT_FALSE(protocol::decode_status(invalid_json)) << invalid_json;
  }
}

}  // namespace
}  // namespace eurekapeer::test
