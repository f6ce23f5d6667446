#pragma once

#include <fmt/format.h>

#include <concepts>
#include <limits>
#include <string_view>

#include "registry/base/text.h"
#include "registry/settings/settings.h"

// Parsers for each setting type. All throw std::invalid_argument, describing the expected format.
namespace eurekapeer::settings {

struct ParseOptions {
  Duration default_unit{1};      // The unit of a duration without a suffix.
  bool is_zero_allowed = false;  // If false, durations and counts must be positive.
};

void parse_value(std::string_view text, std::string& value, ParseOptions options);
void parse_value(std::string_view text, bool& value, ParseOptions options);
void parse_value(std::string_view text, double& ratio, ParseOptions options);
void parse_value(std::string_view text, Duration& value, ParseOptions options);
void parse_value(std::string_view text, core::Duration& value, ParseOptions options);
void parse_value(std::string_view text, net::Url& value, ParseOptions options);
void parse_value(std::string_view text, net::IpNetwork& value, ParseOptions options);
void parse_value(std::string_view text, WebhookUrl& value, ParseOptions options);
void parse_value(std::string_view text, Role& value, ParseOptions options);
void parse_value(std::string_view text, AnonymousAccess& value, ParseOptions options);
void parse_value(std::string_view text, protocol::NetworkScope& value, ParseOptions options);
void parse_value(std::string_view text, Link::Mode& value, ParseOptions options);
void parse_value(std::string_view text, net::ClientAuthMode& value, ParseOptions options);

// Accepts Spring's formats: 8761, +8761, 8_761, 0x2239, #2239, or a size such as 64KB.
std::optional<std::int64_t> parse_integer(std::string_view text);

template <std::integral Number>
void parse_value(std::string_view text, Number& value, ParseOptions options) {
  const std::int64_t min_value =
      std::is_signed_v<Number> ? INT32_MIN : (options.is_zero_allowed ? 0 : 1);
  const auto max_value = std::min<std::uint64_t>(std::numeric_limits<Number>::max(), INT32_MAX);
  const auto number = parse_integer(text);
  if (!number || *number < min_value || std::cmp_greater(*number, max_value)) {
    throw std::invalid_argument(
        fmt::format("expected an integer from {} to {}", min_value, max_value));
  }
  value = static_cast<Number>(*number);
}

template <class T>
void parse_value(std::string_view text, std::optional<T>& value, ParseOptions options) {
  T parsed_value{};
  if (!text.empty()) parse_value(text, parsed_value, options);
  value = text.empty() ? std::nullopt : std::optional(std::move(parsed_value));
}

template <class T>
void parse_value(std::string_view text, std::vector<T>& values, ParseOptions options) {
  values.clear();
  for (const auto item : text::split_nonempty(text, ',')) {
    if (!text::trim_whitespace(item).empty())
      parse_value(text::trim_whitespace(item), values.emplace_back(), options);
  }
}

}  // namespace eurekapeer::settings
