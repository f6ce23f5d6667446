#include <gtest/gtest.h>

#include "tests/client_cache.h"
#include "tests/registry/node_fixture.h"

namespace eurekapeer::test {
namespace {

using core::WriteSource;

protocol::Instance make_large_instance(std::string id) {
  protocol::Instance instance = make_instance(std::move(id));
  instance.metadata["blob"] = std::string(250'000, 'x');
  return instance;
}

TEST(Memory, EventsDoNotRetainRecords) {
  NodeFixture fixture;
  fixture.register_instance(make_large_instance("a"));
  const core::RecordPtr original_record =
      inspect_node(fixture.node).store.get_table().find({"ORDERS", "a"})->record;
  fixture.node.edit_metadata({"ORDERS", "a"}, {{"k", "v"}}, {});
  EXPECT_EQ(original_record->reference_count, 1U);
}

TEST(Memory, TombstoneRetainsOnlyDeltaFields) {
  NodeFixture fixture;
  fixture.register_instance(make_large_instance("a"));
  fixture.node.cancel_instance({"ORDERS", "a"});
  EXPECT_LT(inspect_node(fixture.node)
                .store.get_table()
                .find({"ORDERS", "a"})
                ->record->instance.get_bytes()
                .size(),
            100U);
  const protocol::Instance deleted_instance =
      fixture.list_instances(cache::ListScope::delta).at("a");
  EXPECT_EQ(std::tie(deleted_instance.host_name, deleted_instance.ip, deleted_instance.vip),
            std::tuple("orders.test", "192.0.2.1", "orders"));
}

TEST(Memory, DeletionOverflowCausesHashMismatchInStaleCache) {
  NodeFixture fixture;
  test::ClientCache cache;
  fixture.register_instance(make_instance("old"));
  cache.replace_instances(*fetch_list(fixture.node, {cache::ListScope::all}));
  fixture.node.cancel_instance({"ORDERS", "old"});
  fixture.register_instance(make_instance("new"));
  fixture.run_for(1s);
  protocol::Instance transient_instance = make_instance("");
  transient_instance.host_name = std::string(400, 'h');
  for (int i = 0; i < 101'000; ++i) {
    transient_instance.id = std::to_string(i);
    fixture.register_instance(transient_instance);
    fixture.node.cancel_instance({"ORDERS", transient_instance.id});
  }
  fixture.run_for(1s);
  const protocol::Applications delta = *fetch_list(fixture.node, {cache::ListScope::delta});
  EXPECT_LT(delta.instances.size(), 101'000U);
  EXPECT_FALSE(cache.apply_delta(delta));
}

}  // namespace
}  // namespace eurekapeer::test
