#include "operator/kube/work_queue.h"

#include <cassert>
#include <utility>

#include "operator/kube/metrics.h"
#include "registry/base/log.h"

namespace eurekapeer::kube {

using std::chrono::steady_clock;

void WorkQueue::add_key(const ObjectKey& key, Duration delay) {
  const std::scoped_lock lock(mutex_);
  pending_keys_.add_key(key, steady_clock::now() + delay);
  key_added_.notify_one();
}

void WorkQueue::add_low_priority_key(const ObjectKey& key) {
  const std::scoped_lock lock(mutex_);
  low_priority_keys_.add_key(key, steady_clock::now());
  key_added_.notify_one();
}

std::jthread WorkQueue::start_worker(std::string_view worker_name, Reconciler reconciler) {
  return std::jthread(
      [this, worker_name, reconciler = std::move(reconciler)](const std::stop_token& stop_token) {
        while (const std::optional<ObjectKey> key = wait_for_key(stop_token)) {
          const Instant start_time = steady_clock::now();
          std::optional<std::string> error;
          try {
            reconciler(*key);
          } catch (const std::exception& exception) {
            error = exception.what();
          }
          metrics::count_reconcile(
              worker_name, !error,
              std::chrono::duration<double>(steady_clock::now() - start_time).count());
          if (complete_key(*key, error))
            base::log_warning("Cannot reconcile {} {}: {}", worker_name, key->to_string(),
                              error.value_or(""));
        }
      });
}

bool WorkQueue::is_resyncing() const {
  const std::scoped_lock lock(mutex_);
  return low_priority_keys_.get_next_due_time().has_value();
}

std::optional<std::string> WorkQueue::get_error() const {
  const std::scoped_lock lock(mutex_);
  if (errors_.empty()) return std::nullopt;
  return errors_.begin()->second;
}

std::optional<ObjectKey> WorkQueue::wait_for_key(const std::stop_token& stop_token) {
  std::unique_lock lock(mutex_);
  while (!stop_token.stop_requested()) {
    std::optional<ObjectKey> key = pending_keys_.pop_due_key(steady_clock::now());
    if (!key) key = low_priority_keys_.pop_due_key(Instant::max());
    if (key) {
      low_priority_keys_.remove_key(*key);
      const auto [iterator, is_inserted] = active_keys_.try_emplace(*key, false);
      if (is_inserted) return key;
      iterator->second = true;
      continue;
    }
    const std::optional<Instant> due_time = pending_keys_.get_next_due_time();
    key_added_.wait_until(lock, stop_token, due_time.value_or(Instant::max()), [&] {
      return pending_keys_.get_next_due_time() != due_time ||
             low_priority_keys_.get_next_due_time();
    });
  }
  return std::nullopt;
}

bool WorkQueue::complete_key(const ObjectKey& key, const std::optional<std::string>& error) {
  const std::scoped_lock lock(mutex_);
  assert(active_keys_.contains(key));
  if (active_keys_.extract(key).mapped()) pending_keys_.add_key(key, steady_clock::now());
  if (error) {
    pending_keys_.record_failure(key, steady_clock::now());
    return std::exchange(errors_[key], *error) != *error;
  }
  pending_keys_.record_success(key);
  errors_.erase(key);
  return false;
}

}  // namespace eurekapeer::kube
