#include "operator/bridge/export/export_state.h"

#include <gtest/gtest.h>

namespace eurekapeer::bridge {
namespace {

using namespace std::chrono_literals;
using protocol::Instance;

const kube::ObjectKey kWebService{"shop", "web"};

Instance make_instance(const char* id, const char* fingerprint,
                       protocol::Timestamp dirty_timestamp = 0) {
  return {.app = "WEB",
          .id = id,
          .metadata = {{"eurekapeer.fingerprint", fingerprint}},
          .last_dirty_timestamp = dirty_timestamp};
}

class ExportStateTest : public testing::Test {
 protected:
  // Plans and records the writes for `desired_state`. Returns a summary: + for a registration, ~
  // for a heartbeat, - for a cancel.
  std::string sync_state(ExportState::DesiredState desired_state) {
    desired_state.renewal_interval = 5min;
    std::string write_summary;
    for (const RegistryWrite& write :
         export_state.plan_writes(kWebService, std::move(desired_state), now, 100)) {
      export_state.record_write(write, now);
      write_summary += "+~-"[static_cast<int>(write.kind)] + write.instance.id;
      last_dirty_timestamp = write.instance.last_dirty_timestamp;
    }
    return write_summary;
  }

  ExportState export_state;
  kube::Instant now{1h};
  protocol::Timestamp last_dirty_timestamp = 0;
};

TEST_F(ExportStateTest, WritesOnlyChangedInstancesAfterRestart) {
  for (const char* id : {"same", "changed", "gone"})
    export_state.record_listed_instance(kWebService, make_instance(id, "1", 500));
  EXPECT_EQ(sync_state({{make_instance("same", "1"), make_instance("changed", "2")}}),
            "+changed-gone~same");
  EXPECT_EQ(sync_state({{make_instance("same", "1"), make_instance("changed", "2")}}), "");
  EXPECT_EQ(sync_state({{make_instance("same", "1"), make_instance("changed", "3")}}), "+changed");
  EXPECT_EQ(last_dirty_timestamp, 502);
}

TEST_F(ExportStateTest, IgnoresListOlderThanPendingWrite) {
  EXPECT_EQ(sync_state({{make_instance("a", "1")}}), "+a");
  EXPECT_EQ(sync_state({{make_instance("a", "2")}}), "+a");
  export_state.record_listed_instance(kWebService, make_instance("a", "1", 100));
  EXPECT_EQ(sync_state({{make_instance("a", "2")}}), "");
  EXPECT_FALSE(export_state.is_listed_up(kWebService, {"WEB", "a"}));
  export_state.record_listed_instance(kWebService, make_instance("a", "2", 101));
  EXPECT_TRUE(export_state.is_listed_up(kWebService, {"WEB", "a"}));
}

TEST_F(ExportStateTest, RepeatsWriteMissingFromListAfterTimeout) {
  EXPECT_EQ(sync_state({{make_instance("a", "1")}}), "+a");
  now += 1min;
  EXPECT_EQ(sync_state({{make_instance("a", "1")}}), "+a");
}

TEST_F(ExportStateTest, RegistersAllAndCancelsNothingWithoutList) {
  for (const char* id : {"a", "gone"})
    export_state.record_listed_instance(kWebService, make_instance(id, "1"));
  EXPECT_EQ(
      sync_state(
          {.instances = {make_instance("a", "1")}, .should_rewrite = true, .can_cancel = false}),
      "+a");
}

}  // namespace
}  // namespace eurekapeer::bridge
