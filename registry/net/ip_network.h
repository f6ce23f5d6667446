#pragma once

#include <array>
#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

namespace eurekapeer::net {

// A range of IPv4 or IPv6 addresses.
class IpNetwork {
 public:
  // Parses `cidr`, which is a CIDR block such as `10.0.0.0/8` or a single address.
  static std::expected<IpNetwork, std::string> parse_cidr(std::string_view cidr);

  // Returns false if `address` is not an IP address.
  [[nodiscard]] bool contains(std::string_view address) const;

 private:
  std::array<std::uint8_t, 16> base_address_{};  // IPv4 is mapped into IPv6.
  unsigned prefix_bits_ = 0;
};

}  // namespace eurekapeer::net
