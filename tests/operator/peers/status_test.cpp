#include "operator/peers/status.h"

#include <gtest/gtest.h>

namespace eurekapeer::peers {
namespace {

using namespace std::chrono_literals;

Member make_member(const std::string& id, const std::string& peer_id) {
  constexpr auto kNative = protocol::PeerKind::native;
  Json status = Json::parse(protocol::encode_status(
      {.revision = "now",
       .instance_count = 7,
       .peers = {{.kind = kNative, .is_reachable = true, .lag = 3ms}, {.kind = kNative}}}));
  status["id"] = id;
  status["peers"][0]["id"] = peer_id;
  return Member::from_reply({.name = id}, {.status = 200, .body = status.dump()});
}

// Starts with two peers that are ready and have equal digests.
class SetStatusTest : public testing::Test {
 protected:
  [[nodiscard]] kube::StatusReport build_report() const {
    SetObservation mesh_observation = observation;
    mesh_observation.mesh_members = observation.members;
    return build_status_report(set, mesh_observation);
  }

  [[nodiscard]] std::string get_condition(const std::string& condition_type) const {
    for (const kube::Condition& condition : build_report().conditions) {
      if (condition.type == condition_type)
        return (condition.is_true ? "yes: " : "no: ") + condition.reason;
    }
    return "absent";
  }

  PeerSet set{.key = {"shop", "eureka"}, .spec = {{"replicas", 2}}, .is_established = true};
  SetObservation observation{.stateful_set = R"({"metadata": {"generation": 2}, "status": {
      "observedGeneration": 2, "replicas": 2, "readyReplicas": 2, "updatedReplicas": 2}})"_json,
                             .members = {make_member("a", "b"), make_member("b", "a")},
                             .revision = "now"};
};

TEST_F(SetStatusTest, IsStableWhileHealthy) {
  EXPECT_EQ(get_condition("Ready"), "yes: PeersReady");
  EXPECT_EQ(get_condition("Converged"), "yes: PeersAgree");
  EXPECT_TRUE(is_set_converged(set, observation));
  const Json original_fields = build_status_report(set, observation).fields;
  observation.members[0].replication_states.begin()->second.lag = 40ms;
  EXPECT_EQ(build_status_report(set, observation).fields, original_fields);
}

TEST_F(SetStatusTest, IsNotReadyWithStaleObservedGeneration) {
  observation.stateful_set["metadata"]["generation"] = 3;
  EXPECT_EQ(get_condition("Ready"), "no: Updating");
  EXPECT_EQ(get_condition("Reconciling"), "yes: Updating");
  EXPECT_FALSE(is_set_converged(set, observation));
}

TEST_F(SetStatusTest, ReportsPodFailureReason) {
  observation.pods = std::vector{
      R"({"status": {"containerStatuses": [{"state": {"waiting": {"reason": "ContainerCreating"}}}]}})"_json,
      R"({"status": {"containerStatuses": [{"state": {"waiting": {"reason": "ErrImagePull", "message": "m"}}}]}})"_json};
  EXPECT_EQ(get_condition("Ready"), "no: ErrImagePull");
}

TEST_F(SetStatusTest, IsNotReadyDuringRestartWait) {
  observation.members[1].is_in_restart_wait = true;
  EXPECT_EQ(get_condition("Reconciling"), "yes: RestartWait");
  EXPECT_FALSE(is_set_converged(set, observation));
}

TEST_F(SetStatusTest, StallsOnAFault) {
  observation.fault = {"InvalidConfig", "invalid key"};
  EXPECT_EQ(get_condition("Ready"), "no: InvalidConfig");
  EXPECT_EQ(get_condition("Stalled"), "yes: InvalidConfig");
  EXPECT_EQ(get_condition("Reconciling"), "no: InvalidConfig");
}

TEST_F(SetStatusTest, StaysEstablishedOnceItHasBeenReady) {
  observation.stateful_set["status"]["readyReplicas"] = 0;
  EXPECT_EQ(build_status_report(set, observation).fields["established"], true);
  set.is_established = false;
  EXPECT_EQ(build_status_report(set, observation).fields["established"], false);
}

TEST_F(SetStatusTest, ReportsDivergedOnlyWithoutRecentDigestMatch) {
  observation.members[0].digest = "other";
  observation.members[0].replication_states.begin()->second.agreement_age = 2s;
  observation.members[1].replication_states.begin()->second.agreement_age = 2s;
  EXPECT_EQ(get_condition("Converged"), "yes: PeersAgree");
  observation.members[1].replication_states.begin()->second.agreement_age = 31s;
  EXPECT_EQ(get_condition("Converged"), "no: Diverged");
}

TEST_F(SetStatusTest, ReportsReasonForNonConvergence) {
  observation.members[1].replication_states.clear();
  EXPECT_EQ(get_condition("Converged"), "no: Partitioned");
  observation.members[1] = Member::from_reply({}, {.failure = net::HttpFailure::timeout});
  EXPECT_EQ(get_condition("Converged"), "no: Unreachable");
  observation.members[1] = Member::from_reply({}, {.status = 200, .body = "<html>"});
  EXPECT_EQ(get_condition("Converged"), "no: Unreachable");
  observation.members[1] = Member::from_reply({}, {.status = 401});
  EXPECT_EQ(get_condition("Converged"), "no: SettingsPending");
}

TEST_F(SetStatusTest, ReportsOneWayReplicationToExternalSet) {
  set = {.key = {"shop", "legacy"}, .spec = {{"external", {}}}};
  observation.urls = {"http://java/"};
  observation.members[0].peer_errors["http://java/"] = std::nullopt;
  EXPECT_EQ(get_condition("Ready"), "no: Unreachable");
  observation.members[1].peer_errors["http://java/"] = std::nullopt;
  EXPECT_EQ(get_condition("Ready"), "yes: Reachable");
  EXPECT_EQ(get_condition("Converged"), "no: OneWay");
  observation.members[1].callers = {"peer-legacy"};
  EXPECT_EQ(get_condition("Converged"), "yes: BothWays");
}

TEST_F(SetStatusTest, ReportsUncheckedExternalServersWithoutReachablePeer) {
  set = {.key = {"shop", "legacy"}, .spec = {{"external", {}}}};
  observation.urls = {"http://java/"};
  for (Member& member : observation.members) member.error = "timed out";
  EXPECT_EQ(get_condition("Ready"), "yes: Unchecked");
  EXPECT_EQ(get_condition("Converged"), "no: NoPeers");
  EXPECT_EQ(build_report().fields,
            R"({"peers": [{"name": "http://java/"}], "ready": "?/1", "url": "http://java/"})"_json);
}

}  // namespace
}  // namespace eurekapeer::peers
