#include "registry/node/link_table.h"

#include <cassert>

namespace eurekapeer::node {

void LinkTable::record_fetch(protocol::CallerInfo caller, core::Instant now) {
  assert(caller.link);
  protocol::LinkInfo& link = *caller.link;
  link.retention = link.id.empty()
                       ? kDefaultRetention
                       : std::min<protocol::LinkInfo::Duration>(link.retention, kMaxRetention);
  std::tuple key(caller.login, caller.address, link.process_id);
  const std::scoped_lock lock(mutex_);
  if (entries_.size() >= kMaxLinkCount && !entries_.contains(key)) {
    // All links beyond `kMaxLinkCount` share one entry, which does not report its callers.
    key = {};
    caller = {.address = "(link table is full)",
              .link = protocol::LinkInfo{.retention = kDefaultRetention}};
  }
  entries_.insert_or_assign(std::move(key), Entry{std::move(caller), now});
}

// An entry is kept beyond its `link.retention`, since it supersedes the older entries at other
// peers.
void LinkTable::purge_idle_links(core::Instant now) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_, [&](const auto& map_entry) {
    return now - map_entry.second.last_fetch_time > kMaxRetention + protocol::kStockCacheDuration;
  });
}

std::vector<protocol::CallerInfo> LinkTable::list_links(core::Instant now) const {
  std::vector<protocol::CallerInfo> links;
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, entry] : entries_) {
    protocol::CallerInfo& caller = links.emplace_back(entry.caller);
    caller.last_request_age = std::chrono::ceil<protocol::CallerInfo::Duration>(
        std::max(now - entry.last_fetch_time, core::Duration()));
    if (caller.list_age) *caller.list_age += caller.last_request_age;
  }
  return links;
}

}  // namespace eurekapeer::node
