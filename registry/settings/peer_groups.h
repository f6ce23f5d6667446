#pragma once

#include "registry/settings/settings.h"

namespace eurekapeer::settings {

// Returns the group with `kind` and `group_name`, which is inserted if it is missing. Keeps
// `groups` sorted by kind and name.
PeerGroup& upsert_peer_group(std::vector<PeerGroup>& groups, PeerGroup::Kind kind,
                             const std::string& group_name);

// Returns the groups to replicate to. The service URLs of this region's zones, selected as in
// Spring and excluding `eureka.server.my-url`, become one unnamed group. An unnamed group without
// URLs is omitted.
std::vector<PeerGroup> select_peer_groups(const Settings& settings);

// Appends a warning for each zone in `settings.peers.groups` whose service URLs are not selected.
void warn_about_unused_zones(const Settings& settings, StringList& warnings);

}  // namespace eurekapeer::settings
