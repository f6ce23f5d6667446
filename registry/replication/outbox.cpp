#include "registry/replication/outbox.h"

#include <cassert>

namespace eurekapeer::replication {
namespace {

core::Instant get_front_time(const std::list<Outbox::Item>& queue) {
  return queue.empty() ? core::Instant::max() : queue.front().enqueue_time;
}

}  // namespace

void Outbox::add_item(core::InstanceKeyView key, unsigned pending_flags, core::Instant now) {
  insert_item(key, pending_flags, now, false);
}

Outbox::Item Outbox::pop_item() {
  assert(!empty());
  if (!has_changes()) return pop_from_queue(heartbeats_);
  return pop_from_queue(get_front_time(cancels_and_overrides_) < get_front_time(registrations_)
                            ? cancels_and_overrides_
                            : registrations_);
}

void Outbox::requeue_items(const std::vector<Item>& items) {
  for (auto item = items.rbegin(); item != items.rend(); ++item) {
    insert_item(item->key, item->pending_flags, item->enqueue_time, true);
  }
}

void Outbox::clear() {
  *this = Outbox(capacity_);
}

core::Instant Outbox::get_oldest_time() const {
  return std::min({get_front_time(heartbeats_), get_front_time(registrations_),
                   get_front_time(cancels_and_overrides_)});
}

void Outbox::insert_item(core::InstanceKeyView key, unsigned pending_flags,
                         core::Instant enqueue_time, bool should_prepend) {
  const auto iterator = item_index_.find(key);
  const unsigned previous_flags =
      iterator == item_index_.end() ? 0 : iterator->second->pending_flags;
  Queue& queue = select_queue(previous_flags | pending_flags);
  const auto position = should_prepend ? queue.begin() : queue.end();
  if (iterator == item_index_.end()) {
    const auto item_iterator =
        queue.insert(position, {core::InstanceKey(key), pending_flags, enqueue_time});
    item_index_.emplace(item_iterator->key, item_iterator);
  } else {
    iterator->second->pending_flags |= pending_flags;
    if (&queue == &select_queue(previous_flags)) return;
    iterator->second->enqueue_time = enqueue_time;
    queue.splice(position, select_queue(previous_flags), iterator->second);
  }
  for (Queue* candidate_queue : {&heartbeats_, &registrations_, &cancels_and_overrides_}) {
    if (size() <= capacity_ || candidate_queue->empty()) continue;
    const Item dropped_item = pop_from_queue(*candidate_queue);
    if (candidate_queue == &cancels_and_overrides_)
      oldest_dropped_enqueue_time_ =
          std::min(oldest_dropped_enqueue_time_, dropped_item.enqueue_time);
  }
}

Outbox::Queue& Outbox::select_queue(unsigned pending_flags) {
  if ((pending_flags & (kCancel | kOverride)) != 0) return cancels_and_overrides_;
  return (pending_flags & (kState | kRegister)) != 0 ? registrations_ : heartbeats_;
}

Outbox::Item Outbox::pop_from_queue(Queue& queue) {
  item_index_.erase(queue.front().key);
  Item item = std::move(queue.front());
  queue.pop_front();
  return item;
}

}  // namespace eurekapeer::replication
