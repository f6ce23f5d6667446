#pragma once

#include <optional>

#include "registry/cache/cursor.h"
#include "registry/cache/list_index.h"

namespace eurekapeer::cache {

// The changes that a delta must contain to make a caller's cache equal to a list.
struct DeltaPlan {
  bool should_force_full_fetch = false;  // No delta is sufficient.
  std::optional<core::Instant>
      tail_start_time;  // If `tail_start_time` is empty, the whole delta is sent.
};

// Plans the delta of `list_index` for `cursor`, whose times are those of `clock`.
// `has_diverged_peer` is whether a peer has served, within `delta_retention`, a list that the whole
// delta might not correct.
DeltaPlan plan_delta(const ListIndex& list_index, const Cursor& cursor,
                     const core::HybridClock& clock, core::Instant now, bool has_diverged_peer);

}  // namespace eurekapeer::cache
