#include "operator/kube/delaying_queue.h"

#include <gtest/gtest.h>

namespace eurekapeer::kube {
namespace {

using namespace std::chrono_literals;

const ObjectKey kKeyA{"ns", "a"};
const ObjectKey kKeyB{"ns", "b"};
constexpr Instant kStartTime;

TEST(DelayingQueue, StoresKeyOnceAtEarliestDueTime) {
  DelayingQueue queue;
  queue.add_key(kKeyA, kStartTime + 5s);
  queue.add_key(kKeyB, kStartTime + 3s);
  queue.add_key(kKeyA, kStartTime + 2s);
  queue.add_key(kKeyA, kStartTime + 9s);
  EXPECT_FALSE(queue.pop_due_key(kStartTime + 1s));
  EXPECT_EQ(queue.pop_due_key(kStartTime + 9s), kKeyA);
  EXPECT_EQ(queue.pop_due_key(kStartTime + 9s), kKeyB);
  EXPECT_FALSE(queue.get_next_due_time());
}

TEST(DelayingQueue, BacksOffExponentiallyUntilSuccess) {
  DelayingQueue queue;
  const auto measure_retry_delay = [&queue] {
    queue.record_failure(kKeyA, kStartTime);
    const Instant due_time = *queue.get_next_due_time();
    queue.pop_due_key(due_time);
    return due_time - kStartTime;
  };
  EXPECT_EQ(measure_retry_delay(), 50ms);
  EXPECT_EQ(measure_retry_delay(), 100ms);
  for (int i = 0; i < 100; ++i) measure_retry_delay();
  EXPECT_EQ(measure_retry_delay(), 30s);
  queue.record_success(kKeyA);
  EXPECT_EQ(measure_retry_delay(), 50ms);
}

}  // namespace
}  // namespace eurekapeer::kube
