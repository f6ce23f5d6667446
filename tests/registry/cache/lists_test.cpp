#include <gtest/gtest.h>

#include <random>

#include "registry/net/client/gunzip.h"
#include "registry/protocol/decode.h"
#include "tests/client_cache.h"
#include "tests/registry/node_fixture.h"

namespace eurekapeer::test {
namespace {

using cache::ListScope;
using protocol::Format;

std::string decode_body_text(const cache::BodyPtr& body, cache::Encoding encoding) {
  const std::string body_bytes = fmt::to_string(fmt::join(body->parts, ""));
  return encoding.is_gzip ? net::decompress_gzip(body_bytes, 1 << 30) : body_bytes;
}

protocol::Applications read_list(const cache::ListIndex& list_index, ListScope scope,
                                 std::string_view list_name = {}) {
  const cache::Encoding encoding{{{Format::json}, scope == ListScope::app}};
  const auto body = list_index.take_snapshot(scope, list_name).encode_body(encoding);
  return protocol::decode_applications(decode_body_text(body, encoding), Format::json);
}

// Encodes the instances of `store` in a single pass, without pages or chunks.
std::string encode_reference_list(const core::Store& store, protocol::ListLayout layout) {
  std::map<protocol::InstanceKey, protocol::Instance> sorted_instances;
  protocol::StatusCounts status_counts;
  for (std::size_t bucket_index = 0; bucket_index < core::InstanceTable::kBucketCount;
       ++bucket_index) {
    for (const core::RegistryEntry* entry : store.get_table().get_sorted_entries(bucket_index)) {
      if (!entry->is_listed()) continue;
      entry->record->unpack_into(sorted_instances[protocol::InstanceKey(entry->get_key())]);
      status_counts.increment_count(entry->record->server_fields.status);
    }
  }
  const protocol::ListSummary summary{1, status_counts.compute_hash(), sorted_instances.empty()};
  std::string output = encode_list_prefix(layout, summary);
  protocol::ChunkEncoder encoder(output, layout, "");
  for (const auto& [key, instance] : sorted_instances) encoder.add_instance(instance);
  return output + encode_list_suffix(layout, summary);
}

// Generates random writes that grow and shrink the list, so that pages split and merge.
class RandomWorkload {
 public:
  explicit RandomWorkload(unsigned seed) : random_engine_(seed), app_count_(1 + seed * seed % 50) {}

  void run_step(NodeFixture& fixture, int write_count) {
    const unsigned cancel_weight = generate_below(2) == 0 ? 1 : 9;
    for (int i = 0; i < write_count; ++i) {
      const unsigned instance_number = generate_below(500);
      auto instance = make_instance(fmt::format("id-{}", instance_number),
                                    fmt::format("APP-{}", instance_number % app_count_));
      const core::InstanceKey key(instance.app, instance.id);
      instance.server_fields.status = static_cast<Status>(generate_below(5));
      instance.last_dirty_timestamp = fixture.now.wall;
      instance.vip = fmt::format("v{},v{}", generate_below(3), generate_below(3));
      if (generate_below(10) < cancel_weight) {
        fixture.node.cancel_instance(key);
      } else if (generate_below(5) == 0) {
        fixture.node.set_override(key, instance.server_fields.status, 0);
      } else {
        fixture.register_instance(instance);
      }
    }
    fixture.run_for(std::chrono::seconds(generate_below(40)));
  }

  unsigned generate_below(unsigned upper_bound) { return random_engine_() % upper_bound; }

