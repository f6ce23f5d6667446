#include "registry/net/url.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "registry/base/text.h"

namespace eurekapeer::net {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_unreserved(char c) {
  return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_' || c == '~';
}

bool has_only_allowed_characters(std::string_view text,
                                 std::string_view allowed_reserved_characters) {
  return std::ranges::all_of(
      text, [&](char c) { return is_unreserved(c) || allowed_reserved_characters.contains(c); });
}

void parse_authority(std::string_view authority, Url& url) {
  std::string_view host = text::split_once(authority, ':').first;
  if (authority.starts_with('[')) {
    if (!authority.contains(']'))
      throw std::invalid_argument("invalid URL: the IPv6 address has no closing ]");
    host = authority.substr(1, authority.find(']') - 1);
    authority.remove_prefix(2);
  }
  if (host.empty() || !has_only_allowed_characters(host, ":")) {
    throw std::invalid_argument(
        "invalid URL: the host name is missing or has an invalid character");
  }
  url.host = text::to_lower(host);
  url.port = url.is_tls ? 443 : 80;
  if (const auto port_suffix = authority.substr(host.size()); !port_suffix.empty()) {
    const auto port = text::to_number<std::uint16_t>(port_suffix.substr(1));
    if (port_suffix.front() != ':' || port.value_or(0) == 0) {
      throw std::invalid_argument("invalid URL: the port must be an integer from 1 to 65535");
    }
    url.port = *port;
  }
}

}  // namespace

std::string BasicCredentials::to_header() const {
  return "Basic " + absl::Base64Escape(user + ":" + password);
}

std::optional<BasicCredentials> BasicCredentials::from_header(std::string_view header) {
  const auto [scheme, encoded_credentials] = text::split_once(header, ' ');
  std::string decoded_credentials;
  if (!text::is_equal_ignoring_case(scheme, "Basic") ||
      !absl::Base64Unescape(std::string(encoded_credentials), &decoded_credentials)) {
    return std::nullopt;
  }
  const auto [user, password] = text::split_once(decoded_credentials, ':');
  return BasicCredentials{std::string(user), std::string(password)};
}

Url Url::parse(std::string_view url_text) {
  url_text = text::trim_whitespace(url_text);
  const auto scheme = text::to_lower(url_text.substr(0, url_text.find("://")));
  if ((scheme != "http" && scheme != "https") || scheme.size() == url_text.size()) {
    throw std::invalid_argument("invalid URL: the URL must start with http:// or https://");
  }
  Url url;
  url.is_tls = scheme == "https";
  url_text.remove_prefix(scheme.size() + 3);
  // Splitting at the last @ keeps an unescaped password out of the host and the path.
  if (const auto at_sign_index = url_text.rfind('@'); at_sign_index != npos) {
    const auto [user, password] = text::split_once(url_text.substr(0, at_sign_index), ':');
    url.login = BasicCredentials{percent_decode(user), percent_decode(password)};
    url_text.remove_prefix(at_sign_index + 1);
  }
  const auto [authority, path] = text::split_once(url_text, '/');
  parse_authority(authority, url);
  if (!has_only_allowed_characters(path, "/%:+,=;!$&'()*")) {
    throw std::invalid_argument("invalid URL: the path contains a query or an unescaped character");
  }
  url.path += path;
  if (!url.path.ends_with('/')) url.path += '/';
  return url;
}

std::string Url::format_authority() const {
  return !host.contains(':') ? fmt::format("{}:{}", host, port)
                             : fmt::format("[{}]:{}", host, port);
}

std::string Url::to_string() const {
  return (is_tls ? "https://" : "http://") + format_authority() + path;
}

std::string Url::to_string_with_login() const {
  std::string url_text = to_string();
  if (login) {
    url_text.insert(url_text.find("//") + 2,
                    percent_encode(login->user) + ":" + percent_encode(login->password) + "@");
  }
  return url_text;
}

std::string percent_encode(std::string_view text) {
  std::string encoded_text;
  for (const char c : text) {
    if (is_unreserved(c)) {
      encoded_text += c;
    } else {
      encoded_text += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded_text;
}

std::string percent_decode(std::string_view text) {
  std::string decoded_text;
  decoded_text.reserve(text.size());
  for (auto percent_index = text.find('%'); percent_index != npos; percent_index = text.find('%')) {
    const auto hex_digits = text.substr(percent_index + 1, 2);
    const auto byte =
        hex_digits.size() == 2 ? text::to_number<std::uint8_t>(hex_digits, 16) : std::nullopt;
    decoded_text += text.substr(0, percent_index);
    decoded_text += static_cast<char>(byte.value_or('%'));
    text.remove_prefix(percent_index + (byte ? 3 : 1));
  }
  decoded_text += text;
  return decoded_text;
}

QueryParameters parse_query(std::string_view query_string) {
  const auto decode_component = [](std::string_view component) {
    std::string text_with_spaces(component);
    std::ranges::replace(text_with_spaces, '+', ' ');
    return percent_decode(text_with_spaces);
  };
  QueryParameters query;
  for (const auto parameter : text::split_nonempty(query_string, '&')) {
    const auto [key, value] = text::split_once(parameter, '=');
    query.emplace_back(decode_component(key), decode_component(value));
  }
  return query;
}

}  // namespace eurekapeer::net
