#include "registry/settings/unsupported_keys.h"

#include <algorithm>
#include <cassert>

namespace eurekapeer::settings {
namespace {

std::string format_unknown_key_error(const Property& property) {
  // In YAML, `password:x` without a space parses as a key that contains the secret.
  return fmt::format("{}: unknown setting {}; the closest match is {}", property.origin,
                     text::quote_text(text::split_once(property.name, ':').first),
                     find_nearest_key(property.name));
}

void reject_section_value(const Property& property) {
  const std::string_view property_name = property.name;
  const auto nested_key = std::ranges::find_if(get_keys(), [&](const KeySpec& key) {
    return key.setter != nullptr && has_key_prefix(key.name, property_name);
  });
  // A single-word name may be a user-defined variable.
  if (nested_key == get_keys().end() || property.is_from_environment || property.value.empty() ||
      !(property_name.contains(".") || property.value.contains(":"))) {
    return;
  }
  throw Error(
      fmt::format("{}: {} is a section and cannot have a value; expected a nested key such as {}. "
                  "In YAML, a space must follow a key's colon",
                  property.origin, property_name, nested_key->name));
}

void apply_row_flags(const Property& property, const KeySpec& key_spec,
                     LoadedSettings& loaded_settings) {
  const std::string_view value = text::trim_whitespace(property.value);
  const auto& auth = loaded_settings.settings.auth;
  const bool is_default = text::is_equal_ignoring_case(value, key_spec.default_value);
  // A kAccessControl key is reported unless its value equals `default_value` and `auth.users` is
  // empty.
  const bool is_consistently_open =
      key_spec.has_any_flag(kAccessControl) && is_default && auth.users.empty();
  const bool is_ignorable = key_spec.has_any_flag(kIfContains)
                                ? !value.contains(key_spec.default_value)
                                : is_default && !key_spec.has_any_flag(kAccessControl);
  if (value.empty() || is_ignorable || is_consistently_open) return;
  const std::string message =
      fmt::format("{}: {} is not supported. {}", property.origin,
                  text::split_once(property.name, ':').first, key_spec.description);
  if (key_spec.has_any_flag(kReject) ||
      (key_spec.has_any_flag(kAccessControl) && auth.is_open_by_default))
    throw Error(message);
  loaded_settings.warnings.push_back(message);
}

}  // namespace

void handle_unsupported_property(const Property& property, const KeySpec* key_spec,
                                 const std::set<std::string>& placeholder_names,
                                 LoadedSettings& loaded_settings) {
  assert(key_spec == nullptr || key_spec->setter == nullptr);
  if (key_spec != nullptr && !key_spec->has_any_flag(kIgnored) && !property.is_from_environment)
    reject_section_value(property);
  if (key_spec != nullptr && !key_spec->has_any_flag(kIgnored))
    return apply_row_flags(property, *key_spec, loaded_settings);
  if (placeholder_names.contains(normalize_name(property.name))) return;
  reject_section_value(property);
  if (property.value.empty() && !property.is_from_environment &&
      std::ranges::any_of(get_keys(), [&](const KeySpec& key) {
        return has_key_prefix(key.name, property.name);
      })) {
    return;  // `property` is an empty section.
  }
  if (key_spec != nullptr) {
    loaded_settings.ignored_keys.push_back(property.name);
  } else if (has_key_prefix(property.name, "eureka.server") ||
             has_key_prefix(property.name, "eurekapeer")) {
    // Kubernetes sets environment variables named after Services, which can match the
    // `eureka.server` or `eurekapeer` prefix.
    if (!property.is_from_environment) throw Error(format_unknown_key_error(property));
    loaded_settings.warnings.push_back(format_unknown_key_error(property));
  } else if (has_key_prefix(property.name, "eureka") && !property.is_from_environment) {
    // Other `eureka` keys include those of Netflix's standalone server, which Spring also ignores.
    loaded_settings.warnings.push_back(format_unknown_key_error(property));
  }
}

}  // namespace eurekapeer::settings
