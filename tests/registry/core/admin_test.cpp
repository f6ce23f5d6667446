#include <gtest/gtest.h>

#include "tests/registry/node_fixture.h"

namespace eurekapeer::test {
namespace {

using core::WriteSource;
using WriteResult = node::WriteResult;
using protocol::Metadata;

struct AdminTest : ::testing::Test, NodeFixture {
  AdminTest() { register_instance_with_metadata({{"weight", "1"}}); }

  void register_instance_with_metadata(Metadata metadata) {
    protocol::Instance instance = make_instance("a");
    instance.metadata = std::move(metadata);
    instance.last_dirty_timestamp = now.wall;
    register_instance(instance);
    run_for(1s);
  }

  WriteResult drain_instance(core::InstanceKeyView key = kInstanceKey) {
    return node.set_override(key, Status::out_of_service, 0);
  }
  void edit_metadata(const Metadata& changes) { node.edit_metadata(kInstanceKey, changes, {}); }

  [[nodiscard]] std::string format_status_and_weight() const {
    const protocol::Instance listed_instance = list_instances().at("a");
    return fmt::format("{} {}", to_string(listed_instance.server_fields.status),
                       listed_instance.metadata.at("weight"));
  }
};

TEST_F(AdminTest, DoesNotRenewLease) {
  for (int i = 0; i < 4; ++i) {
    run_for(30s);
    drain_instance();
    edit_metadata({{"weight", "2"}});
    node.remove_override(kInstanceKey, {}, 0);
    node.set_override(kInstanceKey, Status::up, 0);
  }
  run_for(10s);
  EXPECT_EQ(get_lease_count(), 0U);
}

TEST_F(AdminTest, OverridesInstancePendingEviction) {
  register_instance(make_instance("b"));
  run_for(30s);
  for (const char* id : {"a", "b"}) send_heartbeat(id);
  run_for(130s);
  ASSERT_EQ(get_lease_count(), 1U);
  const std::string id = list_instances().begin()->first;
  EXPECT_EQ(drain_instance({"ORDERS", id}), WriteResult::ok);
  EXPECT_EQ(list_instances().at(id).server_fields.status, Status::out_of_service);
}

TEST_F(AdminTest, RetainsStateForOneHourAfterEviction) {
  drain_instance();
  edit_metadata({{"weight", "2"}});
  run_for(61min);
  ASSERT_EQ(get_lease_count(), 0U);
  register_instance_with_metadata({{"weight", "1"}});
  EXPECT_EQ(format_status_and_weight(), "OUT_OF_SERVICE 2");
  run_for(63min);
  register_instance_with_metadata({{"weight", "1"}});
  EXPECT_EQ(format_status_and_weight(), "UP 1");
}

TEST_F(AdminTest, RemovesOverrideOfEvictedInstance) {
  drain_instance();
  run_for(5min);
  EXPECT_EQ(node.remove_override(kInstanceKey, {}, 0), WriteResult::ok);
  EXPECT_EQ(get_lease_count(), 0U);
  register_instance_with_metadata({{"weight", "1"}});
  EXPECT_EQ(format_status_and_weight(), "UP 1");
}

TEST_F(AdminTest, ClearsStateOnCancel) {
  drain_instance();
  edit_metadata({{"weight", "2"}});
  node.cancel_instance(kInstanceKey);
  register_instance_with_metadata({{"weight", "1"}});
  EXPECT_EQ(format_status_and_weight(), "UP 1");
}

TEST_F(AdminTest, RetainsEditUntilClientChangesKey) {
  edit_metadata({{"weight", "2"}});
  register_instance_with_metadata({{"weight", "1"}, {"other", "x"}});
  EXPECT_EQ(format_status_and_weight(), "UP 2");
  register_instance_with_metadata({{"weight", "3"}});
  EXPECT_EQ(format_status_and_weight(), "UP 3");
  register_instance_with_metadata({{"weight", "1"}});
  EXPECT_EQ(format_status_and_weight(), "UP 1");
}

}  // namespace
}  // namespace eurekapeer::test
