#include <gtest/gtest.h>

#include "tests/registry/node_fixture.h"

namespace eurekapeer::test {
namespace {

struct HoldTest : testing::Test, NodeFixture {
  HoldTest() {
    register_instance(make_instance("a"));
    node.set_hold(kInstanceKey, "192.0.2.1", 60s);
  }

  [[nodiscard]] protocol::Instance make_java_copy() const {
    protocol::Instance java_copy = list_instances().at("a");
    java_copy.metadata.emplace(core::kHeldMetadataKey, "true");
    return java_copy;
  }

  [[nodiscard]] Status get_status() const { return list_instances().at("a").server_fields.status; }
};

TEST_F(HoldTest, ExpiresUnlessRenewedAndRenewalKeepsRevision) {
  run_for(50s);
  const std::uint64_t revision = node.get_revision();
  node.set_hold(kInstanceKey, "192.0.2.1", 60s);
  run_for(59s);
  EXPECT_EQ(get_status(), Status::starting);
  EXPECT_EQ(node.get_revision(), revision);
  run_for(2s);
  EXPECT_EQ(get_status(), Status::up);
}

TEST_F(HoldTest, PersistsAcrossRegistrationButNotAddressChange) {
  protocol::Instance instance = make_instance("a");
  ++instance.last_dirty_timestamp;
  register_instance(instance);
  EXPECT_EQ(get_status(), Status::starting);
  instance.ip = "192.0.2.2";
  register_instance(instance);
  EXPECT_EQ(get_status(), Status::up);
  EXPECT_EQ(node.set_hold(kInstanceKey, "192.0.2.1", 60s), node::WriteResult::not_found);
}

TEST_F(HoldTest, PreservesOverride) {
  node.set_override(kInstanceKey, Status::out_of_service);
  EXPECT_EQ(get_status(), Status::out_of_service);
  node.set_hold(kInstanceKey, "192.0.2.1", 0s);
  EXPECT_EQ(get_status(), Status::out_of_service);
  node.set_hold(kInstanceKey, "192.0.2.1", 60s);
  node.remove_override(kInstanceKey);
  EXPECT_EQ(get_status(), Status::starting);
}

TEST_F(HoldTest, ExpiresAfterImportFromJavaPeer) {
  NodeFixture restarted_fixture;
  restarted_fixture.register_instance(make_java_copy(), core::WriteSource::java_list);
  EXPECT_EQ(restarted_fixture.list_instances().at("a").server_fields.status, Status::starting);
  restarted_fixture.run_for(61s);
  EXPECT_EQ(restarted_fixture.list_instances().at("a").server_fields.status, Status::up);
  EXPECT_TRUE(restarted_fixture.list_instances().at("a").metadata.empty());
}

TEST_F(HoldTest, DoesNotAffectConcurrentWritesAfterRelease) {
  node.remove_override(kInstanceKey);
  node.set_override(kInstanceKey, Status::up);
  register_instance(make_java_copy(), core::WriteSource::java_peer);
  node.set_hold(kInstanceKey, "192.0.2.1", 0s);
  EXPECT_EQ(get_status(), Status::up);
  EXPECT_EQ(list_instances().at("a").server_fields.overridden_status, Status::unknown);
}

}  // namespace
}  // namespace eurekapeer::test
