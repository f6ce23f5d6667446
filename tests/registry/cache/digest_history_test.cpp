#include "registry/cache/digest_history.h"

#include <gtest/gtest.h>

#include <random>

#include "tests/registry/node_fixture.h"

namespace eurekapeer::test {
namespace {

// A list of versioned instances keyed by integer id, with its DigestHistory.
struct VersionedList {
  void put_version(int id, int version, core::Instant write_time) {
    protocol::Instance instance = make_instance(std::to_string(id));
    instance.last_dirty_timestamp = versions[id] = version;
    const core::RecordPtr record =
        core::make_record({protocol::PackedInstance(instance), {}}, write_time);
    history.record_change(records[id].get(), *record);
    records[id] = record;
  }

  std::map<int, int> versions;
  std::map<int, core::RecordPtr> records;
  cache::DigestHistory history;
};

// The oracle compares the two lists instance by instance, without digests.
TEST(DigestHistory, CoversEveryDifferenceFromReorderedList) {
  constexpr int kWriteCount = 300;
  for (unsigned seed = 0; seed < get_seed_count(50); ++seed) {
    std::mt19937 random_engine(seed);
    const auto get_write_time = [](int write_index) { return core::Instant(write_index * 1ms); };
    VersionedList local_list;
    for (int i = 0; i < kWriteCount; ++i) local_list.put_version(i % 60, i, get_write_time(i));

    // The remote list has the first `common_count` writes, and a random subset of the next 40
    // writes.
    const int common_count = static_cast<int>(random_engine() % (kWriteCount - 40));
    VersionedList remote_list;
    for (int i = 0; i < common_count + 40; ++i) {
      if (i < common_count || random_engine() % 2 == 0) remote_list.put_version(i % 60, i, {});
    }
    const core::Instant reply_time = get_write_time(common_count + 40);
    const auto divergence_time =
        local_list.history.find_divergence_time(remote_list.history.get_digest(), reply_time);
    ASSERT_TRUE(divergence_time) << "seed " << seed;
    EXPECT_GE(*divergence_time, get_write_time(common_count)) << "seed " << seed;
    for (const auto& [id, version] : local_list.versions) {
      if (remote_list.versions.contains(id) && remote_list.versions.at(id) == version) continue;
      EXPECT_GE(get_write_time(version), *divergence_time) << "seed " << seed << ", id " << id;
    }

    remote_list.put_version(0, kWriteCount, {});  // The local list never receives this write.
    EXPECT_FALSE(
        local_list.history.find_divergence_time(remote_list.history.get_digest(), reply_time))
        << "seed " << seed;
  }
}

TEST(DigestHistory, DiscardsOldestChangesAtItsLimit) {
  VersionedList list;
  const cache::ListDigest initial_digest = list.history.get_digest();
  for (int i = 1; std::cmp_less_equal(i, cache::DigestHistory::kMaxChangeCount); ++i) {
    list.put_version(0, i, core::Instant(i * 1ms));
  }
  EXPECT_EQ(list.history.find_divergence_time(initial_digest, {}), core::Instant(1ms));
  list.put_version(0, 0, core::Instant(1h));
  EXPECT_FALSE(list.history.find_divergence_time(initial_digest, {}));
  EXPECT_EQ(list.history.get_start_time(), core::Instant(1ms));
}

}  // namespace
}  // namespace eurekapeer::test
