#include "registry/cache/tail_cache.h"

#include "registry/cache/options.h"

namespace eurekapeer::cache {

const PagedList* TailCache::refresh_tail(const ListIndex& list_index, core::Instant start_time,
                                         core::Instant now) {
  DeltaTail& tail = tails_
                        .try_emplace({list_index.get_id(), start_time},
                                     DeltaTail{.progress = {start_time, start_time}})
                        .first->second;
  tail.last_access_time = now;
  return list_index.copy_changes(tail.list, tail.progress) ? &tail.list : nullptr;
}

void TailCache::evict_idle_entries(core::Instant now, DeferredFreeList& free_list) {
  for (auto iterator = tails_.begin(); iterator != tails_.end();) {
    if (now - iterator->second.last_access_time < kTailIdleTimeout) {
      ++iterator;
    } else {
      free_list.push_back(std::make_shared<DeltaTail>(std::move(iterator->second)));
      iterator = tails_.erase(iterator);
    }
  }
}

}  // namespace eurekapeer::cache
