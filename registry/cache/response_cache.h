#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>

#include "registry/cache/deferred_free_list.h"
#include "registry/cache/list_index.h"
#include "registry/cache/options.h"

namespace eurekapeer::cache {

struct ListQuery {
  ListScope scope = ListScope::all;
  std::string name;            // The app or VIP name.
  std::uint64_t index_id = 0;  // The id of the list index.
  Encoding encoding;
  // `tail_start_time` is set only for a partial delta.
  std::optional<core::Instant> tail_start_time;
  bool should_force_full_fetch = false;  // Whether the delta gets a hash that matches no list.

  bool operator==(const ListQuery&) const = default;

  template <class H>
  friend H AbslHashValue(H state, const ListQuery& query) {
    const protocol::OutputStyle style = query.encoding.layout.style;
    return H::combine(std::move(state), query.scope, query.name, query.index_id, style.format,
                      style.is_compact, query.encoding.is_gzip,
                      query.tail_start_time.value_or(core::Instant()).time_since_epoch().count());
  }
};

// Caches the last response to each query. An outdated response is retained because the next
// response reuses most of its chunks. Every call takes constant time. Not thread-safe.
class ResponseCache {
 public:
  explicit ResponseCache(CacheOptions options) : options_(options) {}

  // Returns the cached body, or null if there is none or if it is for a different `version` and
  // `stale_period` does not allow its reuse.
  BodyPtr find(const ListQuery& query, std::uint64_t version, core::Instant now);
  void store_response(const ListQuery& query, std::uint64_t version, BodyPtr body,
                      core::Instant now, DeferredFreeList& free_list);
  void evict_idle_entries(core::Instant now, DeferredFreeList& free_list);

  [[nodiscard]] std::size_t get_size_bytes() const {
    return full_responses_.get_size_bytes() + named_responses_.get_size_bytes() +
           tail_responses_.get_size_bytes();
  }

 private:
  struct CachedResponse {
    BodyPtr body;
    std::uint64_t version = 0;
    core::Instant build_time;
  };

  struct Generation {
    absl::flat_hash_map<ListQuery, CachedResponse> responses;
    std::size_t size_bytes = 0;
  };

  // A response moves to `young_generation` when it is used, so `old_generation` can be dropped as a
  // whole.
  struct Generations {
    Generation young_generation;
    Generation old_generation;
    core::Instant next_rotation_time = core::Instant::min();

    CachedResponse* find_and_promote(const ListQuery& query);
    void rotate_generations(DeferredFreeList& free_list);
    void evict_idle_entries(core::Duration idle_timeout, core::Instant now,
                            DeferredFreeList& free_list);
    [[nodiscard]] std::size_t get_size_bytes() const {
      return young_generation.size_bytes + old_generation.size_bytes;
    }
  };

  Generations& select_generations(const ListQuery& query);

  CacheOptions options_;
  Generations full_responses_;
  Generations named_responses_;  // Responses for one app or VIP, whose number is unbounded.
  Generations tail_responses_;
};

}  // namespace eurekapeer::cache
