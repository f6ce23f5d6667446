#include "registry/cache/view.h"

namespace eurekapeer::cache {
namespace {

constexpr int kChangeBatchSize = 100;
constexpr std::size_t kMaxCachedAppCount = 20'000;

RecordPtr make_deletion(const core::Record& listed_record, core::Instant now) {
  protocol::ServerFields server_fields = listed_record.server_fields;
  server_fields.action = protocol::Action::deleted;
  return core::make_record({listed_record.instance.to_tombstone(), server_fields}, now);
}

bool is_linked(const core::Record& record) {
  return !record.instance.get_metadata(protocol::kLinkKey).empty();
}

std::set<VipKey> get_local_up_vips(const RecordPtr& record) {
  return record && record->server_fields.status == protocol::Status::up && !is_linked(*record)
             ? get_vip_keys(record->instance)
             : std::set<VipKey>();
}

bool is_fallback(const Catalog::Link& link) {
  return link.rule.mode == LinkRule::Mode::fallback;
}

}  // namespace

View::View(const Catalog& catalog, protocol::ViewFilter view_filter, LinkSet links,
           ListIndex empty_index, core::Instant now)
    : catalog_(catalog),
      view_filter_(std::move(view_filter)),
      links_(links),
      index_(std::move(empty_index)),
      last_sync_time_(now),
      has_fallback_links_(std::ranges::any_of(catalog.get_links(), is_fallback)) {
  enqueue_full_rescan();
}

void View::enqueue_full_rescan() {
  journal_position_ = catalog_.get_journal_end();
  pending_pages_ = index_.get_list(ListScope::all).share_pages();
  for (const Catalog::Link& link : catalog_.get_links()) {
    for (const auto& [app, list] : link.apps) enqueue_rescan(list);
  }
  // The last pages are processed first, and local instances determine which linked instances are
  // listed.
  enqueue_rescan(catalog_.get_local_index().get_list(ListScope::all));
}

void View::enqueue_rescan(const PagedList& list) {
  pending_pages_.append_range(list.share_pages());
}

const ListIndex* View::refresh_index(core::Instant now) {
  last_read_time_ = now;
  if (journal_position_ < catalog_.get_journal_start()) enqueue_full_rescan();
  int max_steps = kChangeBatchSize;
  for (; max_steps > 0 && journal_position_ < catalog_.get_journal_end(); --max_steps) {
    const RecordPtr& change = catalog_.get_change(journal_position_++);
    if (change->is_deleted()) propagate_deletion(change, now);
    reconcile_key(change->instance.get_key(), now);
  }
  for (int i = 0; i < kChangeBatchSize && pending_pages_.empty() && !pending_vips_.empty(); ++i)
    enqueue_vip_rescan(pending_vips_.extract(pending_vips_.begin()).value());
  // At least one page is processed even if `max_steps` is exhausted, so that continuous writes
  // cannot starve a rescan.
  for (max_steps = std::max(max_steps, 1); max_steps > 0 && !pending_pages_.empty();) {
    const auto page = std::move(pending_pages_.back());
    pending_pages_.pop_back();
    for (const RecordPtr& record : page->records) reconcile_key(record->instance.get_key(), now);
    max_steps -= static_cast<int>(page->records.size());
  }
  if (journal_position_ < catalog_.get_journal_end() || !pending_pages_.empty() ||
      !pending_vips_.empty())
    return nullptr;
  is_built_ = true;
  last_sync_time_ = now;
  return &index_;
}

// An instance added and removed between two reads may have been listed by another peer.
void View::propagate_deletion(const RecordPtr& deletion, core::Instant now) {
  const protocol::InstanceKeyView key = deletion->instance.get_key();
  if (!can_read_app(key.first) ||
      !is_network_reachable(view_filter_.get_network(), get_instance_network(deletion->instance)) ||
      find_record(key))
    return;
  index_.put_record(core::make_record(*deletion, now), now);
}

RecordPtr View::find_record(protocol::InstanceKeyView key) const {
  return index_.get_list(ListScope::app, key.first).find({key.first, false, key.second});
}

void View::reconcile_key(protocol::InstanceKeyView key, core::Instant now) {
  if (!can_read_app(key.first)) return;
  RecordPtr desired_record = find_desired_record(key, update_fallback_link(key.first));
  const RecordPtr listed_record = find_record(key);
  update_local_vips(listed_record, desired_record);
  if (!desired_record) {
    if (listed_record) index_.put_record(make_deletion(*listed_record, now), now);
    return;
  }
  const bool is_equal =
      listed_record && (listed_record == desired_record ||
                        (listed_record->change_time >= desired_record->change_time &&
                         listed_record->instance == desired_record->instance &&
                         listed_record->server_fields == desired_record->server_fields));
  if (is_equal) return;
  // An old record that has just become visible must be added to the delta. During the initial
  // build, the time at which a linked record became visible is unknown.
  if (desired_record->change_time < last_sync_time_ && (is_built_ || is_linked(*desired_record))) {
    desired_record = core::make_record(*desired_record, now, desired_record->principal);
  }
  index_.put_record(desired_record, std::max(desired_record->change_time, last_sync_time_));
}

// Callers look up by VIP, so a fallback instance loses each VIP that has a local UP instance. It is
// not listed if that removes all its VIPs.
RecordPtr View::find_desired_record(protocol::InstanceKeyView key,
                                    const Catalog::Link* fallback_link) const {
  RecordPtr record =
      catalog_.find_visible_record(key, view_filter_.get_network(), links_, fallback_link);
  if (!record || fallback_link == nullptr ||
      record != fallback_link->get_app_list(key.first).find({key.first, false, key.second}))
    return record;
  const auto is_local_vip = [this](const VipKey& vip) { return local_up_counts_.contains(vip); };
  const std::set<VipKey> vips = get_vip_keys(record->instance);
  if (std::ranges::none_of(vips, is_local_vip)) return record;
  if (std::ranges::all_of(vips, is_local_vip))
    return catalog_.find_visible_record(key, view_filter_.get_network(), links_, nullptr);
  return core::make_record({remove_vips(record->instance, is_local_vip), record->server_fields},
                           record->change_time);
}

// Updates `local_up_counts_` when `record` replaces `previous_record` in `index_`. Either may be
// null.
void View::update_local_vips(const RecordPtr& previous_record, const RecordPtr& record) {
  if (!has_fallback_links_ || previous_record == record) return;
  const auto mark_pending = [this](const VipKey& vip) {
    if (std::ranges::any_of(catalog_.get_links(),
                            [&](const Catalog::Link& link) { return link.vips.contains(vip); }))
      pending_vips_.insert(vip);
  };
  for (const VipKey& vip : get_local_up_vips(record)) {
    if (++local_up_counts_[vip] == 1) mark_pending(vip);
  }
  for (const VipKey& vip : get_local_up_vips(previous_record)) {
    if (--local_up_counts_.at(vip) > 0) continue;
    local_up_counts_.erase(vip);
    mark_pending(vip);
  }
}

void View::enqueue_vip_rescan(const VipKey& vip) {
  for (const Catalog::Link& link : catalog_.get_links()) {
    if (const auto iterator = link.vips.find(vip); is_fallback(link) && iterator != link.vips.end())
      enqueue_rescan(iterator->second);
  }
}

bool View::can_read_app(std::string_view app) {
  if (view_filter_.can_read_all_apps()) return true;
  if (const auto iterator = readability_by_app_.find(app); iterator != readability_by_app_.end())
    return iterator->second;
  if (readability_by_app_.size() == kMaxCachedAppCount) readability_by_app_.clear();
  return readability_by_app_.emplace(std::string(app), view_filter_.can_read_app(app))
      .first->second;
}

// Returns the fallback link of `app`. When it changes, the app's listed records and those of the
// new link are queued for a rescan.
const Catalog::Link* View::update_fallback_link(std::string_view app) {
  if (links_ == 0) return nullptr;
  const auto iterator = fallback_links_.find(app);
  const Catalog::Link* previous_link =
      iterator != fallback_links_.end() ? iterator->second : nullptr;
  // Selecting the link may scan all instances of `app`, so the result is reused for consecutive
  // keys.
  if (last_fallback_lookup_.first == app &&
      last_fallback_lookup_.second == catalog_.get_journal_end())
    return previous_link;
  last_fallback_lookup_ = {std::string(app), catalog_.get_journal_end()};
  const Catalog::Link* link = catalog_.find_fallback_link(app, view_filter_.get_network(), links_);
  if (link == previous_link) return link;
  enqueue_rescan(index_.get_list(ListScope::app, app));
  if (link == nullptr) {
    fallback_links_.erase(iterator);
  } else {
    fallback_links_[std::string(app)] = link;
    enqueue_rescan(link->get_app_list(app));
  }
  return link;
}

}  // namespace eurekapeer::cache
