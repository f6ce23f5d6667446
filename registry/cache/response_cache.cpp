#include "registry/cache/response_cache.h"

namespace eurekapeer::cache {

BodyPtr ResponseCache::find(const ListQuery& query, std::uint64_t version, core::Instant now) {
  CachedResponse* cached_response = select_generations(query).find_and_promote(query);
  if (cached_response == nullptr) return nullptr;
  const core::Duration period = options_.stale_period;
  if (cached_response->version == version) cached_response->build_time = now;
  const bool is_same_period =
      period > core::Duration::zero() &&
      cached_response->build_time.time_since_epoch() / period == now.time_since_epoch() / period;
  return cached_response->version == version || is_same_period ? cached_response->body : nullptr;
}

void ResponseCache::store_response(const ListQuery& query, std::uint64_t version, BodyPtr body,
                                   core::Instant now, DeferredFreeList& free_list) {
  for (Generations* bounded_cache : {&named_responses_, &tail_responses_}) {
    while (bounded_cache->get_size_bytes() > options_.max_bytes)
      bounded_cache->rotate_generations(free_list);
  }
  Generations& generations = select_generations(query);
  Generation& young_generation = generations.young_generation;
  if (const CachedResponse* cached_response = generations.find_and_promote(query)) {
    if (cached_response->version > version) return;
    young_generation.size_bytes -= cached_response->body->size_bytes;
    free_list.push_back(cached_response->body);
  }
  young_generation.size_bytes += body->size_bytes;
  young_generation.responses[query] = {std::move(body), version, now};
}

void ResponseCache::evict_idle_entries(core::Instant now, DeferredFreeList& free_list) {
  full_responses_.evict_idle_entries(options_.idle_timeout, now, free_list);
  named_responses_.evict_idle_entries(options_.idle_timeout, now, free_list);
  tail_responses_.evict_idle_entries(kTailIdleTimeout, now, free_list);
}

ResponseCache::Generations& ResponseCache::select_generations(const ListQuery& query) {
  if (query.tail_start_time) return tail_responses_;
  return query.name.empty() ? full_responses_ : named_responses_;
}

void ResponseCache::Generations::evict_idle_entries(core::Duration idle_timeout, core::Instant now,
                                                    DeferredFreeList& free_list) {
  if (now < next_rotation_time) return;
  next_rotation_time = now + idle_timeout / 2;
  rotate_generations(free_list);
}

ResponseCache::CachedResponse* ResponseCache::Generations::find_and_promote(
    const ListQuery& query) {
  if (const auto iterator = young_generation.responses.find(query);
      iterator != young_generation.responses.end()) {
    return &iterator->second;
  }
  auto map_node = old_generation.responses.extract(query);
  if (!map_node) return nullptr;
  old_generation.size_bytes -= map_node.mapped().body->size_bytes;
  young_generation.size_bytes += map_node.mapped().body->size_bytes;
  return &young_generation.responses.insert(std::move(map_node)).position->second;
}

void ResponseCache::Generations::rotate_generations(DeferredFreeList& free_list) {
  free_list.push_back(std::make_shared<Generation>(
      std::exchange(old_generation, std::exchange(young_generation, {}))));
}

}  // namespace eurekapeer::cache
