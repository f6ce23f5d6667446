#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <list>
#include <vector>

#include "registry/core/replicated_state.h"

namespace eurekapeer::replication {

// Bit flags for the updates about an instance that are yet to be sent to a peer.
enum PendingFlag : std::uint8_t {
  kHeartbeatTime = 1,  // `kHeartbeatTime` and `kState` are for native peers.
  kState = 2,
  kHeartbeat = 4,  // The flags from `kHeartbeat` on are for Java peers.
  kRegister = 8,
  kCancel = 16,
  kOverride = 32,
};

// The queue of instances to send to one peer: changes, oldest first, and then heartbeats. It stores
// keys, not writes: the state is read at send time, so repeated writes coalesce and an older write
// cannot overwrite a newer one.
class Outbox {
 public:
  struct Item {
    core::InstanceKey key;
    unsigned pending_flags = 0;
    core::Instant enqueue_time;
  };

  explicit Outbox(std::size_t capacity) : capacity_(capacity) {}

  // If the size exceeds `capacity_`, drops the oldest heartbeat, or else the oldest registration,
  // which a Java peer requests again with a 404. Cancels and overrides are dropped last, because
  // only native peers repair lost cancels and overrides.
  void add_item(core::InstanceKeyView key, unsigned pending_flags, core::Instant now);

  // Requires a non-empty outbox.
  Item pop_item();

  // Reinserts `items`, which were popped but not delivered, at the front of the queue.
  void requeue_items(const std::vector<Item>& items);

  void clear();

  [[nodiscard]] std::size_t size() const { return item_index_.size(); }
  [[nodiscard]] bool empty() const { return item_index_.empty(); }
  [[nodiscard]] core::Instant get_oldest_time() const;

  // Returns the enqueue time of the oldest cancel or override that was dropped since the last
  // reset, or Instant::max().
  [[nodiscard]] core::Instant get_oldest_dropped_enqueue_time() const {
    return oldest_dropped_enqueue_time_;
  }
  void reset_oldest_dropped_enqueue_time() { oldest_dropped_enqueue_time_ = core::Instant::max(); }

  // Returns whether any item is not a heartbeat. Heartbeats are delayed for batching.
  [[nodiscard]] bool has_changes() const { return size() > heartbeats_.size(); }

 private:
  using Queue = std::list<Item>;

  void insert_item(core::InstanceKeyView key, unsigned pending_flags, core::Instant enqueue_time,
                   bool should_prepend);
  Queue& select_queue(unsigned pending_flags);
  Item pop_from_queue(Queue& queue);

  std::size_t capacity_;
  core::Instant oldest_dropped_enqueue_time_ = core::Instant::max();
  Queue heartbeats_;
  Queue registrations_;
  Queue cancels_and_overrides_;
  absl::flat_hash_map<core::InstanceKeyView, Queue::iterator> item_index_;
};

}  // namespace eurekapeer::replication
