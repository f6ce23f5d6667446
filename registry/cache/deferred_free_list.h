#pragma once

#include <memory>
#include <vector>

namespace eurekapeer::cache {

// Objects evicted from a cache. Freeing them can be slow, so the caller does it outside its lock.
using DeferredFreeList = std::vector<std::shared_ptr<const void>>;

}  // namespace eurekapeer::cache
