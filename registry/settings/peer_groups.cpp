#include "registry/settings/peer_groups.h"

#include <fmt/format.h>

#include <algorithm>

#include "registry/base/text.h"
#include "registry/settings/property.h"

namespace eurekapeer::settings {
namespace {

constexpr std::string_view kDefaultZone = "defaultzone";

// Returns the availability zones of this server's region, or else the default zone.
StringList get_region_zones(const Settings& settings) {
  const auto zones = settings.peers.zones.find(normalize_name(settings.peers.region));
  const bool has_zones = zones != settings.peers.zones.end() && !zones->second.empty();
  return has_zones ? zones->second : StringList{std::string(kDefaultZone)};
}

const PeerGroup* find_zone_group(const Settings& settings, std::string_view zone) {
  const auto group = std::ranges::find_if(settings.peers.groups, [&](const PeerGroup& candidate) {
    return candidate.kind == PeerGroup::Kind::zone && candidate.name == zone;
  });
  return group != settings.peers.groups.end() ? &*group : nullptr;
}

Urls select_service_urls(const Settings& settings) {
  Urls urls;
  for (const std::string& zone : get_region_zones(settings)) {
    const PeerGroup* group = find_zone_group(settings, normalize_name(zone));
    if (group == nullptr) group = find_zone_group(settings, kDefaultZone);
    if (group != nullptr) urls.append_range(group->urls);
  }
  if (const auto& self_url = settings.peers.self_url)
    std::erase_if(urls,
                  [&](const net::Url& url) { return url.to_string() == self_url->to_string(); });
  return urls;
}

}  // namespace

PeerGroup& upsert_peer_group(std::vector<PeerGroup>& groups, PeerGroup::Kind kind,
                             const std::string& group_name) {
  const std::pair key(kind,
                      kind == PeerGroup::Kind::zone ? normalize_name(group_name) : group_name);
  const auto get_key = [](const PeerGroup& group) { return std::pair(group.kind, group.name); };
  const auto iterator = std::ranges::lower_bound(groups, key, {}, get_key);
  if (iterator != groups.end() && get_key(*iterator) == key) return *iterator;
  return *groups.insert(iterator, {.kind = kind, .name = key.second});
}

std::vector<PeerGroup> select_peer_groups(const Settings& settings) {
  std::vector<PeerGroup> groups{
      {.kind = PeerGroup::Kind::zone, .urls = select_service_urls(settings)}};
  for (const PeerGroup& group : settings.peers.groups) {
    if (group.kind != PeerGroup::Kind::zone) groups.push_back(group);
  }
  std::erase_if(groups,
                [](const PeerGroup& group) { return group.name.empty() && group.urls.empty(); });
  return groups;
}

void warn_about_unused_zones(const Settings& settings, StringList& warnings) {
  const StringList zones = get_region_zones(settings);
  for (const PeerGroup& group : settings.peers.groups) {
    if (group.kind != PeerGroup::Kind::zone || group.urls.empty() || group.name == kDefaultZone ||
        std::ranges::contains(zones, group.name, normalize_name))
      continue;
    warnings.push_back(
        fmt::format("the service URLs of zone {} are not used; add the zone to "
                    "eureka.client.availability-zones.{}, or rename it to defaultZone",
                    text::quote_text(group.name), settings.peers.region));
  }
}

}  // namespace eurekapeer::settings
