#include <gtest/gtest.h>

#include "tests/polling_client.h"
#include "tests/registry/node_fixture.h"

namespace eurekapeer::test {
namespace {

using Delivery = PollingClient::Delivery;

std::map<protocol::InstanceKey, protocol::Instance> fetch_all_instances(node::Node& node) {
  ClientCache full_cache;
  full_cache.replace_instances(*fetch_list(node, {}));
  return full_cache.instances;
}

struct CursorTest : ::testing::Test, NodeFixture {
  CursorTest() : NodeFixture({.core = {.is_self_preservation_enabled = false}}) {
    for (int i = 0; i < 100; ++i) register_instance(make_long_lease_instance(std::to_string(i)));
    poll_registry_each_second(8);
  }

  static protocol::Instance make_long_lease_instance(std::string id) {
    protocol::Instance instance = make_instance(std::move(id));
    instance.renewal_seconds = instance.lease_seconds = 100'000;
    return instance;
  }

  // Replaces an instance without changing the hash, which only counts statuses.
  void replace_instance(int id) {
    node.cancel_instance({"ORDERS", std::to_string(id)});
    register_instance(make_long_lease_instance(fmt::format("after-{}", id)));
  }

  void poll_registry_each_second(int duration_seconds, Delivery delivery = Delivery::delivered) {
    for (int i = 0; i < duration_seconds; ++i) {
      run_for(1s);
      client.poll_node(node, delivery);
    }
  }

