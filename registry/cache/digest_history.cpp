#include "registry/cache/digest_history.h"

#include <xxhash.h>

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

namespace eurekapeer::cache {
namespace {

// Subsets of `kMaxReorderedChangeCount` changes yield 2^96 of the 2^128 digests, so a false match
// has a probability of 2^-32.
constexpr std::size_t kMaxReorderedChangeCount = 96;

// Hashes only the fields of `record` that are equal on all peers, which excludes timestamps. Peers
// compare the result through cursors, so a change of the algorithm causes full fetches during an
// upgrade.
ListDigest hash_record(const core::Record* record) {
  if (record == nullptr || record->is_deleted()) return 0;
  const std::string& instance_bytes = record->instance.get_bytes();
  const std::uint64_t status_seed = std::to_underlying(record->server_fields.status) * 256U +
                                    std::to_underlying(record->server_fields.overridden_status);
  const XXH128_hash_t hash =
      XXH3_128bits_withSeed(instance_bytes.data(), instance_bytes.size(), status_seed);
  return absl::MakeUint128(hash.high64, hash.low64);
}

// Clears in `digest_vector` the highest bit of `basis_vector`: one step of Gaussian elimination
// over GF(2).
ListDigest eliminate_pivot(ListDigest digest_vector, ListDigest basis_vector) {
  return std::min(digest_vector, digest_vector ^ basis_vector);
}

}  // namespace

void DigestHistory::record_change(const core::Record* previous_record, const core::Record& record) {
  const ListDigest digest_difference = hash_record(previous_record) ^ hash_record(&record);
  if (digest_difference == 0) return;
  // A view applies the changes of one refresh in any order.
  for (Change& change : changes_ | std::views::reverse) {
    if (change.time <= record.change_time) break;
    change.time = record.change_time;
  }
  changes_.push_back({std::exchange(digest_, digest_ ^ digest_difference), record.change_time});
  if (changes_.size() > kMaxChangeCount) discard_changes(changes_.front().time);
}

void DigestHistory::discard_changes(core::Instant cutoff_time) {
  for (; !changes_.empty() && changes_.front().time <= cutoff_time; changes_.pop_front()) {
    start_time_ = std::max(start_time_, cutoff_time);
  }
}

std::optional<core::Instant> DigestHistory::find_divergence_time(
    ListDigest digest, core::Instant estimated_time) const {
  if (digest == digest_) return core::Instant::max();
  const auto start_index = static_cast<std::size_t>(
      std::ranges::lower_bound(changes_, estimated_time, {}, &Change::time) - changes_.begin());
  return find_equal_version(digest, start_index)
      .or_else([&] { return find_reordered_version(digest, start_index, estimated_time); })
      .transform([this](std::size_t change_index) { return changes_[change_index].time; });
}

std::optional<std::size_t> DigestHistory::find_equal_version(ListDigest digest,
                                                             std::size_t start_index) const {
  for (std::size_t distance = 0; distance <= changes_.size(); ++distance) {
    // An index below 0 wraps around, and so fails the bounds check.
    for (const std::size_t change_index : {start_index + distance, start_index - distance}) {
      if (change_index < changes_.size() && changes_[change_index].previous_digest == digest)
        return change_index;
    }
  }
  return std::nullopt;
}

// Peers apply concurrent writes in different orders, so another peer's list may equal no local
// version, but one version plus a subset of the changes that follow it. Digests are linear, so this
// function widens a window of changes until `digest` is in the span of their differences.
std::optional<std::size_t> DigestHistory::find_reordered_version(
    ListDigest digest, std::size_t start_index, core::Instant estimated_time) const {
  ListDigest residual = digest ^ get_version_digest(start_index);
  std::vector<ListDigest> basis;
  std::size_t begin_index = start_index;
  std::size_t end_index = start_index;
  while (residual != 0) {
    if (basis.size() == std::min(changes_.size(), kMaxReorderedChangeCount)) return std::nullopt;
    const bool is_earlier_change_nearer =
        end_index == changes_.size() ||
        (begin_index > 0 && estimated_time - changes_[begin_index - 1].time <
                                changes_[end_index].time - estimated_time);
    const std::size_t change_index = is_earlier_change_nearer ? --begin_index : end_index++;
    const ListDigest digest_difference =
        get_version_digest(change_index) ^ get_version_digest(change_index + 1);
    basis.push_back(std::ranges::fold_left(basis, digest_difference, eliminate_pivot));
    residual = eliminate_pivot(residual, basis.back());
  }
  return begin_index;
}

}  // namespace eurekapeer::cache
