#include "operator/bridge/bridge.h"

#include <gmock/gmock.h>

#include "tests/operator/fake_cluster.h"
#include "tests/wait_until.h"

namespace eurekapeer::bridge {
namespace {

TEST(Bridge, ReportsCannotWatchWhileNamespaceIsForbidden) {
  kube::FakeCluster cluster;
  cluster.inject_failure("GET pods", 403, "pods is forbidden");
  const InformerRegistry informer_registry(
      cluster.api, {"shop"}, [](ChangeKind /*change_kind*/, const kube::ObjectKey& /*key*/) {});
  kube::Json resource = kube::make_object(kEurekaBridge, {"shop", "eureka"});
  resource["spec"]["cluster"] = "eureka";
  Bridge bridge(cluster.api, informer_registry, resource, "bridge-id", [] {}, {});

  kube::Condition ready_condition;
  const auto wait_for_reason = [&](const std::string& reason) {
    return wait_until([&] {
      if (const auto report = bridge.get_report({})) ready_condition = report->conditions.at(0);
      return ready_condition.reason == reason;
    });
  };
  ASSERT_TRUE(wait_for_reason("CannotWatch"));
  EXPECT_THAT(ready_condition.message, testing::HasSubstr("pods is forbidden"));
  cluster.inject_failure("GET pods", 0);
  EXPECT_TRUE(wait_for_reason("RegistryUnavailable"));
}

}  // namespace
}  // namespace eurekapeer::bridge
