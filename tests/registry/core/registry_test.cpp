#include <gtest/gtest.h>

#include "registry/base/text.h"
#include "tests/registry/node_fixture.h"

namespace eurekapeer::test {
namespace {

using core::WriteSource;
using WriteResult = node::WriteResult;

// `script` is a comma-separated list of steps: "[java] register STATUS DIRTY [OVERRIDE]", "override
// STATUS", "remove [STATUS]", "metadata", "cancel", "evict".
void run_script(NodeFixture& fixture, std::string_view script) {
  for (const auto step : text::split_nonempty(script, ',')) {
    auto tokens = text::split_nonempty(step, ' ');
    const WriteSource source = tokens[0] == "java" ? WriteSource::java_peer : WriteSource::client;
    if (source == WriteSource::java_peer) tokens.erase(tokens.begin());
    tokens.resize(4);
    const auto status = protocol::parse_status(tokens[1]);
    if (tokens[0] == "register") {
      protocol::Instance instance = make_instance("a");
      instance.server_fields = {*status,
                                protocol::parse_status(tokens[3]).value_or(Status::unknown)};
      instance.last_dirty_timestamp = *text::to_number<int>(tokens[2]);
      fixture.register_instance(instance, source);
    }
    if (tokens[0] == "override") fixture.node.set_override(kInstanceKey, *status, 0, {source});
    if (tokens[0] == "remove") fixture.node.remove_override(kInstanceKey, status, 0, {source});
    if (tokens[0] == "metadata") fixture.node.edit_metadata(kInstanceKey, {{"k", "v"}}, {});
    if (tokens[0] == "cancel") fixture.node.cancel_instance(kInstanceKey, {source});
    fixture.run_for(tokens[0] == "evict" ? 128s : 1s);
  }
}

TEST(Registry, AppliesStatusRules) {
  const std::pair<const char*, const char*> cases[] = {
      {"register STARTING 1, register UP 2", "UP"},
      {"register UP 2, register DOWN 1", "UP"},
      {"register UP 1, register OUT_OF_SERVICE 1", "UP"},
      {"register UP 1, register OUT_OF_SERVICE 2", "OUT_OF_SERVICE"},
      {"register OUT_OF_SERVICE 1, register UP 2", "UP"},
      {"register UP 1, java register OUT_OF_SERVICE 1", "OUT_OF_SERVICE"},
      {"register UP 1, override OUT_OF_SERVICE, register UP 2", "OUT_OF_SERVICE"},
      {"register UP 1, override OUT_OF_SERVICE, register DOWN 2", "DOWN"},
      {"register UP 1, override OUT_OF_SERVICE, register DOWN 2, register UP 3", "OUT_OF_SERVICE"},
      {"register STARTING 1, override UP", "UP"},
      {"register STARTING 1, override UP, metadata", "UP"},
      {"register UP 1, override UP, register OUT_OF_SERVICE 2", "OUT_OF_SERVICE"},
      {"register OUT_OF_SERVICE 1, override OUT_OF_SERVICE, register UP 2", "OUT_OF_SERVICE"},
      {"register UP 1, override DOWN, remove", "UP"},
      {"register DOWN 1, override UP, remove", "DOWN"},
      {"register UP 1, override DOWN, remove OUT_OF_SERVICE", "OUT_OF_SERVICE"},
      {"register UP 1, override DOWN, remove OUT_OF_SERVICE, remove", "OUT_OF_SERVICE"},
      {"register UP 1, override DOWN, remove OUT_OF_SERVICE, register UP 2", "UP"},
      {"register UP 1, remove DOWN", "UP"},
      {"register UP 1, override DOWN, cancel, register UP 1", "UP"},
      {"register UP 1, override DOWN, evict, register UP 1", "DOWN"},
      {"register UP 1 OUT_OF_SERVICE", "OUT_OF_SERVICE"},
      {"register DOWN 1 OUT_OF_SERVICE", "DOWN"},
      {"java register OUT_OF_SERVICE 1 OUT_OF_SERVICE, remove", "UP"},
      {"register UP 1, override DOWN, remove, java register DOWN 1 DOWN", "UP"},
      {"register UP 1, cancel, java register UP 1", "gone"},
      {"cancel, java register UP 1", "gone"},
      {"register UP 1, cancel, java register UP 2", "UP"},
      {"register UP 1, cancel, evict, java register UP 1", "UP"},
      {"register UP 1, evict, java register UP 1", "UP"},
  };
  for (const auto& [script, expected] : cases) {
    NodeFixture fixture;
    run_script(fixture, script);
    const auto listed_instances = fixture.list_instances();
    EXPECT_EQ(listed_instances.empty() ? "gone"
                                       : to_string(listed_instances.at("a").server_fields.status),
              expected)
        << script;
  }
}

TEST(Registry, SelectsHeartbeatResultByDirtyTimestamp) {
  const std::tuple<protocol::Timestamp, WriteSource, WriteResult> cases[] = {
      {0, WriteSource::client, WriteResult::ok},
      {1000, WriteSource::client, WriteResult::ok},
      {999, WriteSource::client, WriteResult::not_found},
      {1001, WriteSource::client, WriteResult::not_found},
      {1000, WriteSource::java_peer, WriteResult::ok},
      {999, WriteSource::java_peer, WriteResult::conflict},
      {1001, WriteSource::java_peer, WriteResult::not_found},
  };
  for (const auto& [dirty_timestamp, source, expected] : cases) {
    NodeFixture fixture;
    fixture.register_instance(make_instance("a"));
    EXPECT_EQ(fixture.node.renew_lease(kInstanceKey, dirty_timestamp, {}, {source}).write_result,
              expected)
        << dirty_timestamp;
  }
}

TEST(Registry, RequestsRegistrationOnceForOlderDirtyTimestamp) {
  NodeFixture fixture;
  protocol::Instance client_instance = make_instance("a");
  fixture.register_instance(client_instance);
  --client_instance.last_dirty_timestamp;
  EXPECT_EQ(
      fixture.node.renew_lease(kInstanceKey, client_instance.last_dirty_timestamp, {}).write_result,
      WriteResult::not_found);
  fixture.register_instance(client_instance);
  EXPECT_EQ(
      fixture.node.renew_lease(kInstanceKey, client_instance.last_dirty_timestamp, {}).write_result,
      WriteResult::outdated);
}

TEST(Registry, AcceptsOlderDirtyTimestampFromNewAddress) {
  NodeFixture fixture;
  fixture.register_instance(make_instance("a"));
  protocol::Instance moved_instance = make_instance("a");
  moved_instance.ip = "192.0.2.2";
  moved_instance.last_dirty_timestamp = 1;
  fixture.register_instance(moved_instance);
  EXPECT_EQ(fixture.list_instances().at("a").ip, "192.0.2.2");
}

TEST(Registry, IsolatesOverridesBetweenAppsWithSameInstanceId) {
  NodeFixture fixture;
  fixture.register_instance(make_instance("a"));
  fixture.node.set_override(kInstanceKey, Status::out_of_service, 0);
  fixture.register_instance(make_instance("a", "BILLING"));
  fixture.node.cancel_instance({"MISSING", "a"});
  EXPECT_EQ(fixture.node.find_instance({"BILLING", "a"})->server_fields.status, Status::up);
  EXPECT_EQ(fixture.node.find_instance(kInstanceKey)->server_fields.status, Status::out_of_service);
}

TEST(Registry, BoundsTombstoneMemory) {
  NodeFixture fixture;
  for (int i = 0; i < 40'000; ++i) {
    fixture.node.cancel_instance({"ORDERS", fmt::format("{:01000}", i)});
  }
  fixture.run_for(1s);
  EXPECT_NEAR(inspect_node(fixture.node).store.get_usage().get_total_bytes(),
              core::kMaxExcessTombstoneBytes, 2000);
  fixture.run_for(3min);
  EXPECT_EQ(inspect_node(fixture.node).store.get_usage().get_total_bytes(), 0U);
}

TEST(Registry, EnforcesLoginQuota) {
  NodeFixture fixture;
  const core::Quota quota{.instance_count = 2, .size_bytes = 1000};
  const auto register_as_login = [&](const char* id, const char* login) {
    return fixture.node.register_instance(make_instance(id), {.login = login, .quota = quota});
  };
  EXPECT_EQ(register_as_login("a", "team"), WriteResult::ok);
  EXPECT_EQ(register_as_login("b", "team"), WriteResult::ok);
  EXPECT_EQ(register_as_login("c", "team"), WriteResult::over_quota);
  EXPECT_EQ(register_as_login("b", "team"), WriteResult::ok);
  EXPECT_EQ(register_as_login("c", "other"), WriteResult::ok);
  EXPECT_EQ(fixture.node.edit_metadata(kInstanceKey, {{"k", std::string(900, 'x')}}, {},
                                       {.login = "team", .quota = quota}),
            WriteResult::over_quota);
  fixture.node.cancel_instance({"ORDERS", "b"});
  EXPECT_EQ(register_as_login("d", "team"), WriteResult::ok);
}

}  // namespace
}  // namespace eurekapeer::test
