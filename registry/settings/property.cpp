#include "registry/settings/property.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "registry/base/text.h"

namespace eurekapeer::settings {
namespace {

bool is_separator(char c) {
  return c == '.' || c == '-' || c == '_' || c == '[' || c == ']';
}

// Applies strip_key_prefix() to the reversed `name` and `suffix`.
std::optional<std::string> strip_key_suffix(std::string_view name, std::string_view suffix) {
  const std::string reversed_name(name.rbegin(), name.rend());
  const auto remainder =
      strip_key_prefix(reversed_name, std::string(suffix.rbegin(), suffix.rend()));
  return remainder ? std::optional(std::string(remainder->rbegin(), remainder->rend()))
                   : std::nullopt;
}

}  // namespace

std::string normalize_name(std::string_view name) {
  std::string normalized_name = text::to_lower(name);
  std::erase_if(normalized_name, is_separator);
  return normalized_name;
}

std::optional<std::string_view> strip_key_prefix(std::string_view name, std::string_view prefix) {
  std::size_t name_offset = 0;
  for (const char expected_character : prefix) {
    if (is_separator(expected_character)) continue;
    while (name_offset < name.size() && is_separator(name[name_offset])) ++name_offset;
    if (name_offset == name.size() ||
        absl::ascii_tolower(name[name_offset]) != absl::ascii_tolower(expected_character)) {
      return std::nullopt;
    }
    ++name_offset;
  }
  if (name_offset == name.size()) return std::string_view();
  if (!is_separator(name[name_offset]) || name[name_offset] == '-') return std::nullopt;
  return name.substr(name_offset + 1);
}

std::optional<std::string> match_key(const Property& property, std::string_view key) {
  const auto [prefix, placeholder] = text::split_once(key, '<');
  const auto remainder = strip_key_prefix(property.name, prefix);
  if (!remainder || remainder->empty() != placeholder.empty()) return std::nullopt;
  const std::string_view suffix = text::split_once(placeholder, '>').second;
  auto capture = suffix.empty() ? std::optional(std::string(*remainder))
                                : strip_key_suffix(*remainder, suffix);
  if (!capture || (capture->empty() && !placeholder.empty())) return std::nullopt;
  std::erase_if(*capture, [](char c) { return c == '[' || c == ']'; });
  return property.is_from_environment ? text::to_lower(*capture) : *capture;
}

const Property* find_last(const Properties& properties, std::string_view name) {
  for (auto property = properties.rbegin(); property != properties.rend(); ++property) {
    if (match_key(*property, name)) return &*property;
  }
  return nullptr;
}

}  // namespace eurekapeer::settings
