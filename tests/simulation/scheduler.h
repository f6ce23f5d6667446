#pragma once

#include <functional>
#include <map>

#include "tests/simulation/random_stream.h"

namespace eurekapeer::simulation {

using namespace std::chrono_literals;
using core::Duration;
using core::Instant;

// A discrete-event scheduler with simulated time and randomness. Deterministic for a given seed.
class Scheduler : public RandomStream {
 public:
  explicit Scheduler(std::uint64_t seed) : RandomStream(seed) {}

  void schedule_after(Duration delay, std::function<void()> event) {
    events_.emplace(now_ + delay, std::move(event));
  }

  // Runs `event` every `period` indefinitely, starting at a random offset within the first period.
  void schedule_periodic(Duration period, const std::function<void()>& event) {
    schedule_periodic(period, *this, event);
  }

  // Runs `event` every `period`, and draws the initial offset from `random`.
  void schedule_periodic(Duration period, RandomStream& random,
                         const std::function<void()>& event) {
    schedule_after(random.generate_duration(period), [=, this] { run_periodic(period, event); });
  }

  void run_for(Duration duration) {
    const Instant end_time = now_ + duration;
    while (!events_.empty() && events_.begin()->first <= end_time) {
      const auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    now_ = end_time;
  }

  // Runs until `condition` is true or `timeout` elapses. Returns the elapsed time.
  Duration run_until(const std::function<bool()>& condition, Duration timeout) {
    const Instant start_time = now_;
    while (!condition() && now_ - start_time < timeout) run_for(100ms);
    return now_ - start_time;
  }

  [[nodiscard]] Instant get_current_time() const { return now_; }

 private:
  void run_periodic(Duration period, std::function<void()> event) {
    event();
    schedule_after(period, [this, period, event = std::move(event)]() mutable {
      run_periodic(period, std::move(event));
    });
  }

  Instant now_{};
  std::multimap<Instant, std::function<void()>> events_;
};

}  // namespace eurekapeer::simulation
