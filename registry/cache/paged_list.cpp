#include "registry/cache/paged_list.h"

#include <algorithm>

namespace eurekapeer::cache {
namespace {

// A larger `kMaxPageSize` improves compression, but increases the time to re-encode a page.
constexpr std::size_t kMaxPageSize = 128;
constexpr std::size_t kMinPageSize = kMaxPageSize / 4;

}  // namespace

PagedList::SortKey PagedList::get_sort_key(const core::Record& record) {
  const auto [app, id] = record.instance.get_key();
  return {app, record.is_deleted(), id};
}

RecordPtr PagedList::put_record(const RecordPtr& record, const core::Record* previous_record) {
  counts_.increment_count(record->server_fields.status);
  if (pages_.empty()) {
    pages_.push_back(std::make_shared<ListPage>(std::vector{record}));
    return nullptr;
  }
  const auto [page_index, record_index, is_found] =
      find_position(get_sort_key(*record), previous_record);
  auto& records = get_writable_records(page_index);
  if (is_found) {
    counts_.decrement_count(records.begin()[record_index]->server_fields.status);
    return std::exchange(records.begin()[record_index], record);
  }
  records.insert(records.begin() + record_index, record);
  split_page(page_index);
  return nullptr;
}

RecordPtr PagedList::erase(const SortKey& sort_key) {
  const auto [page_index, record_index, is_found] = find_position(sort_key);
  if (!is_found) return nullptr;
  auto& records = get_writable_records(page_index);
  RecordPtr erased_record = std::move(records.begin()[record_index]);
  records.erase(records.begin() + record_index);
  counts_.decrement_count(erased_record->server_fields.status);
  if (records.size() < kMinPageSize && pages_.size() > 1) {
    merge_with_next_page(page_index == 0 ? 0 : page_index - 1);
  } else if (records.empty()) {
    pages_.clear();
  }
  return erased_record;
}

RecordPtr PagedList::find(const SortKey& sort_key) const {
  const auto [page_index, record_index, is_found] = find_position(sort_key);
  return is_found ? pages_[page_index]->records.begin()[record_index] : nullptr;
}

Pages PagedList::share_pages() const {
  for (const auto& page : pages_) page->is_shared = true;
  return {pages_.begin(), pages_.end()};
}

PagedList::RecordPosition PagedList::find_position(const SortKey& sort_key,
                                                   const core::Record* previous_record) const {
  if (pages_.empty()) return {};
  const auto page_iterator =
      std::partition_point(pages_.begin(), pages_.end() - 1, [&](const auto& candidate_page) {
        return get_sort_key(*candidate_page->records.back()) < sort_key;
      });
  const auto& records = (*page_iterator)->records;
  auto record_iterator = previous_record != nullptr
                             ? std::ranges::find(records, previous_record, &RecordPtr::get)
                             : records.end();
  if (record_iterator == records.end()) {
    record_iterator = std::ranges::partition_point(records, [&](const RecordPtr& candidate_record) {
      return get_sort_key(*candidate_record) < sort_key;
    });
  }
  return {static_cast<std::size_t>(page_iterator - pages_.begin()),
          record_iterator - records.begin(),
          record_iterator != records.end() && get_sort_key(**record_iterator) == sort_key};
}

std::vector<RecordPtr>& PagedList::get_writable_records(std::size_t page_index) {
  if (pages_[page_index]->is_shared)
    pages_[page_index] = std::make_shared<ListPage>(pages_[page_index]->records);
  return pages_[page_index]->records;
}

void PagedList::split_page(std::size_t page_index) {
  auto& records = pages_[page_index]->records;
  if (records.size() < kMaxPageSize) return;
  const auto midpoint = records.begin() + std::ssize(records) / 2;
  auto upper_page = std::make_shared<ListPage>(
      std::vector(std::make_move_iterator(midpoint), std::make_move_iterator(records.end())));
  records.erase(midpoint, records.end());
  pages_.insert(pages_.begin() + static_cast<std::ptrdiff_t>(page_index) + 1,
                std::move(upper_page));
}

// Merges the page at `page_index` with the next page, and splits the result if it has at least
// `kMaxPageSize` records.
void PagedList::merge_with_next_page(std::size_t page_index) {
  const auto next_page = pages_.begin() + static_cast<std::ptrdiff_t>(page_index) + 1;
  auto& records = get_writable_records(page_index);
  records.insert(records.end(), (*next_page)->records.begin(), (*next_page)->records.end());
  pages_.erase(next_page);
  split_page(page_index);
}

}  // namespace eurekapeer::cache
