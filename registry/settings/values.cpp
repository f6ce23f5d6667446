#include "registry/settings/values.h"

#include <absl/time/time.h>

#include <algorithm>
#include <cmath>

namespace eurekapeer::settings {
namespace {

using namespace std::chrono_literals;

template <class Enum>
Enum parse_enum(std::string_view text, std::initializer_list<std::string_view> enumerator_names) {
  const auto iterator = std::ranges::find(enumerator_names, text::to_lower(text));
  if (iterator == enumerator_names.end()) {
    throw std::invalid_argument(
        fmt::format("expected one of {}", fmt::join(enumerator_names, ", ")));
  }
  return static_cast<Enum>(iterator - enumerator_names.begin());
}

// Accepts Spring's formats: a bare number, 30s, 2d, or ISO 8601's PT1M30S.
std::optional<absl::Duration> parse_duration(std::string_view text, Duration unit) {
  std::string normalized_text = text::to_lower(text);
  std::erase(normalized_text, ' ');
  if (const auto unit_count = parse_integer(normalized_text))
    return *unit_count * absl::FromChrono(unit);
  std::erase_if(normalized_text, [is_iso = normalized_text.starts_with('p')](char c) {
    return is_iso && (c == 'p' || c == 't');
  });
  const auto [days, remainder] =
      normalized_text.contains("d")
          ? text::split_once(normalized_text, 'd')
          : std::pair<std::string_view, std::string_view>("0", normalized_text);
  const auto day_count = text::to_number<std::int32_t>(days);
  absl::Duration duration;
  if (!day_count || normalized_text.empty() ||
      (!remainder.empty() && !absl::ParseDuration(std::string(remainder), &duration))) {
    return std::nullopt;
  }
  return duration + *day_count * absl::Hours(24);
}

}  // namespace

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::string digits = text::to_lower(text.substr(text.starts_with('+') ? 1 : 0));
  std::erase_if(digits, [](char c) { return c == '_' || c == ' '; });
  for (const std::string_view hex_prefix : {"0x", "#"}) {
    if (digits.starts_with(hex_prefix))
      return text::to_number<std::int64_t>(digits.substr(hex_prefix.size()), 16);
  }
  for (const auto& [suffix, shift] : {std::pair("kb", 10), {"mb", 20}, {"gb", 30}, {"b", 0}}) {
    if (!digits.ends_with(suffix)) continue;
    const auto unit_count = text::to_number<std::uint32_t>(digits.substr(0, digits.rfind(suffix)));
    return unit_count ? std::optional(std::int64_t{*unit_count} << shift) : std::nullopt;
  }
  return text::to_number<std::int64_t>(digits);
}

void parse_value(std::string_view text, std::string& value, ParseOptions /*options*/) {
  value = text;
}

void parse_value(std::string_view text, bool& value, ParseOptions /*options*/) {
  const std::string lowercase_text = text::to_lower(text);
  value = lowercase_text == "true" || lowercase_text == "on" || lowercase_text == "yes" ||
          lowercase_text == "1";
  if (!value && lowercase_text != "false" && lowercase_text != "off" && lowercase_text != "no" &&
      lowercase_text != "0") {
    throw std::invalid_argument("expected true or false");
  }
}

void parse_value(std::string_view text, double& ratio, ParseOptions /*options*/) {
  ratio = text::to_number<double>(text.substr(text.starts_with('+') ? 1 : 0)).value_or(-1);
  if (std::isnan(ratio) || ratio < 0 || ratio > 1) {
    throw std::invalid_argument("expected a ratio from 0 to 1, such as 0.85");
  }
}

void parse_value(std::string_view text, Duration& value, ParseOptions options) {
  const auto duration = parse_duration(text, options.default_unit);
  if (!duration || *duration > absl::Hours(24 * 365)) {
    throw std::invalid_argument(
        fmt::format("expected a duration of at most one year, such as 30s, or a number of {}",
                    options.default_unit == 1s ? "seconds" : "milliseconds"));
  }
  value = absl::ToChronoMilliseconds(*duration);
  if (value < (options.is_zero_allowed ? 0ms : 1ms))
    throw std::invalid_argument("expected a positive duration");
}

void parse_value(std::string_view text, core::Duration& value, ParseOptions options) {
  Duration milliseconds{};
  parse_value(text, milliseconds, options);
  value = milliseconds;
}

void parse_value(std::string_view text, net::Url& value, ParseOptions /*options*/) {
  value = net::Url::parse(text);
}

void parse_value(std::string_view text, net::IpNetwork& value, ParseOptions /*options*/) {
  const auto network = net::IpNetwork::parse_cidr(text);
  if (!network) throw std::invalid_argument(network.error());
  value = *network;
}

void parse_value(std::string_view text, WebhookUrl& value, ParseOptions /*options*/) {
  const std::size_t path_offset =
      std::min(text.find_first_of("/?", text.find("//") + 2), text.size());
  value = {net::Url::parse(text.substr(0, path_offset)), std::string(text.substr(path_offset))};
  if (std::ranges::any_of(value.target, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
    throw std::invalid_argument(
        "the URL contains a character that must be percent-encoded: a space, or a control or "
        "non-ASCII character");
  }
  // Browsers and curl accept these characters unescaped, but cpprestsdk does not.
  std::string& target = value.target;
  for (std::size_t character_offset = 0;
       (character_offset = target.find_first_of(R"([]{}|^"<>\`)", character_offset)) !=
       std::string::npos;) {
    target.replace(character_offset, 1, net::percent_encode(target.substr(character_offset, 1)));
  }
}

void parse_value(std::string_view text, Role& value, ParseOptions /*options*/) {
  value = parse_enum<Role>(text, {"reader", "client", "peer", "admin"});
}

void parse_value(std::string_view text, protocol::NetworkScope& value, ParseOptions /*options*/) {
  value = parse_enum<protocol::NetworkScope>(text, {"inside", "outside", "any"});
}

void parse_value(std::string_view text, Link::Mode& value, ParseOptions /*options*/) {
  value = parse_enum<Link::Mode>(text, {"fallback", "merge"});
}

void parse_value(std::string_view text, AnonymousAccess& value, ParseOptions /*options*/) {
  value = parse_enum<AnonymousAccess>(text, {"none", "read", "write"});
}

void parse_value(std::string_view text, net::ClientAuthMode& value, ParseOptions /*options*/) {
  value = parse_enum<net::ClientAuthMode>(text, {"none", "want", "need"});
}

}  // namespace eurekapeer::settings
