#include <gtest/gtest.h>

#include "tests/registry/node_fixture.h"
#include "tests/simulation/fleet.h"

namespace eurekapeer::simulation {
namespace {

using AwaitedResult = std::shared_ptr<std::optional<node::DurabilityResult>>;

AwaitedResult await_write(node::Node& node, core::InstanceKeyView key) {
  auto awaited_result = std::make_shared<AwaitedResult::element_type>();
  node.await_durability(core::InstanceKey(key),
                        [awaited_result](const auto& result) { *awaited_result = result; });
  return awaited_result;
}

bool is_durable(const AwaitedResult& result) {
  return *result == node::DurabilityResult();
}

TEST(Durability, AcknowledgementOfEarlierStateDoesNotCount) {
  test::NodeFixture peer({}, 2);
  node::Node node({}, [&] { return peer.now; }, 1);
  const auto finish_calls = [&](const std::vector<replication::PeerCall>& calls) {
    for (const replication::PeerCall& call : calls) {
      node.finish_call(call.id, call.peer,
                       peer.node.handle_message(std::get<replication::Message>(call.request)));
    }
  };
  node.set_peers({{.url = "http://peer.test/eureka/"}});
  node.register_instance(test::make_instance("a"));
  for (int round = 0; round < 10; ++round) finish_calls(node.poll_calls());

  node.set_override(test::kInstanceKey, protocol::Status::down);
  const auto earlier_calls = node.poll_calls();
  ASSERT_EQ(earlier_calls.size(), 1U);
  const AwaitedResult earlier_result = await_write(node, test::kInstanceKey);
  node.set_override(test::kInstanceKey, protocol::Status::out_of_service);
  const AwaitedResult later_result = await_write(node, test::kInstanceKey);
  finish_calls(earlier_calls);
  EXPECT_TRUE(is_durable(earlier_result));
  EXPECT_FALSE(later_result->has_value());
  finish_calls(node.poll_calls());
  EXPECT_TRUE(is_durable(later_result));
}

TEST(Durability, TimeoutIsReportedUntilPeerResumes) {
  Fleet fleet(2);
  const Client& client = fleet.add_client();
  fleet.scheduler.run_for(5s);
  fleet.mesh.pause_host(1, 5s);
  fleet.drain_client(0, client);
  const AwaitedResult result = await_write(fleet.get_node(0), client.get_key());
  fleet.scheduler.run_for(900ms);
  EXPECT_FALSE(result->has_value());
  fleet.scheduler.run_for(1s);
  EXPECT_TRUE(result->has_value() && !is_durable(result));
  EXPECT_TRUE(fleet.get_node(0).get_status().durability_error);
  fleet.scheduler.run_for(15s);
  EXPECT_FALSE(fleet.get_node(0).get_status().durability_error);
}

TEST(Durability, SyncCompletesOnlyWritesInItsBatch) {
  const test::NodeFixture clock_fixture;
  node::Node node({}, [&] { return clock_fixture.now; }, 1);
  node.enable_state_log();
  node.set_peers({});
  node.register_instance(test::make_instance("a"));
  node.set_override(test::kInstanceKey, protocol::Status::down);
  const AwaitedResult first_result = await_write(node, test::kInstanceKey);
  const std::uint64_t write_number = node.pop_log_batch().last_write_number;
  node.remove_override(test::kInstanceKey);
  const AwaitedResult second_result = await_write(node, test::kInstanceKey);

  node.record_log_progress({.appended_number = write_number});
  EXPECT_FALSE(first_result->has_value());
  node.record_log_progress({.appended_number = write_number, .synced_number = write_number});
  EXPECT_TRUE(is_durable(first_result));
  EXPECT_FALSE(second_result->has_value());
}

}  // namespace
}  // namespace eurekapeer::simulation
