#pragma once

#include <string>
#include <string_view>

#include "registry/base/text.h"

namespace eurekapeer::core {

// The sender of a registration. `address_and_user` is a single string, which usually fits the
// small-string buffer.
struct Principal {
  // Pass an empty `address` if it equals the instance's IP address.
  static Principal from_user_and_address(std::string_view user, std::string_view address) {
    return {std::string(address).append("@").append(user)};
  }

  [[nodiscard]] std::string_view get_address() const {
    return text::split_once(address_and_user, '@').first;
  }
  [[nodiscard]] std::string_view get_user() const {
    return text::split_once(address_and_user, '@').second;
  }

  auto operator<=>(const Principal&) const = default;

  std::string address_and_user;
};

}  // namespace eurekapeer::core
