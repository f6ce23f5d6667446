#include "registry/protocol/view_filter.h"

#include <fmt/format.h>

#include <algorithm>

#include "registry/base/text.h"

namespace eurekapeer::protocol {

NetworkScope get_instance_network(const PackedInstance& instance) {
  return from_name<NetworkScope>(kNetworkNames, instance.get_metadata(kNetworkKey))
      .value_or(NetworkScope::inside);
}

void set_instance_network(Instance& instance, NetworkScope network) {
  if (network != NetworkScope::inside)
    instance.metadata.emplace(kNetworkKey, kNetworkNames.at(std::to_underlying(network)));
}

void apply_origin_network(Instance& instance, NetworkScope origin) {
  if (origin == NetworkScope::outside) set_instance_network(instance, NetworkScope::any);
}

ViewFilter::ViewFilter(std::vector<std::string> app_patterns, NetworkScope network)
    : network_(network) {
  if (std::ranges::contains(app_patterns, "*")) return;
  for (std::string& pattern : app_patterns) pattern = normalize_app_name(pattern);
  std::ranges::sort(app_patterns);
  app_patterns_ = std::move(app_patterns);
  patterns_hash_ = text::StringHash()(fmt::to_string(fmt::join(app_patterns_, ","))) | 1;
}

bool ViewFilter::can_read_app(std::string_view app) const {
  return can_read_all_apps() || matches_any_app_pattern(app_patterns_, app);
}

bool ViewFilter::can_read_instance(const PackedInstance& instance) const {
  return can_read_app(instance.get_key().first) &&
         is_network_reachable(network_, get_instance_network(instance));
}

}  // namespace eurekapeer::protocol
