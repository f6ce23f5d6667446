#include "registry/net/ip_network.h"

#include <arpa/inet.h>

#include <stdexcept>

#include "registry/base/text.h"

namespace eurekapeer::net {
namespace {

std::optional<std::array<std::uint8_t, 16>> parse_address_bytes(std::string_view address) {
  const std::string ipv6_text = std::string(address.contains(":") ? "" : "::ffff:").append(address);
  std::array<std::uint8_t, 16> bytes{};
  return inet_pton(AF_INET6, ipv6_text.c_str(), bytes.data()) == 1 ? std::optional(bytes)
                                                                   : std::nullopt;
}

}  // namespace

std::expected<IpNetwork, std::string> IpNetwork::parse_cidr(std::string_view cidr) {
  const auto [address, prefix_length] = text::split_once(cidr, '/');
  const unsigned address_bits = address.contains(":") ? 128 : 32;
  const auto base_address = parse_address_bytes(address);
  const auto prefix_bits =
      address == cidr ? address_bits : text::to_number<unsigned>(prefix_length);
  if (!base_address || !prefix_bits || *prefix_bits > address_bits) {
    return std::unexpected("expected an IP address, or a CIDR block such as 10.0.0.0/8");
  }
  IpNetwork network;
  network.base_address_ = *base_address;
  network.prefix_bits_ = 128 - address_bits + *prefix_bits;
  return network;
}

bool IpNetwork::contains(std::string_view address) const {
  const auto bytes = parse_address_bytes(address);
  for (unsigned bit_offset = 0; bytes && bit_offset < prefix_bits_; bit_offset += 8) {
    const unsigned host_bits = 8 - std::min(prefix_bits_ - bit_offset, 8U);
    if ((bytes->at(bit_offset / 8) ^ base_address_.at(bit_offset / 8)) >> host_bits != 0)
      return false;
  }
  return bytes.has_value();
}

}  // namespace eurekapeer::net
