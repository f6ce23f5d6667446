#include "registry/cache/delta_plan.h"

#include <algorithm>
#include <bit>

namespace eurekapeer::cache {
namespace {

constexpr std::chrono::seconds kMinTailAge{1};

// A reply whose `agreement_time` is older than `kMaxAgreementAge` may contain unreplicated writes.
constexpr std::chrono::seconds kMaxAgreementAge{10};

// Rounds `start_time` down to a step that grows with age, so that callers share a few tails.
core::Instant round_tail_start(core::Instant start_time, core::Instant now) {
  const core::Duration age = std::max<core::Duration>(now - start_time, kMinTailAge);
  const core::Duration step(std::bit_floor(static_cast<std::uint64_t>(age.count())) / 4);
  return start_time - (start_time.time_since_epoch() % step + step) % step;
}

}  // namespace

DeltaPlan plan_delta(const ListIndex& list_index, const Cursor& cursor,
                     const core::HybridClock& clock, core::Instant now, bool has_diverged_peer) {
  constexpr DeltaPlan kFullFetch{.should_force_full_fetch = true};
  const DigestHistory& history = list_index.get_digest_history();
  // The cache lacks no change before `divergence_time`. A tail starts no later than a reply, so
  // that it also has the changes that affect only timestamps.
  core::Instant divergence_time = core::Instant::max();
  core::Instant oldest_reply_time = now;
  bool is_proven = true;
  for (const Cursor::Reply& reply : cursor.get_replies()) {
    const core::Instant reply_time = clock.to_instant(reply.time);
    const core::Instant agreement_time = clock.to_instant(reply.agreement_time);
    const bool is_source_unknown = reply.digest == 0 || reply.is_followed_by_gap;
    if (is_source_unknown && (has_diverged_peer || reply.agreement_time == 0)) return kFullFetch;
    if (is_source_unknown) divergence_time = std::min(divergence_time, agreement_time);
    oldest_reply_time = std::min(oldest_reply_time, reply_time);

    if (reply.digest == 0) {
      is_proven = false;
    } else if (const auto proven_time = history.find_divergence_time(reply.digest, reply_time)) {
      divergence_time = std::min(divergence_time, *proven_time);
    } else if (reply_time <= history.get_start_time() &&
               reply_time - agreement_time <= kMaxAgreementAge) {
      // The reply predates the history, as after a restart, but its server agreed with the mesh.
      is_proven = false;
      divergence_time = std::min(divergence_time, agreement_time);
    } else {
      return kFullFetch;
    }
  }
  if (list_index.has_pruned_changes_since(divergence_time)) return kFullFetch;
  const core::Instant start_time =
      round_tail_start(std::min(divergence_time, oldest_reply_time), now);
  if (!is_proven || !list_index.can_copy_changes_since(start_time)) return {};
  return {.tail_start_time = start_time};
}

}  // namespace eurekapeer::cache
