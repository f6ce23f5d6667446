#pragma once

#include <absl/container/btree_set.h>

#include <cstdint>
#include <string>
#include <unordered_map>

#include "registry/base/text.h"
#include "registry/cache/digest_history.h"
#include "registry/cache/snapshot.h"

namespace eurekapeer::cache {

enum class ListScope : std::uint8_t { all, delta, app, vip, secure_vip };

// Indexes every list that clients can request, and updates them incrementally per record. Not
// thread-safe.
class ListIndex {
 public:
  // A random `first_version` makes `versions__delta` differ between peers and between restarts.
  ListIndex(core::Duration delta_retention, std::uint64_t first_version);

  // `previous_record` is the listed record that `record` replaces, if the caller has it.
  void put_record(const RecordPtr& record, core::Instant now,
                  const core::Record* previous_record = nullptr);

  // Removes at most 50 prunable records from the delta. Returns false if more remain.
  bool prune_delta(core::Instant now);

  // `list_name` is the app or VIP. An empty list may have version 0.
  [[nodiscard]] const PagedList& get_list(ListScope scope, std::string_view list_name = {}) const;
  [[nodiscard]] Snapshot take_snapshot(ListScope scope, std::string_view list_name = {}) const;

  // Returns a delta of `changes`, with the hash of the full list.
  [[nodiscard]] Snapshot make_delta_snapshot(const PagedList& changes) const;

  [[nodiscard]] std::uint64_t get_id() const { return id_; }
  [[nodiscard]] const DigestHistory& get_digest_history() const { return digest_history_; }

  // Returns whether a change at or after `start_time` was pruned from the delta.
  [[nodiscard]] bool has_pruned_changes_since(core::Instant start_time) const {
    return start_time <= last_pruned_time_;
  }

  // Returns whether copy_changes() finds all changes from `start_time` on.
  [[nodiscard]] bool can_copy_changes_since(core::Instant start_time) const {
    return start_time > std::max(last_pruned_time_, last_backdated_time_);
  }

  // The change times up to which the delta's changes and deletions have been copied.
  struct CopyProgress {
    core::Instant change_time;
    core::Instant deletion_time;
  };

  // Copies at most 250 further changes and 250 further deletions into `list`. Returns false if more
  // remain.
  bool copy_changes(PagedList& list, CopyProgress& progress) const;

  [[nodiscard]] std::size_t get_app_count() const { return apps_.size(); }

 private:
  using ListsByName = std::unordered_map<std::string, PagedList, text::StringHash, std::equal_to<>>;
  using RecordsByTime = absl::btree_set<std::pair<core::Instant, const core::Record*>>;

  void update_named_list(ListsByName& lists, std::string_view list_name, const RecordPtr& record,
                         bool is_member, const core::Record* previous_record) const;
  void update_vips(ListsByName& lists, std::string_view previous_vips,
                   std::string_view current_vips, const RecordPtr& record,
                   const core::Record* previous_record) const;
  void update_delta(const RecordPtr& record, core::Instant now,
                    const core::Record* previous_record);
  void untrack_delta_record(const RecordPtr& removed_record);
  [[nodiscard]] const core::Record* find_prunable_record(core::Instant now) const;

  core::Duration delta_retention_;
  std::uint64_t id_;
  std::uint64_t version_;
  core::Instant last_pruned_time_ =
      core::Instant::min();  // Time of the latest change pruned from the delta.
  // The last time at which a record arrived with a `change_time` in the past.
  core::Instant last_backdated_time_ = core::Instant::min();
  DigestHistory digest_history_;
  PagedList full_list_;
  PagedList delta_;
  ListsByName apps_;
  ListsByName vips_;
  ListsByName secure_vips_;
  RecordsByTime changes_;  // `changes_` and `deletions_` index the delta's records.
  RecordsByTime deletions_;
  std::size_t listed_bytes_ = 0;
  std::size_t deletion_bytes_ = 0;
};

}  // namespace eurekapeer::cache
