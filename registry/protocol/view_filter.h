#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "registry/protocol/packed.h"

namespace eurekapeer::protocol {

// The network from which an instance is reachable, or in which a caller is located. `inside` is the
// pod network.
enum class NetworkScope : std::uint8_t { inside, outside, any };

inline constexpr std::array<std::string_view, 3> kNetworkNames{"inside", "outside", "any"};

// The metadata key for an instance's network. The default is `inside`.
inline constexpr std::string_view kNetworkKey = "eurekapeer.network";
// The metadata key that names the link from which an instance was imported.
inline constexpr std::string_view kLinkKey = "eurekapeer.io/link";

// A request header with which an `inside` login requests the local instances of every network.
inline constexpr std::pair<const char*, const char*> kAnyNetworkHeader{"X-Eurekapeer-Network",
                                                                       "any"};

NetworkScope get_instance_network(const PackedInstance& instance);

void set_instance_network(Instance& instance, NetworkScope network);

// If `origin` is `outside`, marks `instance` as reachable from any network, unless its metadata
// already contains `kNetworkKey`.
void apply_origin_network(Instance& instance, NetworkScope origin);

inline bool is_network_reachable(NetworkScope caller_network, NetworkScope instance_network) {
  return caller_network == instance_network || caller_network == NetworkScope::any ||
         instance_network == NetworkScope::any;
}

// Determines which instances a login may read.
class ViewFilter {
 public:
  ViewFilter() = default;
  // `app_patterns` match app names, with * as a wildcard.
  ViewFilter(std::vector<std::string> app_patterns, NetworkScope network);

  [[nodiscard]] bool can_read_app(std::string_view app) const;
  [[nodiscard]] bool can_read_all_apps() const { return patterns_hash_ == 0; }
  [[nodiscard]] NetworkScope get_network() const { return network_; }
  // Returns whether some instances are hidden from this login.
  [[nodiscard]] bool is_restricted() const {
    return !can_read_all_apps() || network_ == NetworkScope::outside;
  }
  [[nodiscard]] bool can_read_instance(const PackedInstance& instance) const;

  // `patterns_hash_` is equal for filters with the same `app_patterns_`.
  [[nodiscard]] std::uint64_t get_patterns_hash() const { return patterns_hash_; }

  bool operator==(const ViewFilter&) const = default;

 private:
  std::vector<std::string> app_patterns_;
  std::uint64_t patterns_hash_ = 0;
  NetworkScope network_ = NetworkScope::inside;
};

}  // namespace eurekapeer::protocol
