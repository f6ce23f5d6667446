#include "registry/cache/catalog.h"

#include <cassert>

namespace eurekapeer::cache {
namespace {

using protocol::NetworkScope;

// A view that lags by more than `kMaxJournalBytes` rescans all its instances instead of reading the
// journal.
constexpr std::size_t kMaxJournalBytes = std::size_t{4} << 20;

bool is_reachable(const RecordPtr& record, NetworkScope network) {
  return record && is_network_reachable(network, get_instance_network(record->instance));
}

bool has_up_instance(const PagedList& list, NetworkScope network) {
  return list.get_status_counts().get_count(protocol::Status::up) > 0 &&
         list.has_matching_record([network](const RecordPtr& record) {
           return record->server_fields.status == protocol::Status::up &&
                  is_reachable(record, network);
         });
}

void update_vip_lists(Catalog::Link& link, const RecordPtr& previous_record,
                      const RecordPtr& record) {
  if (previous_record) {
    for (const VipKey& vip : get_vip_keys(previous_record->instance)) {
      PagedList& list = link.vips.at(vip);
      list.erase(PagedList::get_sort_key(*previous_record));
      if (list.empty()) link.vips.erase(vip);
    }
  }
  if (record->is_deleted()) return;
  for (const VipKey& vip : get_vip_keys(record->instance)) link.vips[vip].put_record(record);
}

}  // namespace

const PagedList& Catalog::Link::get_app_list(std::string_view app) const {
  static const PagedList empty_list;
  const auto iterator = apps.find(app);
  return iterator == apps.end() ? empty_list : iterator->second;
}

void Catalog::set_links(const std::vector<LinkRule>& rules, DeferredFreeList& free_list) {
  assert(rules.size() <= kMaxLinkCount);
  const auto previous_links = std::make_shared<std::vector<Link>>(std::exchange(links_, {}));
  for (const LinkRule& rule : rules) {
    const auto iterator = std::ranges::find(*previous_links, rule.name,
                                            [](const Link& link) { return link.rule.name; });
    links_.push_back(iterator != previous_links->end() ? std::move(*iterator) : Link());
    links_.back().rule = rule;
  }
  free_list.push_back(previous_links);
}

void Catalog::put_local_record(const RecordPtr& record, core::Instant now,
                               const core::Record* previous_record) {
  local_index_.put_record(record, now, previous_record);
  has_outside_only_history_ =
      has_outside_only_history_ || get_instance_network(record->instance) == NetworkScope::outside;
  record_change(record);
}

void Catalog::put_linked_record(std::string_view link_name, const RecordPtr& record) {
  const auto link = std::ranges::find_if(
      links_, [&](const Link& candidate) { return candidate.rule.name == link_name; });
  if (link == links_.end()) return;
  const auto [app, id] = record->instance.get_key();
  if (record->is_deleted() && !link->ids.contains(protocol::InstanceKey(id, app))) return;
  const auto list_iterator = link->apps.try_emplace(std::string(app)).first;
  update_vip_lists(*link, list_iterator->second.find({app, false, id}), record);
  if (record->is_deleted()) {
    list_iterator->second.erase({app, false, id});
    link->ids.erase(protocol::InstanceKey(id, app));
  } else {
    list_iterator->second.put_record(record);
    link->ids.emplace(id, app);
  }
  if (list_iterator->second.empty()) link->apps.erase(list_iterator);
  record_change(record);
}

const Catalog::Link* Catalog::find_fallback_link(std::string_view app, NetworkScope network,
                                                 LinkSet links) const {
  const Link* selected_link = nullptr;
  bool is_selected_up = false;
  for (const Link& link : links_) {
    const PagedList& list = link.get_app_list(app);
    if (!contains_link(links, link) || list.empty()) continue;
    const bool is_up = has_up_instance(list, network);
    if (link.rule.mode != LinkRule::Mode::fallback) {
      if (is_up) return nullptr;
    } else if (selected_link == nullptr || (is_up && !is_selected_up)) {
      selected_link = &link;
      is_selected_up = is_up;
    }
  }
  return selected_link != nullptr &&
                 !has_up_instance(local_index_.get_list(ListScope::app, app), network)
             ? selected_link
             : nullptr;
}

RecordPtr Catalog::find_visible_record(protocol::InstanceKeyView key, NetworkScope network,
                                       LinkSet links, const Link* fallback_link) const {
  const PagedList::SortKey sort_key{key.first, false, key.second};
  if (RecordPtr local_record = local_index_.get_list(ListScope::app, key.first).find(sort_key);
      is_reachable(local_record, network))
    return local_record;
  for (const Link& link : links_) {
    if (!contains_link(links, link) ||
        (link.rule.mode == LinkRule::Mode::fallback && &link != fallback_link))
      continue;
    if (RecordPtr linked_record = link.get_app_list(key.first).find(sort_key);
        is_reachable(linked_record, network))
      return linked_record;
  }
  return nullptr;
}

void Catalog::record_change(const RecordPtr& record) {
  if (!is_journal_enabled_) return;
  journal_bytes_ += journal_.emplace_back(record)->get_size_bytes();
  while (journal_bytes_ > kMaxJournalBytes) drop_oldest_change();
}

void Catalog::trim_journal(std::uint64_t sequence_number) {
  for (int max_steps = 1000; max_steps > 0 && journal_start_ < sequence_number; --max_steps)
    drop_oldest_change();
}

void Catalog::drop_oldest_change() {
  assert(!journal_.empty());
  journal_bytes_ -= journal_.front()->get_size_bytes();
  journal_.pop_front();
  ++journal_start_;
}

}  // namespace eurekapeer::cache
