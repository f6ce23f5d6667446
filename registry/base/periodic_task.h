#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

namespace eurekapeer::base {

// A thread that runs `task`, waits for the delay that `task` returns, and repeats until destroyed.
class PeriodicTask {
 public:
  explicit PeriodicTask(std::function<std::chrono::nanoseconds()> task)
      : thread_([this, task = std::move(task)](const std::stop_token& stop_token) {
          while (!stop_token.stop_requested()) {
            const auto delay = task();
            std::unique_lock lock(mutex_);
            wake_condition_.wait_for(lock, stop_token, delay,
                                     [this] { return std::exchange(is_wake_requested_, false); });
          }
        }) {}

  // Ends the current wait early, or the next wait if `task` is running.
  void interrupt_wait() {
    {
      const std::scoped_lock lock(mutex_);
      is_wake_requested_ = true;
    }
    wake_condition_.notify_one();
  }

  // Stops and joins `thread_`. interrupt_wait() may still be called afterwards.
  void stop_thread() { thread_ = {}; }

 private:
  std::mutex mutex_;
  std::condition_variable_any wake_condition_;
  bool is_wake_requested_ = false;
  std::jthread thread_;
};

}  // namespace eurekapeer::base
