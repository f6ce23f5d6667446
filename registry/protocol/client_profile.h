#pragma once

#include <chrono>
#include <map>
#include <string>

namespace eurekapeer::protocol {

// Spring properties by name.
using ClientProperties = std::map<std::string, std::string>;

inline constexpr std::chrono::seconds kProfileFetchInterval{1};

// Returns the properties with which an unmodified Spring caller, of any release since Edgware,
// applies a change within about `fetch_interval`. Each release ignores the properties that it does
// not support.
ClientProperties build_client_profile(std::chrono::seconds fetch_interval);

// Adds or replaces `properties` from `overrides`. An empty value removes the property.
void apply_overrides(ClientProperties& properties, const ClientProperties& overrides);

}  // namespace eurekapeer::protocol
