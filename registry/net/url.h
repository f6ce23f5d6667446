#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace eurekapeer::net {

struct BasicCredentials {
  std::string user;
  std::string password;

  // `to_header` and `from_header` convert to and from the value of a Basic auth Authorization
  // header.
  [[nodiscard]] std::string to_header() const;
  static std::optional<BasicCredentials> from_header(std::string_view header);

  auto operator<=>(const BasicCredentials&) const = default;
};

// An http or https address, without query or fragment.
struct Url {
  bool is_tls = false;
  std::string host;  // An IPv6 address is stored without brackets.
  std::uint16_t port = 80;
  // `path` is percent-encoded, and ends in a slash because it is the base of relative paths.
  std::string path = "/";
  std::optional<BasicCredentials> login;

  // Throws std::invalid_argument, whose message never contains the credentials.
  static Url parse(std::string_view url_text);

  [[nodiscard]] std::string format_authority() const;  // host:port
  [[nodiscard]] std::string to_string() const;         // Omits `login`, for use in logs.
  [[nodiscard]] std::string to_string_with_login() const;

  auto operator<=>(const Url&) const = default;
};

// Escapes all but unreserved characters, for a path segment or a query value.
std::string percent_encode(std::string_view text);

// A percent sign that does not start a valid escape is kept literally.
std::string percent_decode(std::string_view text);

using QueryParameters = std::vector<std::pair<std::string, std::string>>;

// Decodes "a=1&b=2", preserving order and duplicate keys.
QueryParameters parse_query(std::string_view query_string);

}  // namespace eurekapeer::net