  PollingClient client;
};

TEST_F(CursorTest, DeliversEachChangeExactlyThreeTimes) {
  EXPECT_EQ(client.last_delta_size, 0U);
  run_for(1ms);
  replace_instance(1);
  for (int poll_index = 0; poll_index < 3; ++poll_index) {
    poll_registry_each_second(1);
    EXPECT_EQ(client.last_delta_size, 2U);
  }
  poll_registry_each_second(2);
  EXPECT_EQ(client.last_delta_size, 0U);
  EXPECT_EQ(fetch_list(node, {cache::ListScope::delta})->instances.size(), 101U);
  EXPECT_EQ(client.full_fetch_count, 1);
}

TEST_F(CursorTest, ToleratesTwoTruncatedAndManyLostReplies) {
  replace_instance(1);
  poll_registry_each_second(2, Delivery::truncated);
  poll_registry_each_second(100, Delivery::lost);
  poll_registry_each_second(1);
  EXPECT_EQ(client.cache.instances, fetch_all_instances(node));
  EXPECT_EQ(client.full_fetch_count, 1);
}

TEST_F(CursorTest, ForcesFullFetchAfterMissedChangesArePruned) {
  replace_instance(1);
  run_for(200s);
  poll_registry_each_second(1);
  EXPECT_EQ(client.cache.instances, fetch_all_instances(node));
  poll_registry_each_second(10);
  EXPECT_EQ(client.full_fetch_count,
            4);  // The initial fetch, plus one per reply in the cursor's history.
}

TEST_F(CursorTest, ForcesFullFetchForCursorOfUnrelatedList) {
  NodeFixture unrelated_fixture({}, 2);
  unrelated_fixture.now = now;
  for (int i = 0; i < 100; ++i)
    unrelated_fixture.register_instance(make_long_lease_instance(fmt::format("other-{}", i)));
  unrelated_fixture.run_for(20s);
  fetch_list(unrelated_fixture.node, {});
  client.poll_node(unrelated_fixture.node);
  EXPECT_EQ(client.cache.instances, fetch_all_instances(unrelated_fixture.node));
}

TEST_F(CursorTest, ForcesFullFetchForUnknownTimelineAfterPruning) {
  NodeFixture unrelated_fixture({}, 2);
  for (int i = 0; i < 100; ++i)
    unrelated_fixture.register_instance(make_long_lease_instance(fmt::format("other-{}", i)));
  unrelated_fixture.run_for(200s);
  fetch_list(unrelated_fixture.node, {});
  unrelated_fixture.now.wall = now.wall;
  client.poll_node(unrelated_fixture.node);
  EXPECT_EQ(client.cache.instances, fetch_all_instances(unrelated_fixture.node));
}

TEST_F(CursorTest, SharesResponseAmongSimilarCursors) {
  std::vector<std::string> cookies(100);
  for (int round = 0; round < 5; ++round) {
    for (std::string& cookie : cookies) {
      advance_clock(10ms);
      fetch_list(node, {cache::ListScope::delta}, &cookie);
    }
  }
  std::set<cache::BodyPtr> bodies;
  for (const std::string& cookie : cookies) {
    bodies.insert(node.get_list({.scope = cache::ListScope::delta,
                                 .cursor = cache::Cursor::from_string(cookie)})
                      .body);
  }
  EXPECT_LE(bodies.size(), 3U);
  EXPECT_FALSE(bodies.contains(nullptr));
}

TEST_F(CursorTest, DeliversMoreChangesThanCopyBatchSize) {
  for (int i = 0; i < 2000; ++i)
    register_instance(make_long_lease_instance(fmt::format("storm-{}", i)));
  poll_registry_each_second(1);
  EXPECT_EQ(client.last_delta_size, 2000U);
}

TEST(Cursor, IsOmittedWhenStalePeriodIsSet) {
  NodeFixture fixture({.cache = {.stale_period = 30s}});
  EXPECT_FALSE(fixture.node.get_list({}).cursor);
}

TEST(Cursor, RoundTripsValidTextAndRejectsInvalidText) {
  const std::string prefix = "ab.0.0.1a3185c5000.0.0.f.e.1a3185c53e8.7d0.1.";
  const std::string cursor_text = prefix + "ffffffffffffffff.1.1a3185c57d0.1a3185c57d0.0";
  EXPECT_EQ(cache::Cursor::from_string(cursor_text)->to_string(), cursor_text);
  for (const char* invalid_reply : {"", "1.2.3.3", "1.2.3.3.0.0", "1.2.3.4.0", "1.2.3.3.2",
                                    "1.2.-3.0.0", "1.2.ffffffffffffff.3.0", "1.x.3.3.0"}) {
    EXPECT_FALSE(cache::Cursor::from_string(prefix + invalid_reply)) << invalid_reply;
  }
}

// Instances are only replaced, so that a hash mismatch cannot trigger a corrective full fetch.
TEST(Cursor, KeepsCachesConsistentUnderDeliveryFaults) {
  for (unsigned seed = 0; seed < get_seed_count(12); ++seed) {
    std::mt19937 random_engine(seed);
    NodeFixture fixture({.core = {.is_self_preservation_enabled = false, .delta_retention = 40s}});
    fixture.node.set_links({{"east", cache::LinkRule::Mode::merge}});
    fixture.node.record_link_fetch("east");
    std::array<int, 12> generations{};
    const auto replace_slot = [&](std::size_t slot_index) {
      for (const bool is_removal : {true, false}) {
        auto instance = CursorTest::make_long_lease_instance(
            fmt::format("{}-{}", slot_index, generations.at(slot_index) += is_removal ? 0 : 1));
        if (slot_index % 3 == 0) {
          if (is_removal) instance.server_fields.action = protocol::Action::deleted;
          fixture.node.put_linked_instance("east", instance);
        } else if (is_removal) {
          fixture.node.cancel_instance({instance.app, instance.id});
        } else {
          fixture.register_instance(instance);
        }
      }
    };
    for (std::size_t slot_index = 0; slot_index < generations.size(); ++slot_index)
      replace_slot(slot_index);
    std::array<PollingClient, 3> clients;
    std::size_t partial_delta_count = 0;
    for (int step = 0; step < 300; ++step) {
      fixture.run_for(random_engine() % 60 == 0 ? (20 + random_engine() % 40) * 1s
                                                : (300 + random_engine() % 400) * 1ms);
      if (random_engine() % 3 == 0) replace_slot(random_engine() % generations.size());
      PollingClient& client = clients.at(step % clients.size());
      if (!client.poll_node(fixture.node,
                            [&] { return client.choose_delivery(40, random_engine()); }))
        continue;
      ASSERT_EQ(client.cache.instances, fetch_all_instances(fixture.node))
          << "seed " << seed << ", step " << step;
      partial_delta_count += fetch_list(fixture.node, {cache::ListScope::delta})->instances.size() >
                                     client.last_delta_size
                                 ? 1
                                 : 0;
    }
    EXPECT_GT(partial_delta_count, 20U) << "seed " << seed;
  }
}

}  // namespace
}  // namespace eurekapeer::test
