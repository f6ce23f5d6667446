#include <algorithm>

#include "registry/settings/keys.h"

namespace eurekapeer::settings {

std::string KeyMatch::get_name() const {
  const auto [prefix, remainder] = text::split_once(key->name, '<');
  return fmt::format("{}{}{}", prefix, placeholder, text::split_once(remainder, '>').second);
}

KeyMatch find_key(const Property& property) {
  for (const KeySpec& key : get_keys()) {
    if (key.name.empty()) continue;
    if (key.setter != nullptr) {
      if (auto placeholder = match_key(property, key.name)) return {&key, std::move(*placeholder)};
    } else if (key.name.ends_with('-')
                   ? normalize_name(property.name).starts_with(normalize_name(key.name))
                   : strip_key_prefix(property.name, key.name).has_value()) {
      return {&key};
    }
  }
  return {};
}

std::string_view find_nearest_key(std::string_view name) {
  const std::string normalized_name = normalize_name(name.substr(0, 200));
  std::pair<std::size_t, std::string_view> best_match(SIZE_MAX, "");
  for (const KeySpec& key : get_keys()) {
    if (key.setter == nullptr) continue;
    best_match = std::min(
        best_match,
        {text::compute_edit_distance(normalized_name, normalize_name(key.name)), key.name});
  }
  return best_match.second;
}

}  // namespace eurekapeer::settings
