#include "operator/bridge/pod.h"

#include <gmock/gmock.h>

#include "operator/bridge/app_sources.h"

namespace eurekapeer::bridge {
namespace {

using namespace std::chrono_literals;

TEST(Pod, IsHealthyWhileContainersAreReadyAndNodeIsResponsive) {
  struct TestCase {
    const char* containers_status;
    const char* ready_status;
    const char* reason;
    const char* gate_status;
    std::chrono::seconds gate_age;
    bool is_healthy;
  };
  const TestCase cases[] = {
      {"True", "True", "", "True", 99s, true},
      {"False", "False", "ContainersNotReady", "True", 0s, false},
      {"True", "False", "", "True", 0s, false},  // The node controller sets Ready to False.
      {"True", "False", "ReadinessGatesNotReady", "False", 99s, true},
      {"True", "False", "ReadinessGatesNotReady", "True", 1s, true},
      {"True", "False", "ReadinessGatesNotReady", "True", 99s, false}};
  for (const TestCase& test_case : cases) {
    kube::Json pod;
    pod["spec"]["readinessGates"][0]["conditionType"] = kReadinessGateType;
    pod["status"]["conditions"] = {
        {{"type", "ContainersReady"}, {"status", test_case.containers_status}},
        {{"type", "Ready"}, {"status", test_case.ready_status}, {"reason", test_case.reason}},
        {{"type", kReadinessGateType},
         {"status", test_case.gate_status},
         {"lastTransitionTime", "1970-01-01T00:00:00Z"}}};
    EXPECT_EQ(Pod::from_object(pod).is_healthy(kube::WallTime(test_case.gate_age)),
              test_case.is_healthy)
        << pod;
  }
}

TEST(Pod, OwnsOnlyInstancesWithDeclaredPortOnHostNetwork) {
  const Pod pod = Pod::from_object(R"({"spec": {"hostNetwork": true, "containers": [
      {"ports": [{"containerPort": 8080}]}]}, "status": {"podIPs": [{"ip": "fd00::1"}]}})"_json);
  const auto make_instance = [](std::uint16_t port) {
    return SelfRegisteredInstance::from_instance(
        {.ip = "fd00:0:0:0:0:0:0:1", .port = {port, true}});
  };
  EXPECT_TRUE(pod.owns_instance(make_instance(8080)));
  EXPECT_FALSE(pod.owns_instance(make_instance(9090)));
}

TEST(AppSources, ReportsAppWithInstancesFromTwoNamespaces) {
  AppSources sources;
  sources.record_apps(kube::kPod, {"prod", "a"}, {"PAY"});
  sources.record_apps(kube::kService, {"prod", "a"}, {"PAY"});
  EXPECT_TRUE(sources.find_shared_apps().empty());
  sources.record_apps(kube::kPod, {"staging", "a"}, {"PAY", "OTHER"});
  sources.record_apps(kube::kPod, {"prod", "a"}, {});
  EXPECT_THAT(sources.find_shared_apps(),
              testing::ElementsAre(testing::Pair("PAY", AppSources::Names{"prod", "staging"})));
  sources.record_apps(kube::kService, {"prod", "a"}, {"RENAMED"});
  EXPECT_TRUE(sources.find_shared_apps().empty());
}

}  // namespace
}  // namespace eurekapeer::bridge
