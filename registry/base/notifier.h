#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

namespace eurekapeer::base {

// Invokes the callbacks of armed waiters. While no waiter is armed, notify() costs one atomic read.
// Thread-safe.
class Notifier {
 public:
  // To avoid a lost wake-up, call arm_callback() before reading the awaited state.
  class Waiter {
   public:
    // `callback` runs on the notifying thread. It must not block or use `notifier`.
    Waiter(Notifier& notifier, std::function<void()> callback)
        : notifier_(notifier), callback_(std::move(callback)) {}
    ~Waiter() { disarm_callback(); }
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;

    // Schedules one call of `callback`, at the next notify().
    void arm_callback() {
      const std::scoped_lock lock(notifier_.mutex_);
      if (!std::exchange(is_armed_, true)) notifier_.waiters_.push_back(this);
      notifier_.has_armed_waiter_ = true;
    }

    // After disarm_callback() returns, `callback` is not running and will not be called.
    void disarm_callback() {
      const std::scoped_lock lock(notifier_.mutex_);
      if (std::exchange(is_armed_, false)) std::erase(notifier_.waiters_, this);
    }

   private:
    friend class Notifier;

    Notifier& notifier_;
    std::function<void()> callback_;
    bool is_armed_ = false;
  };

  void notify() {
    if (!has_armed_waiter_) return;
    const std::scoped_lock lock(mutex_);
    has_armed_waiter_ = false;
    for (Waiter* waiter : waiters_) {
      waiter->is_armed_ = false;
      waiter->callback_();
    }
    waiters_.clear();
  }

 private:
  std::atomic<bool> has_armed_waiter_ = false;
  std::mutex mutex_;
  std::vector<Waiter*> waiters_;
};

}  // namespace eurekapeer::base
