#pragma once

#include <functional>
#include <map>
#include <optional>

#include "registry/cache/options.h"
#include "registry/cache/view.h"

namespace eurekapeer::cache {

// Owns the catalog, and a view for each class of callers with a request in the last
// `delta_retention`. Callers with equal visibility share a view; callers that read exactly the
// local instances need no view. Not thread-safe.
class ViewCache {
 public:
  ViewCache(CacheOptions options, core::Duration delta_retention, std::uint64_t seed);

  [[nodiscard]] Catalog& get_catalog() { return catalog_; }
  [[nodiscard]] const Catalog& get_catalog() const { return catalog_; }
  [[nodiscard]] const ListIndex& get_local_index() const { return catalog_.get_local_index(); }

  void set_links(const std::vector<LinkRule>& rules, DeferredFreeList& free_list);

  // Returns the links selected by the optional `regions` parameter. Unknown regions are ignored.
  [[nodiscard]] LinkSet resolve_links(std::optional<std::string_view> regions) const;

  // Calls `View::refresh_index()` at most once. Returns the index, or null if work remains and the
  // call must be repeated.
  const ListIndex* refresh_view(const protocol::ViewFilter& view_filter, LinkSet links,
                                core::Instant now, DeferredFreeList& free_list);

  // The fingerprint is equal on all peers whose settings give `view_filter` and `links` the same
  // view.
  [[nodiscard]] std::uint64_t compute_fingerprint(const protocol::ViewFilter& view_filter,
                                                  LinkSet links) const;

  // Returns the linked instance for `key` that is visible to `view_filter`, or null. An empty app
  // matches any app.
  [[nodiscard]] RecordPtr find_linked_record(protocol::InstanceKeyView key,
                                             const protocol::ViewFilter& view_filter,
                                             LinkSet links) const;

  // Prunes the deltas and evicts the views that were not read for `delta_retention_`. Returns false
  // if more work remains.
  bool prune_views(core::Instant now, DeferredFreeList& free_list);

 private:
  struct ViewKey {
    std::uint64_t read_patterns_id;
    protocol::NetworkScope network;
    LinkSet links;

    auto operator<=>(const ViewKey&) const = default;
  };

  void evict_views_if(const std::function<bool(const ViewKey&, const View&)>& should_evict,
                      DeferredFreeList& free_list);
  void enforce_region_view_limit(DeferredFreeList& free_list);

  CacheOptions options_;
  core::Duration delta_retention_;
  std::uint64_t next_version_;
  Catalog catalog_;
  std::uint64_t rules_digest_ = 0;
  std::map<ViewKey, std::shared_ptr<View>> views_;
};

}  // namespace eurekapeer::cache
