#include "operator/bridge/import/importer.h"

#include <gmock/gmock.h>

#include "operator/bridge/import/objects.h"
#include "tests/operator/fake_cluster.h"
#include "tests/wait_until.h"

namespace eurekapeer::bridge {
namespace {

using kube::Json;

class ImporterTest : public testing::Test {
 protected:
  ImporterTest() {
    // The importer sends no request to the registry.
    inputs.registry.set_value(std::make_shared<RegistryState>(RegistryState{
        std::make_shared<client::Connection>(std::vector{net::Url{.host = "registry.test"}})}));
  }

  void import_app(const std::string& app) {
    inputs.self_registered.record_instance(
        {.app = app, .id = "vm", .ip = "192.0.2.1", .port = {80, true}});
    importer.reconcile_key({.name = app});
  }

  [[nodiscard]] Json get_rejections() const {
    Json status;
    importer.write_status(status);
    return status["refused"];
  }

  kube::FakeCluster cluster;
  // The informers use `watched_cluster`, so that `cluster.get_request_count()` excludes their
  // requests.
  kube::FakeCluster watched_cluster;
  const InformerRegistry informer_registry{
      watched_cluster.api,
      {"shop"},
      [](ChangeKind /*change_kind*/, const kube::ObjectKey& /*key*/) {}};
  BridgeInputs inputs{
      cluster.api, informer_registry, {.key = {"shop", "eureka"}, .imported_apps = {"*"}}};
  kube::WorkQueue queue;
  Importer importer{inputs, queue};
};

TEST_F(ImporterTest, ResyncListsTwiceAndRepairsOnlyModifiedObjects) {
  for (int i = 0; i < 20; ++i) import_app(fmt::format("A{}", i));
  const int initial_call_count = cluster.get_request_count();
  importer.reconcile_key({});
  EXPECT_EQ(cluster.get_request_count(), initial_call_count + 2);
  EXPECT_FALSE(queue.is_resyncing());

  cluster.api.delete_object(kube::kEndpointSlice,
                            kube::get_key(cluster.list_objects(kube::kEndpointSlice).at(7)));
  importer.reconcile_key({});
  const auto worker =
      queue.start_worker("Import", std::bind_front(&Importer::reconcile_key, &importer));
  EXPECT_TRUE(wait_until([&] { return cluster.list_objects(kube::kEndpointSlice).size() == 20; }));
}

TEST_F(ImporterTest, RetriesTransientErrorWithoutRecordingRejection) {
  cluster.inject_failure("PATCH services/a", 409);
  EXPECT_THROW(import_app("A"), kube::ApiError);
  EXPECT_TRUE(get_rejections().empty());
  cluster.inject_failure("PATCH services/a", 0);
  import_app("A");
  EXPECT_EQ(cluster.list_objects(kube::kService).size(), 1U);
}

TEST_F(ImporterTest, RejectionsAreBounded) {
  for (int i = 0; i < 110; ++i) {
    cluster.inject_failure(fmt::format("PATCH services/a{}", i), 403, "exceeded quota");
    import_app(fmt::format("A{}", i));
  }
  EXPECT_EQ(get_rejections().size(), 100U);
  EXPECT_EQ(cluster.list_objects(kube::kEvent).size(), 100U);
}

TEST_F(ImporterTest, ReportsOneRejectionForAllAppsOverLimit) {
  for (int i = 0; i < 1000; ++i) {
    cluster.put_object(kube::kService,
                       build_import(*inputs.spec.get(), fmt::format("A{}", i), {}).service);
  }
  for (const char* app : {"X", "Y"}) {
    importer.reconcile_key({});
    import_app(app);
  }
  EXPECT_EQ(get_rejections().size(), 1U);
  EXPECT_EQ(cluster.list_objects(kube::kEvent).size(), 1U);
}

}  // namespace
}  // namespace eurekapeer::bridge
