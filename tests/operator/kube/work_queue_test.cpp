#include "operator/kube/work_queue.h"

#include <gtest/gtest.h>

#include "tests/wait_until.h"

namespace eurekapeer::kube {
namespace {

TEST(WorkQueue, PrioritizesChangeOverResync) {
  WorkQueue queue;
  for (const char* key_name : {"a", "b", "c", "d"}) queue.add_low_priority_key({.name = key_name});
  std::string processing_order;
  std::atomic<int> completed_count = 0;
  const auto worker = queue.start_worker("Test", [&](const ObjectKey& key) {
    processing_order += key.name;
    if (key.name == "a") queue.add_key({.name = "c"});
    ++completed_count;
  });
  ASSERT_TRUE(wait_until([&] { return completed_count == 4; }));
  EXPECT_EQ(processing_order, "acbd");
}

TEST(WorkQueue, DoesNotSpinWhileItIsEmpty) {
  WorkQueue queue;
  const auto worker = queue.start_worker("Test", [](const ObjectKey&) {});
  const std::clock_t start_cpu_time = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(400));
  EXPECT_LT(std::clock() - start_cpu_time, CLOCKS_PER_SEC / 10);
}

TEST(WorkQueue, SerializesKeyAndRerunsItIfAddedWhileActive) {
  WorkQueue queue;
  std::atomic<int> run_count = 0;
  std::atomic<bool> has_second_key_run = false;
  const auto reconcile_key = [&](const ObjectKey& key) {
    if (key.name == "other") has_second_key_run = true;
    if (key.name != "a" || ++run_count > 1) return;
    queue.add_key(key);
    queue.add_key({.name = "other"});
    EXPECT_TRUE(wait_until([&] { return has_second_key_run.load(); }));
    EXPECT_EQ(run_count, 1);
  };
  const std::array workers{queue.start_worker("Test", reconcile_key),
                           queue.start_worker("Test", reconcile_key)};
  queue.add_key({.name = "a"});
  EXPECT_TRUE(wait_until([&] { return run_count == 2; }));
}

TEST(WorkQueue, ReportsErrorUntilKeySucceeds) {
  WorkQueue queue;
  std::atomic<bool> should_fail = true;
  const auto worker = queue.start_worker("Test", [&](const ObjectKey& /*key*/) {
    if (should_fail) throw std::runtime_error("injected failure");
  });
  queue.add_key({.name = "a"});
  ASSERT_TRUE(wait_until([&] { return queue.get_error() == "injected failure"; }));
  should_fail = false;
  EXPECT_TRUE(wait_until([&] { return !queue.get_error(); }));
}

}  // namespace
}  // namespace eurekapeer::kube
