#include <gmock/gmock.h>

#include "operator/bridge/pods/pod_drainer.h"
#include "operator/bridge/pods/pod_holder.h"
#include "operator/bridge/pods/readiness_gates.h"
#include "registry/protocol/encode.h"
#include "registry/protocol/node_status.h"
#include "tests/operator/fake_cluster.h"
#include "tests/wait_until.h"

namespace eurekapeer::bridge {
namespace {

using kube::Json;
using testing::ElementsAre;
using testing::StartsWith;

// A namespace with a terminating pod, a gated pod and an exported Service.
struct ShopCluster : kube::FakeCluster {
  ShopCluster() {
    put_object(kube::kPod, R"({"metadata": {"namespace": "shop", "name": "old", "uid": "1",
        "deletionTimestamp": "2030-01-01T00:00:00Z"}, "status": {"podIPs": [{"ip": "192.0.2.1"}]}})"_json);
    put_object(kube::kPod, R"({"metadata": {"namespace": "shop", "name": "new", "uid": "2"},
        "spec": {"readinessGates": [{"conditionType": "eurekapeer.io/registered"}]},
        "status": {"podIPs": [{"ip": "192.0.2.2"}]}})"_json);
    put_object(kube::kService, R"({"metadata": {"namespace": "shop", "name": "web",
        "labels": {"eurekapeer.io/export": "true"}}, "spec": {"ports": [{"port": 80, "protocol": "TCP"}]}})"_json);
    put_object(kube::kEndpointSlice, R"({"metadata": {"namespace": "shop", "name": "web-1",
        "labels": {"kubernetes.io/service-name": "web"}}, "addressType": "IPv4",
        "ports": [{"port": 80, "protocol": "TCP"}], "endpoints": [{"addresses": ["192.0.2.3"]}]})"_json);
  }
};

// Fixture with a fake registry that records the write requests it receives.
class BridgeControllersTest : public testing::Test {
 protected:
  BridgeControllersTest() {
    EXPECT_TRUE(wait_until(
        [&] { return inputs.find_pod({"shop", "new"}) && !inputs.is_awaiting_sync("shop"); }));
    inputs.registry.set_value(
        std::make_shared<RegistryState>(RegistryState{std::make_shared<client::Connection>(urls)}));
  }

  net::Response handle_request(const net::Request& request) {
    if (failure_status != 0) return {.status = failure_status};
    const std::scoped_lock lock(mutex);
    if (request.path.ends_with(protocol::kStatusRoute)) return {.body = encode_status(status)};
    if (request.method == "GET" && !request.path.ends_with("/old")) return {.status = 404};
    if (request.method == "GET")
      return {.body = encode_instance(terminating_instance, protocol::Format::json)};
    writes.push_back(fmt::format("{} {}?{}", request.method, request.path, request.query));
    return {};
  }

  std::vector<std::string> pop_writes() {
    const std::scoped_lock lock(mutex);
    return std::exchange(writes, {});
  }

  [[nodiscard]] bool is_gate_open() const {
    return !kube::get_field(cluster.get_object(kube::kPod, "new"), {"status", "conditions"})
                .is_null();
  }

  const protocol::Instance terminating_instance{
      .app = "A", .id = "old", .ip = "192.0.2.1", .host_name = "old"};
  std::atomic<int> failure_status = 0;
  std::mutex mutex;  // Guards `status` and `writes`.
  protocol::NodeStatus status{.id = 1, .is_ready = true};
  std::vector<std::string> writes;
  net::HttpServer registry{[this](const net::Request& request) { return handle_request(request); }};
  const std::vector<net::Url> urls{
      {.host = "127.0.0.1", .port = registry.start_listening("127.0.0.1", 0), .path = "/eureka/"}};
  ShopCluster cluster;
  const InformerRegistry informer_registry{
      cluster.api, {"shop"}, [](ChangeKind /*change_kind*/, const kube::ObjectKey& /*key*/) {}};
  AppSources app_sources;
  BridgeInputs inputs{cluster.api,
                      informer_registry,
                      {.key = {"shop", "eureka"}, .namespaces = {"shop"}, .address = "Pod"}};
  kube::WorkQueue queue;
  Exporter exporter{inputs, queue, app_sources, "bridge-id"};
  PodHolder holder{inputs, queue, app_sources};
  PodDrainer drainer{inputs, queue, nullptr};
  ReadinessGates gates{inputs, queue, exporter};
};

TEST_F(BridgeControllersTest, RetriesFailedExportAndWritesOnce) {
  failure_status = 500;
  EXPECT_THROW(exporter.reconcile_key({"shop", "web"}), std::runtime_error);
  failure_status = 0;
  for (int i = 0; i < 2; ++i) exporter.reconcile_key({"shop", "web"});
  EXPECT_THAT(pop_writes(), ElementsAre("POST /eureka/apps/WEB?"));

  inputs.spec.set_value(std::make_shared<BridgeSpec>());
  exporter.reconcile_key({"shop", "web"});
  EXPECT_THAT(pop_writes(), ElementsAre(StartsWith("DELETE /eureka/apps/WEB/")));
}

