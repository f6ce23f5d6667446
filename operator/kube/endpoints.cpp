#include "operator/kube/endpoints.h"

#include <ranges>
#include <utility>

namespace eurekapeer::kube {
namespace {

// `ready` is only a fallback for `serving`, since publishNotReadyAddresses forces it to be true.
EndpointHealth parse_health(const Json& conditions) {
  if (get_bool(conditions, {"terminating"})) return EndpointHealth::terminating;
  return get_bool(conditions, {"serving"}, get_bool(conditions, {"ready"}, true))
             ? EndpointHealth::ready
             : EndpointHealth::unready;
}

}  // namespace

EndpointSlice EndpointSlice::from_object(const Json& object) {
  EndpointSlice slice{.index_key = get_string(object, {"metadata", "labels", kServiceNameLabel}),
                      .address_type = get_string(object, {"addressType"})};
  for (const Json& port : get_field(object, {"ports"})) {
    if (const auto target_port = static_cast<std::uint16_t>(get_integer(port, {"port"}))) {
      slice.ports[get_string(port, {"name"})] = target_port;
    }
  }
  for (const Json& endpoint : get_field(object, {"endpoints"})) {
    const Json& addresses = get_field(endpoint, {"addresses"});
    if (addresses.empty()) continue;
    const auto address = addresses.front().get<std::string>();
    const std::string pod_name = get_string(endpoint, {"targetRef", "name"});
    slice.endpoints.push_back({.name = pod_name.empty() ? address : pod_name,
                               .address = address,
                               .zone = get_string(endpoint, {"zone"}),
                               .health = parse_health(get_field(endpoint, {"conditions"}))});
  }
  return slice;
}

std::vector<Endpoint> merge_endpoints(const std::vector<EndpointSlice>& slices,
                                      const std::string& port_name,
                                      const std::string& primary_ip_family) {
  // An endpoint that is moving between slices appears in both; the entry with the lower Rank is
  // used.
  using Rank = std::pair<bool, EndpointHealth>;
  std::map<std::string, std::pair<Rank, Endpoint>> best_by_name;
  for (const EndpointSlice& slice : slices) {
    const auto port = slice.ports.find(port_name);
    if (slice.address_type == "FQDN" || port == slice.ports.end()) continue;
    for (Endpoint endpoint : slice.endpoints) {
      endpoint.port = port->second;
      const Rank rank{slice.address_type != primary_ip_family, endpoint.health};
      const auto iterator = best_by_name.find(endpoint.name);
      if (iterator == best_by_name.end() || rank < iterator->second.first)
        best_by_name[endpoint.name] = {rank, endpoint};
    }
  }
  return {std::from_range, best_by_name | std::views::values | std::views::values};
}

}  // namespace eurekapeer::kube
