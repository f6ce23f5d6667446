#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "operator/kube/object.h"
#include "registry/base/backoff.h"

namespace eurekapeer::kube {

using Instant = std::chrono::steady_clock::time_point;
using Duration = std::chrono::milliseconds;

// Schedules keys by due time. Each key is stored once, at its earliest time, so the size is bounded
// by the number of objects. Not thread-safe. Reads no clock.
class DelayingQueue {
 public:
  static constexpr base::Backoff kRetryBackoff{.initial_delay = Duration(50),
                                               .max_delay = std::chrono::seconds(30)};

  void add_key(const ObjectKey& key, Instant due_time);

  void remove_key(const ObjectKey& key);
  // Removes and returns the key with the earliest due time, or nullopt if none is due at `now`.
  std::optional<ObjectKey> pop_due_key(Instant now);

  [[nodiscard]] std::optional<Instant> get_next_due_time() const;

  // Reschedules `key` with a `kRetryBackoff` delay, which grows with each consecutive failure.
  void record_failure(const ObjectKey& key, Instant now);
  void record_success(const ObjectKey& key);

 private:
  std::map<ObjectKey, Instant> due_times_;
  std::set<std::pair<Instant, ObjectKey>> schedule_;
  std::map<ObjectKey, unsigned> failure_counts_;
};

}  // namespace eurekapeer::kube
