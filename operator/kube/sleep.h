#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "operator/kube/delaying_queue.h"

namespace eurekapeer::kube {

// Sleeps for `duration`, or until a stop is requested on `stop_token`.
inline void sleep_for(Duration duration, const std::stop_token& stop_token) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop_token, duration, [] { return false; });
}

}  // namespace eurekapeer::kube
