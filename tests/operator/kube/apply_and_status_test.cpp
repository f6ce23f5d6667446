#include <gtest/gtest.h>

#include "operator/kube/applier.h"
#include "operator/kube/report.h"

namespace eurekapeer::kube {
namespace {

using namespace std::chrono_literals;

TEST(ContainsDesired, AllowsAdditionsButNoDifferences) {
  const Json desired = R"({"replicas": 3, "ports": [{"port": 80}]})"_json;
  EXPECT_TRUE(contains_desired(
      R"({"replicas": 3, "ip": "x", "ports": [{"port": 1}, {"port": 80, "protocol": "TCP"}]})"_json,
      desired));
  EXPECT_FALSE(contains_desired(R"({"replicas": 2, "ports": [{"port": 80}]})"_json, desired));
  EXPECT_FALSE(contains_desired(R"({"replicas": 3, "ports": [{"port": 81}]})"_json, desired));
  EXPECT_FALSE(contains_desired(R"({"replicas": 3})"_json, desired));
}

TEST(ContainsDesired, ComparesSelectorsAndArgumentsExactly) {
  const Json desired = R"({"selector": {"a": "1"}, "args": ["x"]})"_json;
  EXPECT_TRUE(contains_desired(desired, desired));
  EXPECT_FALSE(
      contains_desired(R"({"selector": {"a": "1", "b": "2"}, "args": ["x"]})"_json, desired));
  EXPECT_FALSE(contains_desired(R"({"selector": {"a": "1"}, "args": ["x", "y"]})"_json, desired));
}

TEST(VerifyOwnership, AcceptsMatchingLabelOrOwner) {
  const Json desired =
      R"({"metadata": {"labels": {"set": "a"}, "ownerReferences": [{"uid": "1"}]}})"_json;
  EXPECT_TRUE(verify_ownership(R"({"metadata": {"labels": {"set": "a"}}})"_json, desired, "set"));
  EXPECT_TRUE(verify_ownership(R"({"metadata": {"ownerReferences": [{"uid": "1"}]}})"_json, desired,
                               "set"));
  EXPECT_FALSE(verify_ownership(R"({"metadata": {"labels": {"set": "b"}}})"_json, desired, "set"));
  EXPECT_FALSE(verify_ownership(Json::object(), desired, "set"));
}

TEST(BuildStatus, UpdatesTransitionTimeOnlyOnStatusChange) {
  Json resource = R"({"metadata": {"generation": 4}})"_json;
  const auto report_condition = [&resource](bool is_true, const char* message, WallTime now) {
    resource["status"] =
        build_status(resource, {.conditions = {{"Ready", is_true, "R", message}}}, now);
    return get_string(resource["status"]["conditions"][0], {"lastTransitionTime"});
  };
  EXPECT_EQ(report_condition(false, "0 of 3", WallTime(1s)), "1970-01-01T00:00:01Z");
  EXPECT_EQ(report_condition(false, "1 of 3", WallTime(2s)), "1970-01-01T00:00:01Z");
  EXPECT_EQ(report_condition(true, "3 of 3", WallTime(3s)), "1970-01-01T00:00:03Z");
  EXPECT_EQ(resource["status"]["observedGeneration"], 4);
}

}  // namespace
}  // namespace eurekapeer::kube
