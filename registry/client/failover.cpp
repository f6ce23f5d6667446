#include "registry/client/failover.h"

#include <algorithm>
#include <cassert>

namespace eurekapeer::client {

Failover::Failover(std::size_t server_count, Clock clock)
    : clock_(std::move(clock)), quarantine_end_times_(server_count, Instant::min()) {
  assert(server_count > 0);
}

std::vector<std::size_t> Failover::get_server_order() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::size_t> server_indices(quarantine_end_times_.size());
  for (std::size_t i = 0; i < server_indices.size(); ++i)
    server_indices[i] = (current_index_ + i) % server_indices.size();
  const Instant now = clock_();
  std::ranges::stable_sort(server_indices, {},
                           [&](std::size_t i) { return std::max(quarantine_end_times_[i], now); });
  return server_indices;
}

void Failover::record_success(std::size_t server_index) {
  const std::scoped_lock lock(mutex_);
  quarantine_end_times_.at(server_index) = Instant::min();
  current_index_ = server_index;
}

void Failover::record_failure(std::size_t server_index) {
  const std::scoped_lock lock(mutex_);
  quarantine_end_times_.at(server_index) = clock_() + kQuarantineDuration;
}

}  // namespace eurekapeer::client
