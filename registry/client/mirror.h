#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "registry/base/process.h"
#include "registry/client/connection.h"
#include "registry/protocol/packed.h"

namespace eurekapeer::client {

// A local copy of a registry, updated by deltas. refresh() fetches the full list on a hash
// mismatch, or if `last_sync_time_` is older than kMaxAgeForDelta. Not thread-safe.
class Mirror {
 public:
  // Called for each instance that is added, changed or removed (with the action `deleted`).
  using ChangeCallback = std::function<void(const protocol::Instance&)>;

  using Clock = std::function<std::chrono::nanoseconds()>;

  explicit Mirror(ChangeCallback on_change = {}, Clock clock = base::get_time_since_boot)
      : on_change_(std::move(on_change)), clock_(std::move(clock)) {}

  // On failure, the stored instances are retained.
  CallResult<> refresh(Connection& connection, bool should_use_deltas = true);

  // refresh() fails if the estimated size of `instances_` exceeds `max_bytes`.
  void set_max_bytes(std::size_t max_bytes) { max_bytes_ = max_bytes; }

  // Removes all instances, reporting each as deleted.
  void clear();

  // Returns whether the server issues cursors, which exclude already received changes from deltas.
  [[nodiscard]] bool has_cursor() const { return !cursor_.empty(); }

  // Returns the instances sorted by app and id.
  [[nodiscard]] std::vector<protocol::Instance> get_instances() const;

 private:
  using Instances = std::map<protocol::InstanceKey, protocol::ListedInstance>;

  void apply_change(const protocol::Instance& change);
  protocol::InstanceKeyView upsert_instance(const protocol::Instance& instance);
  void enforce_size_limit(std::size_t size_bytes) const;
  void retain_instances(const std::set<protocol::InstanceKeyView>& retained_keys);
  Instances::iterator erase(Instances::iterator iterator);

  ChangeCallback on_change_;
  Clock clock_;
  Instances instances_;
  protocol::StatusCounts status_counts_;
  std::size_t total_bytes_ = 0;
  std::size_t max_bytes_ = SIZE_MAX;
  std::string cursor_;
  // The start time of the last refresh, or nullopt if `instances_` may be inconsistent.
  std::optional<std::chrono::nanoseconds> last_sync_time_;
};

}  // namespace eurekapeer::client
