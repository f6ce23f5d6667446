#pragma once

#include <chrono>
#include <thread>

namespace eurekapeer {

// Polls `predicate`, which another thread makes true. Returns false after a timeout of ten seconds.
bool wait_until(const auto& predicate) {
  for (int i = 0; i < 1000; ++i) {
    if (predicate()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

}  // namespace eurekapeer
