#pragma once

#include <absl/container/flat_hash_map.h>

#include "registry/cache/catalog.h"

namespace eurekapeer::cache {

// The lists visible to one class of callers. A view is updated on read, so the only cost to a write
// is a journal entry. Not thread-safe.
//
// The delta may lack a deletion that predates the view, which causes a hash mismatch. It never
// lacks an addition, because a missing addition could mask a missing deletion in the hash.
class View {
 public:
  View(const Catalog& catalog, protocol::ViewFilter view_filter, LinkSet links,
       ListIndex empty_index, core::Instant now);

  // Reconciles about `kChangeBatchSize` records. Returns the index, or null if work remains and the
  // call must be repeated.
  const ListIndex* refresh_index(core::Instant now);

  bool prune_delta(core::Instant now) { return index_.prune_delta(now); }

  [[nodiscard]] core::Instant get_last_read_time() const { return last_read_time_; }
  [[nodiscard]] std::uint64_t get_journal_position() const { return journal_position_; }

 private:
  void enqueue_full_rescan();
  void enqueue_rescan(const PagedList& list);
  void propagate_deletion(const RecordPtr& deletion, core::Instant now);
  [[nodiscard]] RecordPtr find_record(protocol::InstanceKeyView key) const;
  void reconcile_key(protocol::InstanceKeyView key, core::Instant now);
  [[nodiscard]] RecordPtr find_desired_record(protocol::InstanceKeyView key,
                                              const Catalog::Link* fallback_link) const;
  void update_local_vips(const RecordPtr& previous_record, const RecordPtr& record);
  void enqueue_vip_rescan(const VipKey& vip);
  bool can_read_app(std::string_view app);
  const Catalog::Link* update_fallback_link(std::string_view app);

  const Catalog& catalog_;
  protocol::ViewFilter view_filter_;
  LinkSet links_;
  ListIndex index_;
  std::uint64_t journal_position_ = 0;
  Pages pending_pages_;  // Pages whose keys must be reconciled.
  // The time of the last complete refresh, or the creation time if there was none.
  core::Instant last_sync_time_;
  core::Instant last_read_time_;
  bool is_built_ = false;
  // The cached results of `view_filter_.can_read_app()`.
  absl::flat_hash_map<std::string, bool, text::StringHash, std::equal_to<>> readability_by_app_;
  std::map<std::string, const Catalog::Link*, std::less<>> fallback_links_;  // Keyed by app.
  bool has_fallback_links_;
  // The number of local UP instances in `index_` under each VIP, if `has_fallback_links_`.
  std::map<VipKey, std::size_t> local_up_counts_;
  std::set<VipKey> pending_vips_;  // Linked VIPs added to or erased from `local_up_counts_`.
  std::pair<std::string, std::uint64_t>
      last_fallback_lookup_;  // The app and the journal end at the last lookup.
};

}  // namespace eurekapeer::cache
