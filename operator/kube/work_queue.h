#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>

#include "operator/kube/delaying_queue.h"
#include "operator/kube/object.h"

namespace eurekapeer::kube {

// Keys that await reconciliation. Duplicates are merged, no two workers process the same key
// concurrently, and a key that is added during its processing runs once more. Thread-safe.
class WorkQueue {
 public:
  // A `Reconciler` must reread the current state and be idempotent. If it throws, the key is
  // retried with back-off.
  using Reconciler = std::function<void(const ObjectKey&)>;

  void add_key(const ObjectKey& key, Duration delay = {});
  // Queues `key` for a resync. `key` is processed only while no key from add_key() is due.
  void add_low_priority_key(const ObjectKey& key);

  // Starts a worker. `worker_name` labels the worker's log messages and metrics.
  [[nodiscard]] std::jthread start_worker(std::string_view worker_name, Reconciler reconciler);

  // Returns whether any low-priority key is still queued.
  [[nodiscard]] bool is_resyncing() const;
  // Returns the last error of any key that is still failing.
  [[nodiscard]] std::optional<std::string> get_error() const;

 private:
  std::optional<ObjectKey> wait_for_key(const std::stop_token& stop_token);
  // Returns whether `error` is set and differs from the previous error of `key`.
  bool complete_key(const ObjectKey& key, const std::optional<std::string>& error);

  mutable std::mutex mutex_;
  std::condition_variable_any key_added_;
  DelayingQueue pending_keys_;
  DelayingQueue low_priority_keys_;
  std::map<ObjectKey, bool> active_keys_;  // The value is true if the key must run again.
  std::map<ObjectKey, std::string> errors_;
};

}  // namespace eurekapeer::kube
