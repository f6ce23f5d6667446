#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <tuple>
#include <vector>

#include "registry/cache/list_page.h"

namespace eurekapeer::cache {

using Pages = std::vector<std::shared_ptr<const ListPage>>;

// A sorted list of records, stored in copy-on-write pages. A change re-encodes only one page, and
// readers keep the pages that they already have. Not thread-safe.
class PagedList {
 public:
  // The key is (app, is_deleted, id). Java clients can mistake a deletion that is first in its app
  // for a live instance, so deletions sort last.
  using SortKey = std::tuple<std::string_view, bool, std::string_view>;

  static SortKey get_sort_key(const core::Record& record);

  // `put_record` and `erase` return the record that had the same sort key, or null. If given,
  // `previous_record` is searched for by address, which avoids dereferencing adjacent records.
  RecordPtr put_record(const RecordPtr& record, const core::Record* previous_record = nullptr);
  RecordPtr erase(const SortKey& sort_key);

  [[nodiscard]] RecordPtr find(const SortKey& sort_key) const;

  [[nodiscard]] bool has_matching_record(const auto& predicate) const {
    return std::ranges::any_of(
        pages_, [&](const auto& page) { return std::ranges::any_of(page->records, predicate); });
  }

  // Returns the current pages. Later changes to the list do not affect them.
  [[nodiscard]] Pages share_pages() const;

  [[nodiscard]] const protocol::StatusCounts& get_status_counts() const { return counts_; }
  [[nodiscard]] bool empty() const { return pages_.empty(); }

  std::uint64_t version = 0;  // The list's owner sets `version`.

 private:
  struct RecordPosition {
    std::size_t page_index;
    std::ptrdiff_t record_index;
    bool is_found;
  };

  [[nodiscard]] RecordPosition find_position(const SortKey& sort_key,
                                             const core::Record* previous_record = nullptr) const;
  std::vector<RecordPtr>& get_writable_records(std::size_t page_index);
  void split_page(std::size_t page_index);
  void merge_with_next_page(std::size_t page_index);

  std::vector<std::shared_ptr<ListPage>> pages_;
  protocol::StatusCounts counts_;
};

}  // namespace eurekapeer::cache