 private:
  std::mt19937 random_engine_;
  unsigned app_count_;
};

TEST(ChunkedList, MatchesReferenceEncoding) {
  for (unsigned seed = 0; seed < get_seed_count(16); ++seed) {
    NodeFixture fixture;
    RandomWorkload workload(seed);
    const cache::Encoding encoding{
        {{(seed & 1) != 0 ? Format::json : Format::xml, (seed & 2) != 0}}, (seed & 4) != 0};
    cache::BodyPtr body;  // `body` retains its chunks for reuse by the next encode_body().
    std::string expected;
    for (int round = 0; round < 16; ++round) {
      const cache::Snapshot previous_snapshot =
          inspect_node(fixture.node).views.get_local_index().take_snapshot(ListScope::all);
      workload.run_step(fixture, round % 2 == 0 ? 600 : 2);
      if (body) {
        ASSERT_EQ(decode_body_text(previous_snapshot.encode_body(encoding), encoding), expected)
            << "seed " << seed;
      }
      body = inspect_node(fixture.node)
                 .views.get_local_index()
                 .take_snapshot(ListScope::all)
                 .encode_body(encoding);
      expected = encode_reference_list(inspect_node(fixture.node).store, encoding.layout);
      ASSERT_EQ(decode_body_text(body, encoding), expected)
          << "seed " << seed << ", round " << round;
    }
  }
}

TEST(ChunkedList, ReencodesOneChunkPerChange) {
  NodeFixture fixture;
  for (int i = 0; i < 2000; ++i) fixture.register_instance(make_instance(std::to_string(i)));
  const cache::Encoding encoding{.is_gzip = true};
  const auto previous_body = inspect_node(fixture.node)
                                 .views.get_local_index()
                                 .take_snapshot(ListScope::all)
                                 .encode_body(encoding);
  fixture.send_heartbeat("7");
  fixture.register_instance(make_instance("1000"));
  const auto current_body = inspect_node(fixture.node)
                                .views.get_local_index()
                                .take_snapshot(ListScope::all)
                                .encode_body(encoding);
  ASSERT_GT(current_body->chunks.size(), 10U);
  EXPECT_EQ(std::ranges::count_if(current_body->chunks,
                                  [&](const auto& chunk) {
                                    return !std::ranges::count(previous_body->chunks, chunk);
                                  }),
            1);
}

TEST(Delta, KeepsClientCacheEqualToFullList) {
  for (unsigned seed = 0; seed < get_seed_count(10); ++seed) {
    NodeFixture fixture({.core = {.is_self_preservation_enabled = false}});
    RandomWorkload workload(seed);
    const cache::ListIndex& list_index = inspect_node(fixture.node).views.get_local_index();
    test::ClientCache client;
    protocol::Applications previous_delta = read_list(list_index, ListScope::delta);
    for (int round = 0; round < 25; ++round) {
      SCOPED_TRACE(fmt::format("seed {}, round {}", seed, round));
      workload.run_step(fixture, static_cast<int>(workload.generate_below(3) * 40));
      const protocol::Applications delta = read_list(list_index, ListScope::delta);
      ASSERT_TRUE(delta.version != previous_delta.version ||
                  delta.instances == previous_delta.instances);
      ASSERT_TRUE(client.apply_delta(previous_delta = delta));
      test::ClientCache full_cache;
      full_cache.replace_instances(read_list(list_index, ListScope::all));
      ASSERT_EQ(client.instances, full_cache.instances);
    }
  }
}

TEST(Delta, HasOneEntryPerInstanceWithDeletionsLastUntilRetentionEnds) {
  NodeFixture fixture;
  for (int i = 0; i < 1000; ++i) {
    for (const char* id : {"a", "b"}) fixture.register_instance(make_instance(id));
    fixture.node.cancel_instance({"ORDERS", "a"});
  }
  const auto delta =
      read_list(inspect_node(fixture.node).views.get_local_index(), ListScope::delta);
  ASSERT_EQ(delta.instances.size(), 2U);
  EXPECT_EQ(delta.instances[1].server_fields.action, protocol::Action::deleted);
  EXPECT_EQ(delta.hash, "UP_1_");
  fixture.run_for(180s);
  EXPECT_TRUE(fixture.list_instances(ListScope::delta).contains("a"));
  fixture.run_for(1s);
  EXPECT_FALSE(fixture.list_instances(ListScope::delta).contains("a"));
}

TEST(VipLists, TrackInstanceVipChanges) {
  NodeFixture fixture;
  RandomWorkload workload(3);
  for (int round = 0; round < 10; ++round) {
    workload.run_step(fixture, 300);
    const auto& list_index = inspect_node(fixture.node).views.get_local_index();
    auto expected = read_list(list_index, ListScope::all).instances;
    std::erase_if(expected, [](const auto& instance) { return !instance.vip.contains("v1"); });
    ASSERT_EQ(read_list(list_index, ListScope::vip, "v1").instances, expected);
  }
}

TEST(ResponseCache, EvictsIdleOrExcessResponsesAndDefersDeallocation) {
  cache::ResponseCache responses({.idle_timeout = 10s, .max_bytes = 250});
  cache::DeferredFreeList free_list;
  core::Instant now;
  const auto store_response = [&](const char* list_name) {
    const auto body =
        std::make_shared<const cache::ResponseBody>(cache::ResponseBody{.size_bytes = 100});
    responses.store_response({.name = list_name}, 1, body, now, free_list);
    return std::weak_ptr(body);
  };
  store_response("");
  const auto first_body = store_response("a");
  for (const char* list_name : {"b", "c", "d"}) store_response(list_name);
  EXPECT_EQ(responses.get_size_bytes(), 200U);
  EXPECT_FALSE(first_body.expired());
  free_list.clear();
  EXPECT_TRUE(first_body.expired());

  for (; now < core::Instant(11s); now += 1s) {
    responses.evict_idle_entries(now, free_list);
    ASSERT_NE(responses.find({}, 1, now), nullptr);
  }
  EXPECT_EQ(responses.get_size_bytes(), 100U);
}

}  // namespace
}  // namespace eurekapeer::test
