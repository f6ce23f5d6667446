#pragma once

#include <absl/numeric/int128.h>

#include <deque>
#include <optional>

#include "registry/core/record.h"

namespace eurekapeer::cache {

// The XOR of the hashes of a list's instances. Lists with equal content have equal digests on
// every server, in whatever order the changes arrived. A digest is never 0.
using ListDigest = absl::uint128;

// The digest of one list after each of its last `kMaxChangeCount` changes. Given the digest of a
// caller's cache, it proves which changes that cache lacks, whichever server filled it. Not
// thread-safe.
class DigestHistory {
 public:
  static constexpr std::size_t kMaxChangeCount = 8192;

  // Records that `record` replaces `previous_record`, which is null if the instance was not listed.
  void record_change(const core::Record* previous_record, const core::Record& record);

  // Discards the changes up to `cutoff_time`.
  void discard_changes(core::Instant cutoff_time);

  [[nodiscard]] ListDigest get_digest() const { return digest_; }

  // Returns the time after which every change is recorded.
  [[nodiscard]] core::Instant get_start_time() const { return start_time_; }

  // Returns a time such that a list with `digest` differs from the current list only in instances
  // that changed at or after it, or Instant::max() if the two are equal. Returns `std::nullopt` if
  // the history proves no such time. The search starts at `estimated_time`.
  [[nodiscard]] std::optional<core::Instant> find_divergence_time(
      ListDigest digest, core::Instant estimated_time) const;

 private:
  struct Change {
    ListDigest previous_digest;
    // `time` is at most the record's `change_time` and the next change's `time`.
    core::Instant time;
  };

  // Version `version_index` is the list just before `changes_[version_index]`; the last version is
  // the current list.
  [[nodiscard]] ListDigest get_version_digest(std::size_t version_index) const {
    return version_index < changes_.size() ? changes_[version_index].previous_digest : digest_;
  }
  [[nodiscard]] std::optional<std::size_t> find_equal_version(ListDigest digest,
                                                              std::size_t start_index) const;
  [[nodiscard]] std::optional<std::size_t> find_reordered_version(
      ListDigest digest, std::size_t start_index, core::Instant estimated_time) const;

  ListDigest digest_ = 1;
  std::deque<Change> changes_;
  core::Instant start_time_ = core::Instant::min();
};

}  // namespace eurekapeer::cache
