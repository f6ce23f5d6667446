#include "operator/kube/delaying_queue.h"

#include <algorithm>

namespace eurekapeer::kube {

void DelayingQueue::add_key(const ObjectKey& key, Instant due_time) {
  Instant& earliest_time = due_times_.try_emplace(key, due_time).first->second;
  schedule_.erase({earliest_time, key});
  earliest_time = std::min(earliest_time, due_time);
  schedule_.emplace(earliest_time, key);
}

void DelayingQueue::remove_key(const ObjectKey& key) {
  if (const auto node = due_times_.extract(key)) schedule_.erase({node.mapped(), key});
}

std::optional<ObjectKey> DelayingQueue::pop_due_key(Instant now) {
  if (schedule_.empty() || schedule_.begin()->first > now) return std::nullopt;
  ObjectKey key = std::move(schedule_.extract(schedule_.begin()).value().second);
  due_times_.erase(key);
  return key;
}

std::optional<Instant> DelayingQueue::get_next_due_time() const {
  if (schedule_.empty()) return std::nullopt;
  return schedule_.begin()->first;
}

void DelayingQueue::record_failure(const ObjectKey& key, Instant now) {
  add_key(key, now + kRetryBackoff.get_delay(++failure_counts_[key]));
}

void DelayingQueue::record_success(const ObjectKey& key) {
  failure_counts_.erase(key);
}

}  // namespace eurekapeer::kube
