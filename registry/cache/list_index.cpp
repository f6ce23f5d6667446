#include "registry/cache/list_index.h"

#include <algorithm>

#include "registry/core/options.h"

namespace eurekapeer::cache {
namespace {

PagedList::SortKey make_sort_key(const core::Record& record, bool is_deleted) {
  const auto [app, id] = record.instance.get_key();
  return {app, is_deleted, id};
}

// Copies at most 250 records into `list`. Returns whether all records were copied.
bool copy_records_since(const auto& records_by_time, core::Instant& start_time, PagedList& list) {
  int max_steps = 250;
  for (auto iterator = records_by_time.lower_bound({start_time, nullptr});
       iterator != records_by_time.end(); ++iterator) {
    const RecordPtr record(iterator->second);
    start_time = iterator->first;
    if (list.find(PagedList::get_sort_key(*record)) == record) continue;
    if (max_steps-- == 0) return false;
    list.erase(make_sort_key(*record, !record->is_deleted()));
    list.put_record(record);
  }
  return true;
}

}  // namespace

ListIndex::ListIndex(core::Duration delta_retention, std::uint64_t first_version)
    : delta_retention_(delta_retention), id_(first_version), version_(first_version) {
  full_list_.version = delta_.version = version_;
}

void ListIndex::put_record(const RecordPtr& record, core::Instant now,
                           const core::Record* previous_record) {
  full_list_.version = delta_.version = ++version_;
  const bool is_listed = !record->is_deleted();
  const RecordPtr replaced_record = is_listed ? full_list_.put_record(record, previous_record)
                                              : full_list_.erase(make_sort_key(*record, false));
  listed_bytes_ += (is_listed ? record->get_size_bytes() : 0) -
                   (replaced_record ? replaced_record->get_size_bytes() : 0);
  digest_history_.record_change(replaced_record.get(), *record);

  using HeaderFields = protocol::PackedInstance::HeaderFields;
  const HeaderFields previous_fields =
      replaced_record ? replaced_record->instance.get_header_fields() : HeaderFields{};
  const HeaderFields current_fields =
      is_listed ? record->instance.get_header_fields() : HeaderFields{};
  previous_record = is_listed ? replaced_record.get() : nullptr;
  update_named_list(apps_, record->instance.get_key().first, record, is_listed, previous_record);
  update_vips(vips_, previous_fields.vip, current_fields.vip, record, previous_record);
  update_vips(secure_vips_, previous_fields.secure_vip, current_fields.secure_vip, record,
              previous_record);
  // The delta has one entry per instance, its latest change, and a deletion has a different sort
  // key.
  if (is_listed != (replaced_record != nullptr))
    untrack_delta_record(delta_.erase(make_sort_key(*record, is_listed)));
  update_delta(record, now, previous_record);
}

void ListIndex::update_named_list(ListsByName& lists, std::string_view list_name,
                                  const RecordPtr& record, bool is_member,
                                  const core::Record* previous_record) const {
  auto iterator = lists.find(list_name);
  if (iterator == lists.end()) iterator = lists.try_emplace(std::string(list_name)).first;
  PagedList& list = iterator->second;
  list.version = version_;
  is_member ? list.put_record(record, previous_record) : list.erase(make_sort_key(*record, false));
  if (list.empty()) lists.erase(iterator);
}

void ListIndex::update_vips(ListsByName& lists, std::string_view previous_vips,
                            std::string_view current_vips, const RecordPtr& record,
                            const core::Record* previous_record) const {
  if (previous_vips != current_vips) {
    for (const auto vip : text::split_nonempty(previous_vips, ','))
      update_named_list(lists, vip, record, false, nullptr);
  }
  for (const auto vip : text::split_nonempty(current_vips, ','))
    update_named_list(lists, vip, record, true, previous_record);
}

void ListIndex::update_delta(const RecordPtr& record, core::Instant now,
                             const core::Record* previous_record) {
  if (record->change_time < now) {
    last_backdated_time_ = now;
    digest_history_.discard_changes(now);
  }
  if (now - record->change_time > delta_retention_) {
    last_pruned_time_ = std::max(last_pruned_time_, record->change_time);
    untrack_delta_record(delta_.erase(PagedList::get_sort_key(*record)));
  } else {
    untrack_delta_record(delta_.put_record(record, previous_record));
    (record->is_deleted() ? deletions_ : changes_).emplace(record->change_time, record.get());
    if (record->is_deleted()) deletion_bytes_ += record->get_size_bytes();
  }
}

void ListIndex::untrack_delta_record(const RecordPtr& removed_record) {
  if (!removed_record) return;
  (removed_record->is_deleted() ? deletions_ : changes_)
      .erase({removed_record->change_time, removed_record.get()});
  if (removed_record->is_deleted()) deletion_bytes_ -= removed_record->get_size_bytes();
}

bool ListIndex::prune_delta(core::Instant now) {
  digest_history_.discard_changes(now - delta_retention_);
  for (int max_steps = 50; max_steps > 0; --max_steps) {
    const core::Record* record = find_prunable_record(now);
    if (record == nullptr) return true;
    last_pruned_time_ = std::max(last_pruned_time_, record->change_time);
    untrack_delta_record(delta_.erase(PagedList::get_sort_key(*record)));
    delta_.version = ++version_;
  }
  return false;
}

// Only deletions are pruned before `delta_retention_` elapses. A client that misses a deletion has
// more instances than the hash indicates, and fetches the full list. If it could also miss an
// addition, the two errors could cancel out.
const core::Record* ListIndex::find_prunable_record(core::Instant now) const {
  if (deletion_bytes_ > listed_bytes_ + core::kMaxExcessTombstoneBytes)
    return deletions_.begin()->second;
  for (const RecordsByTime* records : {&deletions_, &changes_}) {
    if (records->empty()) continue;
    const auto [change_time, record] = *records->begin();
    if (now - change_time > delta_retention_) return record;
  }
  return nullptr;
}

const PagedList& ListIndex::get_list(ListScope scope, std::string_view list_name) const {
  static const PagedList empty_list;
  if (scope == ListScope::all) return full_list_;
  if (scope == ListScope::delta) return delta_;
  const ListsByName& lists_by_name =
      scope == ListScope::app ? apps_ : (scope == ListScope::vip ? vips_ : secure_vips_);
  const auto iterator = lists_by_name.find(list_name);
  return iterator == lists_by_name.end() ? empty_list : iterator->second;
}

Snapshot ListIndex::take_snapshot(ListScope scope, std::string_view list_name) const {
  if (scope == ListScope::delta) return make_delta_snapshot(delta_);
  const PagedList& selected_list = get_list(scope, list_name);
  const bool is_vip_scope = scope == ListScope::vip || scope == ListScope::secure_vip;
  return {selected_list.share_pages(),
          {is_vip_scope ? -1 : 1, selected_list.get_status_counts().compute_hash(),
           selected_list.empty()}};
}

Snapshot ListIndex::make_delta_snapshot(const PagedList& changes) const {
  // Some clients read the version into 32 bits.
  const auto version = static_cast<std::int64_t>(changes.version & 0x7FFFFFFF);
  return {changes.share_pages(),
          {version, full_list_.get_status_counts().compute_hash(), changes.empty()}};
}

bool ListIndex::copy_changes(PagedList& list, CopyProgress& progress) const {
  if (list.version == full_list_.version) return true;
  const bool is_complete = copy_records_since(changes_, progress.change_time, list) &&
                           copy_records_since(deletions_, progress.deletion_time, list);
  if (is_complete) list.version = full_list_.version;
  return is_complete;
}

}  // namespace eurekapeer::cache
