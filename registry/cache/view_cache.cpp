#include "registry/cache/view_cache.h"

#include <xxhash.h>

#include <ranges>

#include "registry/base/text.h"

namespace eurekapeer::cache {
namespace {

using protocol::NetworkScope;

// The settings bound the number of logins, but clients can request any subset of the regions, so
// `kMaxRegionViewCount` limits the views for those subsets.
constexpr std::ptrdiff_t kMaxRegionViewCount = 16;

// `kVersionStride` keeps the versions of an evicted and recreated view above its earlier versions.
constexpr std::uint64_t kVersionStride = 1'000'000'000'039;

}  // namespace

ViewCache::ViewCache(CacheOptions options, core::Duration delta_retention, std::uint64_t seed)
    : options_(options),
      delta_retention_(delta_retention),
      next_version_(seed % kVersionStride + 1),
      catalog_(delta_retention, next_version_) {}

void ViewCache::set_links(const std::vector<LinkRule>& rules, DeferredFreeList& free_list) {
  if (std::ranges::equal(rules, catalog_.get_links(), {}, {}, &Catalog::Link::rule)) return;
  evict_views_if([](const ViewKey& /*key*/, const View& /*view*/) { return true; }, free_list);
  catalog_.set_links(rules, free_list);
  rules_digest_ = 0;
  for (const auto& [link_name, mode] : rules) {
    rules_digest_ = XXH3_64bits_withSeed(link_name.data(), link_name.size(),
                                         rules_digest_ + std::to_underlying(mode));
  }
}

LinkSet ViewCache::resolve_links(std::optional<std::string_view> regions) const {
  const auto is_requested = [&](const std::string& region) {
    return std::ranges::any_of(text::split_nonempty(*regions, ','), [&](auto link_name) {
      return text::is_equal_ignoring_case(link_name, region);
    });
  };
  LinkSet links = 0;
  for (LinkSet link_bit = 1; const Catalog::Link& link : catalog_.get_links()) {
    const auto& [link_name, mode] = link.rule;
    if (mode != LinkRule::Mode::region ||
        (regions ? is_requested(link_name) : options_.should_merge_regions))
      links |= link_bit;
    link_bit <<= 1;
  }
  return links;
}

const ListIndex* ViewCache::refresh_view(const protocol::ViewFilter& view_filter, LinkSet links,
                                         core::Instant now, DeferredFreeList& free_list) {
  const bool can_see_all_local_instances =
      !view_filter.is_restricted() &&
      (view_filter.get_network() == NetworkScope::any || !catalog_.has_outside_only_history());
  if (can_see_all_local_instances && links == 0) return &get_local_index();
  const ViewKey key{view_filter.get_patterns_hash(), view_filter.get_network(), links};
  if (const auto iterator = views_.find(key); iterator != views_.end())
    return iterator->second->refresh_index(now);
  enforce_region_view_limit(free_list);
  catalog_.set_journal_enabled(true);
  ListIndex empty_index(delta_retention_, next_version_ += kVersionStride);
  return (views_[key] =
              std::make_shared<View>(catalog_, view_filter, links, std::move(empty_index), now))
      ->refresh_index(now);
}

void ViewCache::enforce_region_view_limit(DeferredFreeList& free_list) {
  const auto has_custom_regions = [default_links = resolve_links(std::nullopt),
                                   non_region_links = resolve_links("")](const ViewKey& key) {
    const LinkSet links = key.links;
    return links != default_links && links != non_region_links && links != 0;
  };
  if (std::ranges::count_if(views_ | std::views::keys, has_custom_regions) < kMaxRegionViewCount)
    return;
  evict_views_if([&](const ViewKey& key, const View& /*view*/) { return has_custom_regions(key); },
                 free_list);
}

void ViewCache::evict_views_if(const std::function<bool(const ViewKey&, const View&)>& should_evict,
                               DeferredFreeList& free_list) {
  std::erase_if(views_, [&](const auto& view_entry) {
    if (!should_evict(view_entry.first, *view_entry.second)) return false;
    free_list.push_back(view_entry.second);
    return true;
  });
  catalog_.set_journal_enabled(!views_.empty());
}

std::uint64_t ViewCache::compute_fingerprint(const protocol::ViewFilter& view_filter,
                                             LinkSet links) const {
  const std::array<std::uint64_t, 4> fingerprint_inputs{
      view_filter.get_patterns_hash(), std::to_underlying(view_filter.get_network()), links,
      links != 0 ? rules_digest_ : 0};
  return XXH3_64bits(fingerprint_inputs.data(), sizeof fingerprint_inputs);
}

RecordPtr ViewCache::find_linked_record(protocol::InstanceKeyView key,
                                        const protocol::ViewFilter& view_filter,
                                        LinkSet links) const {
  const auto [app, id] = key;
  for (const Catalog::Link& link : catalog_.get_links()) {
    for (auto iterator = link.ids.lower_bound(protocol::InstanceKey(id, app));
         iterator != link.ids.end() && iterator->first == id; ++iterator) {
      const std::string& linked_app = iterator->second;
      if ((!app.empty() && linked_app != app) || !view_filter.can_read_app(linked_app)) continue;
      const Catalog::Link* fallback_link =
          catalog_.find_fallback_link(linked_app, view_filter.get_network(), links);
      RecordPtr visible_record = catalog_.find_visible_record(
          {linked_app, id}, view_filter.get_network(), links, fallback_link);
      if (visible_record && !visible_record->instance.get_metadata(protocol::kLinkKey).empty())
        return visible_record;
    }
  }
  return nullptr;
}

bool ViewCache::prune_views(core::Instant now, DeferredFreeList& free_list) {
  evict_views_if(
      [&](const ViewKey& /*key*/, const View& view) {
        return now - view.get_last_read_time() > delta_retention_;
      },
      free_list);
  bool is_complete = catalog_.get_local_index().prune_delta(now);
  std::uint64_t min_journal_position = catalog_.get_journal_end();
  for (const auto& [key, view] : views_) {
    is_complete &= view->prune_delta(now);
    min_journal_position = std::min(min_journal_position, view->get_journal_position());
  }
  catalog_.trim_journal(min_journal_position);
  return is_complete;
}

}  // namespace eurekapeer::cache
