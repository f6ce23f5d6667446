#include <gmock/gmock.h>

#include "operator/kube/endpoints.h"
#include "operator/kube/informer.h"
#include "operator/kube/line_splitter.h"
#include "operator/kube/store.h"
#include "operator/kube/watcher.h"
#include "tests/operator/fake_cluster.h"
#include "tests/wait_until.h"

namespace eurekapeer::kube {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

Json make_slice(const std::string& slice_name, const std::string& service,
                const char* address_type = "IPv4") {
  Json object = make_object(kEndpointSlice, {"shop", slice_name});
  object["metadata"]["labels"]["kubernetes.io/service-name"] = service;
  object["metadata"]["resourceVersion"] = "7";
  object["addressType"] = address_type;
  return object;
}

class StoreTest : public testing::Test {
 protected:
  std::optional<std::string> send_event(const char* event_type, const Json& object) {
    return dispatch_event({{"type", event_type}, {"object", object}}, store);
  }

  void send_list(const std::vector<Json>& objects) {
    store.begin_list();
    for (const Json& object : objects) store.add_list_item(object);
    store.end_list();
  }

  std::vector<std::string> pop_changes() { return std::exchange(changes, {}); }

  std::vector<std::string> changes;
  ObjectStore<EndpointSlice> store{
      [this](const ObjectKey& index_key) { changes.push_back(index_key.name); }};
};

TEST_F(StoreTest, ListIsVisibleOnlyWhenComplete) {
  store.begin_list();
  store.add_list_item(make_slice("aborted", "old"));
  EXPECT_FALSE(store.is_synced());
  EXPECT_THAT(store.list_index_keys(), IsEmpty());

  send_list({make_slice("web-1", "web"), make_slice("web-2", "web")});
  EXPECT_TRUE(store.is_synced());
  EXPECT_THAT(store.find_by_index_key({"shop", "web"}), SizeIs(2));
  EXPECT_THAT(pop_changes(), ElementsAre("web"));
}

TEST_F(StoreTest, RelistReportsOnlyChangedAndDeletedIndexKeys) {
  send_list({make_slice("a", "same"), make_slice("b", "changed"), make_slice("c", "deleted")});
  pop_changes();
  send_list({make_slice("a", "same"), make_slice("b", "changed", "IPv6")});
  EXPECT_THAT(pop_changes(), ElementsAre("changed", "deleted"));
  EXPECT_THAT(store.list_index_keys(),
              ElementsAre(ObjectKey{"shop", "changed"}, ObjectKey{"shop", "same"}));
}

TEST_F(StoreTest, IndexKeyChangeNotifiesOldAndNewIndexKey) {
  send_event("ADDED", make_slice("a", "before"));
  pop_changes();
  send_event("MODIFIED", make_slice("a", "after"));
  EXPECT_THAT(pop_changes(), ElementsAre("after", "before"));
  EXPECT_THAT(store.find_by_index_key({"shop", "before"}), IsEmpty());

  send_event("DELETED", make_slice("a", "after"));
  EXPECT_THAT(pop_changes(), ElementsAre("after"));
  EXPECT_THAT(store.list_index_keys(), IsEmpty());
}

TEST_F(StoreTest, IsolatesNamespaces) {
  Json bank_slice = make_slice("a", "web");
  bank_slice["metadata"]["namespace"] = "bank";
  send_list({make_slice("a", "web"), bank_slice});
  EXPECT_THAT(store.find_by_index_key({"bank", "web"}), SizeIs(1));
  EXPECT_THAT(store.list_index_keys("bank"), ElementsAre(ObjectKey{"bank", "web"}));
  EXPECT_THAT(store.list_index_keys(), SizeIs(2));
}

TEST_F(StoreTest, BookmarkOnlyAdvancesVersion) {
  EXPECT_EQ(send_event("BOOKMARK", make_slice("", "")), "7");
  EXPECT_THAT(pop_changes(), IsEmpty());
}

TEST_F(StoreTest, RelistsOnExpiredVersionAndThrowsOnOtherErrors) {
  EXPECT_EQ(send_event("ERROR", {{"code", 410}}), std::nullopt);
  EXPECT_THROW(send_event("ERROR", {{"code", 429}}), ApiError);
}

TEST_F(StoreTest, RetainsObjectsDuringOutage) {
  send_list({make_slice("a", "web")});
  store.on_interruption("connection refused", false);
  EXPECT_TRUE(store.is_synced());
  EXPECT_THAT(store.find_by_index_key({"shop", "web"}), SizeIs(1));
  EXPECT_EQ(store.get_error(), "connection refused");
}

TEST(Informer, IsNotSyncedWhileWatchingIsForbidden) {
  FakeCluster cluster;
  const Informer<EndpointSlice> informer(cluster.api, {kEndpointSlice, "shop"},
                                         [](const ObjectKey&) {});
  const auto wait_for_sync_state = [&](bool should_be_synced) {
    return wait_until([&] { return informer->is_synced() == should_be_synced; });
  };
  ASSERT_TRUE(wait_for_sync_state(true));
  cluster.inject_failure("GET endpointslices", 403, "forbidden");
  ASSERT_TRUE(wait_for_sync_state(false));
  EXPECT_THAT(informer->get_error(), testing::Optional(testing::HasSubstr("forbidden")));
  cluster.inject_failure("GET endpointslices", 0);
  ASSERT_TRUE(wait_for_sync_state(true));
  EXPECT_EQ(informer->get_error(), std::nullopt);
}

TEST(LineSplitter, OutputIsIndependentOfChunkBoundaries) {
  const std::string_view stream = "one\n\ntwo\nunfinished";
  for (std::size_t split_index = 0; split_index <= stream.size(); ++split_index) {
    std::vector<std::string> received_lines;
    const auto record_line = [&received_lines](std::string_view line) {
      received_lines.emplace_back(line);
    };
    LineSplitter splitter(10);
    splitter.feed_chunk(stream.substr(0, split_index), record_line);
    splitter.feed_chunk(stream.substr(split_index), record_line);
    EXPECT_THAT(received_lines, ElementsAre("one", "two"));
    EXPECT_THROW(splitter.feed_chunk("!", record_line), std::length_error);
  }
}

}  // namespace
}  // namespace eurekapeer::kube
