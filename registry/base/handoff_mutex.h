#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace eurekapeer::base {

// A mutex for long jobs that are done in batches. A thread that relocks a std::mutex right after
// unlocking it starves the waiters, so such a job calls yield_to_waiters() between its batches.
class HandoffMutex {
 public:
  void lock() {
    if (mutex_.try_lock()) return;
    ++enqueued_count_;
    mutex_.lock();
    ++dequeued_count_;
    dequeued_count_.notify_all();
  }

  void unlock() { mutex_.unlock(); }

  // Blocks until `dequeued_count_` reaches the current `enqueued_count_`. The calling thread must
  // not hold `mutex_`.
  void yield_to_waiters() const {
    const std::uint64_t target_count = enqueued_count_;
    for (std::uint64_t count = dequeued_count_; count < target_count; count = dequeued_count_) {
      dequeued_count_.wait(count);
    }
  }

 private:
  std::mutex mutex_;
  // `enqueued_count_` and `dequeued_count_` count only contended acquisitions.
  std::atomic<std::uint64_t> enqueued_count_ = 0;
  std::atomic<std::uint64_t> dequeued_count_ = 0;
};

}  // namespace eurekapeer::base