TEST_F(BridgeControllersTest, OpensGateOfListedPodWhileWithdrawalFails) {
  inputs.self_registered.record_instance(terminating_instance);
  drainer.begin_withdrawal_if_terminating(inputs.find_pod({"shop", "old"}));
  failure_status = 500;
  EXPECT_THROW(drainer.reconcile_key({"shop", "old"}), std::runtime_error);
  gates.reconcile_key({"shop", "new"});
  EXPECT_FALSE(is_gate_open());

  inputs.self_registered.record_instance({.app = "A",
                                          .id = "new",
                                          .ip = "192.0.2.2",
                                          .server_fields = {.status = protocol::Status::up}});
  gates.reconcile_key({"shop", "new"});
  EXPECT_TRUE(is_gate_open());
}

TEST_F(BridgeControllersTest, SetsOverrideOnlyAfterRecordingItInStatus) {
  inputs.self_registered.record_instance(terminating_instance);
  drainer.begin_withdrawal_if_terminating(inputs.find_pod({"shop", "old"}));
  drainer.reconcile_key({"shop", "old"});
  EXPECT_THAT(pop_writes(), testing::IsEmpty());

  Json stored_status;
  drainer.write_status(stored_status);
  drainer.on_status_published(stored_status);
  drainer.reconcile_key({"shop", "old"});
  EXPECT_THAT(pop_writes(), ElementsAre("PUT /eureka/apps/A/old/status?value=OUT_OF_SERVICE"));
  PodDrainer(inputs, queue, stored_status).release_overrides();
  EXPECT_THAT(pop_writes(), ElementsAre("DELETE /eureka/apps/A/old/status?"));
}

TEST_F(BridgeControllersTest, RemovesOverrideOfEvictedInstance) {
  const Json stored_status =
      R"({"withdrawing": [{"app": "A", "id": "evicted", "namespace": "shop", "pod": "old", "overridden": true}]})"_json;
  PodDrainer(inputs, queue, stored_status).reconcile_key({"shop", "old"});
  EXPECT_THAT(pop_writes(), ElementsAre("DELETE /eureka/apps/A/evicted/status?"));
}

TEST_F(BridgeControllersTest, CancelsInstanceWhenPodIpChanges) {
  inputs.self_registered.record_instance(terminating_instance);
  Pod previous_pod = *inputs.find_pod({"shop", "new"});
  previous_pod.ips = {terminating_instance.ip};
  drainer.begin_withdrawal(previous_pod);
  drainer.reconcile_key({"shop", "new"});
  EXPECT_THAT(pop_writes(), ElementsAre("DELETE /eureka/apps/A/old?"));
}

TEST_F(BridgeControllersTest, HoldsInstancesOfUnreadyPodRegardlessOfId) {
  inputs.self_registered.record_instance({.app = "A", .id = "f00d", .ip = "192.0.2.2"});
  inputs.self_registered.record_instance({.app = "A", .id = "new", .ip = "192.0.2.9"});
  holder.reconcile_key({"shop", "new"});
  EXPECT_THAT(pop_writes(),
              ElementsAre("PUT /eureka/apps/A/f00d/hold?address=192.0.2.2&seconds=60"));

  inputs.spec.set_value(std::make_shared<BridgeSpec>(
      BridgeSpec{.namespaces = {"shop"}, .should_follow_pods = false}));
  for (int i = 0; i < 2; ++i) holder.reconcile_key({"shop", "new"});
  EXPECT_THAT(pop_writes(),
              ElementsAre("PUT /eureka/apps/A/f00d/hold?address=192.0.2.2&seconds=0"));
}

TEST_F(BridgeControllersTest, AssignsReusedIpToNewestPod) {
  Pod terminating_pod = *inputs.find_pod({"shop", "old"});
  Pod replacement_pod = terminating_pod;
  replacement_pod.creation_time += std::chrono::seconds(5);
  inputs.pods.record_pod({"shop", "old"}, terminating_pod);
  inputs.pods.record_pod({"bank", "replacement"}, replacement_pod);
  inputs.self_registered.record_instance({.app = "A",
                                          .id = "early",
                                          .ip = "192.0.2.1",
                                          .server_fields = {.registration_timestamp = 4000}});
  inputs.self_registered.record_instance({.app = "A",
                                          .id = "late",
                                          .ip = "192.0.2.1",
                                          .server_fields = {.registration_timestamp = 6000}});
  for (const auto& [pod, id] : {std::pair(&terminating_pod, "early"), {&replacement_pod, "late"}}) {
    EXPECT_THAT(
        inputs.find_pod_instances(*pod),
        ElementsAre(testing::Field(&SelfRegisteredInstance::key, protocol::InstanceKey("A", id))));
  }
}

TEST_F(BridgeControllersTest, DistinguishesRateLimitFromRestartWait) {
  EXPECT_FALSE(is_restarting(503, urls, {}, {}));
  {
    const std::scoped_lock lock(mutex);
    status.restart_wait = std::chrono::seconds(5);
  }
  EXPECT_TRUE(is_restarting(503, urls, {}, {}));
  failure_status = 404;  // A stock server returns 404 for `kStatusRoute`.
  EXPECT_FALSE(is_restarting(503, urls, {}, {}));
  EXPECT_TRUE(is_restarting(403, urls, {}, {}));
}

}  // namespace
}  // namespace eurekapeer::bridge
