#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <mutex>
#include <vector>

namespace eurekapeer::client {

// Orders equivalent servers for failover: the last successful server, then the remaining servers in
// rotation. A failed server is quarantined for kQuarantineDuration and is tried last. Thread-safe.
class Failover {
 public:
  using Instant = std::chrono::steady_clock::time_point;
  using Clock = std::function<Instant()>;

  static constexpr std::chrono::minutes kQuarantineDuration{5};

  // Requires `server_count` > 0.
  explicit Failover(std::size_t server_count, Clock clock = std::chrono::steady_clock::now);

  // Returns every server index once. Among quarantined servers, the most recently failed is last.
  [[nodiscard]] std::vector<std::size_t> get_server_order() const;

  void record_success(std::size_t server_index);
  void record_failure(std::size_t server_index);

 private:
  Clock clock_;
  mutable std::mutex mutex_;
  std::vector<Instant> quarantine_end_times_;  // Indexed by server index.
  std::size_t current_index_ = 0;
};

}  // namespace eurekapeer::client
