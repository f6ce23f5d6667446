#include "operator/peers/state_copy_worker.h"

#include <gmock/gmock.h>

#include "tests/operator/fake_cluster.h"

namespace eurekapeer::peers {
namespace {

class StateCopierTest : public testing::Test {
 protected:
  void set_registry_state(const Json& registry_state) {
    const std::scoped_lock lock(mutex);
    response_body = registry_state.dump();
  }

  [[nodiscard]] Json get_stored_state() const {
    return Json::parse(kube::get_string(cluster.get_object(kube::kConfigMap, "eureka-state"),
                                        {"data", kStateFile}));
  }

  std::mutex mutex;
  std::string response_body;
  net::HttpServer registry{[this](const net::Request& /*request*/) {
    const std::scoped_lock lock(mutex);
    return net::Response{.body = response_body};
  }};
  kube::FakeCluster cluster;
  StateCopier copier{cluster.api,
                     {"shop", "eureka"},
                     {{.host = "127.0.0.1", .port = registry.start_listening("127.0.0.1", 0)}}};
};

TEST_F(StateCopierTest, WritesOnlyChangesAndRetriesAfterFailure) {
  set_registry_state({{"time", 1}, {"keys", "a"}});
  cluster.inject_failure("PATCH configmaps/eureka-state", 500);
  EXPECT_THROW(copier.poll_state({}), kube::ApiError);
  cluster.inject_failure("PATCH configmaps/eureka-state", 0);
  copier.poll_state({});
  set_registry_state({{"time", 2}, {"keys", "a"}});
  copier.poll_state({});
  EXPECT_EQ(get_stored_state()["time"], 1);
}

TEST_F(StateCopierTest, KeepsTheOverridesOfAStateThatIsTooLarge) {
  Json registry_state;
  for (int i = 0; i < 5; ++i)
    registry_state["admin"][i]["metadata"]["big"] = std::string(250'000, 'x');
  registry_state["admin"][4]["override"]["kind"] = "set";
  set_registry_state(registry_state);
  copier.poll_state({});
  EXPECT_EQ(get_stored_state()["admin"].size(), 4U);
  EXPECT_TRUE(get_stored_state()["admin"][0].contains("override"));
  EXPECT_EQ(cluster.list_objects(kube::kEvent).size(), 1U);
}

}  // namespace
}  // namespace eurekapeer::peers
