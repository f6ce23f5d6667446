#pragma once

#include <absl/container/btree_map.h>

#include "registry/cache/deferred_free_list.h"
#include "registry/cache/list_index.h"

namespace eurekapeer::cache {

// Caches tails: the changes of a delta from a start time on. Callers with similar cursors share one
// tail. Tails are updated on read, so they add no cost to writes, and a change re-encodes one page
// per tail. Not thread-safe.
class TailCache {
 public:
  // Calls `ListIndex::copy_changes()` once. Returns the tail, or null if work remains and the call
  // must be repeated.
  const PagedList* refresh_tail(const ListIndex& list_index, core::Instant start_time,
                                core::Instant now);

  void evict_idle_entries(core::Instant now, DeferredFreeList& free_list);

 private:
  struct DeltaTail {
    PagedList list;
    ListIndex::CopyProgress progress;
    core::Instant last_access_time;
  };

  // Keyed by index id and start time. Start times are rounded, so at most a few dozen are in use.
  absl::btree_map<std::pair<std::uint64_t, core::Instant>, DeltaTail> tails_;
};

}  // namespace eurekapeer::cache
