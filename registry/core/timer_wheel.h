#pragma once

#include <boost/intrusive/list.hpp>
#include <map>

#include "registry/core/time.h"

namespace eurekapeer::core {

// A timer is linked into at most one `TimerWheel`, and unlinks itself on destruction.
using Timer =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

// A timer wheel: timers are grouped in slots of 0.1 s, so their cost does not grow with their
// number.
template <class T>
class TimerWheel {
 public:
  // Schedules `item` for `due_time`, replacing its previous timer. A slot is freed only when it is
  // due, so to bound memory, cap `due_time`, as `LeaseTracker` does with `kMaxTimerDelay`, and
  // reschedule.
  void schedule_item(T& item, Instant due_time) {
    item.unlink();
    slots_[std::chrono::floor<SlotDuration>(due_time) + SlotDuration(1)].push_back(item);
  }

  // Removes and returns an item that is due at `now`, or returns null if there is none.
  T* pop_due_item(Instant now) {
    for (auto slot_iterator = slots_.begin();
         slot_iterator != slots_.end() && slot_iterator->first <= now;) {
      if (!slot_iterator->second.empty()) {
        T& item = slot_iterator->second.front();
        item.unlink();
        return &item;
      }
      slot_iterator = slots_.erase(slot_iterator);
    }
    return nullptr;
  }

 private:
  using SlotDuration = std::chrono::duration<std::int64_t, std::deci>;

  std::map<Instant, boost::intrusive::list<T, boost::intrusive::constant_time_size<false>>> slots_;
};

}  // namespace eurekapeer::core
