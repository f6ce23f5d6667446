#include "registry/protocol/client_profile.h"

namespace eurekapeer::protocol {

ClientProperties build_client_profile(std::chrono::seconds fetch_interval) {
  ClientProperties properties{
      {"eureka.client.registry-fetch-interval-seconds", std::to_string(fetch_interval.count())},
      // Disabling the load balancer cache would prevent a service that injects the cache manager
      // from starting.
      {"spring.cloud.loadbalancer.cache.ttl", "25ms"},
      {"ribbon.ServerListRefreshInterval", "500"},
      {"eureka.client.eureka-server-connect-timeout-seconds", "2"},
      {"eureka.client.eureka-server-read-timeout-seconds", "5"}};
  // Later Spring Cloud releases default to a three-minute or infinite timeout, and each `transport`
  // has separate timeout properties.
  for (const std::string transport : {"rest-template-timeout", "restclient.timeout", "timeout"}) {
    properties["eureka.client." + transport + ".connect-timeout"] = "2000";
    properties["eureka.client." + transport + ".socket-timeout"] = "5000";
  }
  return properties;
}

void apply_overrides(ClientProperties& properties, const ClientProperties& overrides) {
  for (const auto& [name, value] : overrides) {
    properties[name] = value;
    if (value.empty()) properties.erase(name);
  }
}

}  // namespace eurekapeer::protocol
