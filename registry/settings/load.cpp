#include "registry/settings/load.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <cassert>

#include "registry/base/unicode.h"
#include "registry/settings/key_files.h"
#include "registry/settings/keys.h"
#include "registry/settings/placeholders.h"
#include "registry/settings/unsupported_keys.h"
#include "registry/settings/validation.h"

namespace eurekapeer::settings {
namespace {

std::string redact_value(const KeySpec& key, std::string_view value) {
  if (key.has_any_flag(kSecret)) return value.empty() ? "" : "(hidden)";
  if (value.contains("\n") || is_inline_pem(value)) return "(text)";
  if (!value.contains("@")) return std::string(value);
  StringList redacted_urls;
  for (const auto url_text : text::split_nonempty(value, ',')) {
    try {
      redacted_urls.push_back(net::Url::parse(url_text).to_string());
    } catch (const std::invalid_argument&) {
      return key.name.contains("url") ? "(hidden)" : std::string(value);
    }
  }
  return fmt::format("{}", fmt::join(redacted_urls, ","));
}

// An empty `raw_value` selects the key's default.
void set_value(const KeyMatch& match, std::string_view raw_value, const std::string& origin,
               LoadedSettings& loaded_settings) {
  assert(match.is_supported());
  const KeySpec& key = *match.key;
  const std::string_view value =
      raw_value.empty() ? std::string_view(key.default_value) : raw_value;
  const ParseOptions options{Duration(key.has_any_flag(kSeconds) ? 1000 : 1),
                             key.has_any_flag(kAllowsZero)};
  try {
    key.setter(loaded_settings.settings, match.placeholder, value, options);
  } catch (const std::invalid_argument& error) {
    throw Error(fmt::format("{}: {} is {}: {}", origin, match.get_name(),
                            text::quote_text(redact_value(key, value)), error.what()));
  }
  loaded_settings.effective_values[match.get_name()] = {redact_value(key, value), origin,
                                                        !raw_value.empty()};
}

void bind_property(const Property& property, const KeyMatch& match,
                   const Properties& all_properties, LoadedSettings& loaded_settings) {
  const KeySpec& key = *match.key;
  const std::string expanded_value =
      expand_placeholders(property, all_properties,
                          key.has_any_flag(kDescriptive) ? &loaded_settings.warnings : nullptr);
  const std::string_view value = text::trim_whitespace(expanded_value);
  // A kBoot1 key shares its field with an alias, whose value an empty `value` must not overwrite.
  if (value.empty() && key.has_any_flag(kBoot1)) return;
  set_value(match, value, property.origin, loaded_settings);
  const auto add_warning = [&](std::string_view message) {
    loaded_settings.warnings.push_back(
        fmt::format("{}: {} {}", property.origin, match.get_name(), message));
  };
  if (key.has_any_flag(kBoot1)) {
    add_warning(
        "is applied, but Spring Boot 2 and later ignore it; remove the setting if the Spring "
        "server ran on Spring Boot 2 or later");
  }
  if (is_template_variable(value))
    add_warning(
        "looks like an unsubstituted template variable; only ${NAME} placeholders are expanded");
  if (property.is_converted_by_yaml &&
      (key.has_any_flag(kSecret) || (value.starts_with('0') && text::to_number<int>(value)))) {
    add_warning(
        "is used verbatim, but Spring converts it to a different number or boolean; quote the "
        "intended value");
  }
}

// Confusable characters come from web pages and input methods. They would turn a supported key into
// an unknown key, which would be silently ignored.
void reject_confusable_characters(const Property& property) {
  for (const char32_t code_point : unicode::to_utf32(property.name)) {
    if (!std::u32string_view(U"\u00A0\u200B\u202F\u3000\uFEFF\uFF1A").contains(code_point))
      continue;
    throw Error(
        fmt::format("{}: the key contains the character U+{:04X}; use an ASCII space or colon",
                    property.origin, static_cast<unsigned>(code_point)));
  }
}

using MatchedProperty = std::pair<const Property*, KeyMatch>;

// Omits overridden properties, which are never expanded and so may reference unset variables.
// Preserves the order, except that kBoot1 keys come first.
std::vector<MatchedProperty> select_effective_properties(const Properties& input_properties) {
  std::vector<MatchedProperty> matches;
  std::set<std::string> visited_names;
  for (auto property = input_properties.rbegin(); property != input_properties.rend(); ++property) {
    if (!property->is_from_environment) reject_confusable_characters(*property);
    KeyMatch match = find_key(*property);
    if (visited_names
            .insert(match.is_supported() ? text::to_lower(match.get_name())
                                         : normalize_name(property->name))
            .second) {
      matches.emplace_back(&*property, std::move(match));
    }
  }
  std::ranges::reverse(matches);
  std::ranges::stable_partition(matches, [](const MatchedProperty& matched_property) {
    return matched_property.second.is_supported() &&
           matched_property.second.key->has_any_flag(kBoot1);
  });
  return matches;
}

std::string resolve_state_directory(const Settings& settings,
                                    std::map<std::string, std::string> environment) {
  if (text::is_equal_ignoring_case(settings.state_dir, "none")) return "";
  if (!settings.state_dir.empty()) return settings.state_dir;
  // systemd separates multiple directories with colons.
  const std::string_view systemd_directory =
      text::split_once(environment["STATE_DIRECTORY"], ':').first;
  if (!systemd_directory.empty()) return std::string(systemd_directory);
  std::string state_home = environment["XDG_STATE_HOME"];
  if (state_home.empty() && !environment["HOME"].empty())
    state_home = environment["HOME"] + "/.local/state";
  // With `server.port` 0, the port differs on each start, so there is no default state directory.
  return state_home.empty() || settings.port == 0
             ? ""
             : fmt::format("{}/eurekapeer/{}", state_home, settings.port);
}

LoadedSettings bind_properties(const Properties& input_properties, const PropertySources& sources) {
  LoadedSettings loaded_settings;
  for (const KeySpec& key : get_keys()) {
    if (key.setter == nullptr || key.name.contains("<")) continue;
    if (!key.has_any_flag(kBoot1)) set_value({&key}, "", "", loaded_settings);
  }
  Properties all_properties{{"server.port", std::to_string(loaded_settings.settings.port)}};
  all_properties.append_range(input_properties);
  const std::vector<MatchedProperty> matches = select_effective_properties(input_properties);
  for (const auto& [property, match] : matches) {
    if (match.is_supported()) bind_property(*property, match, all_properties, loaded_settings);
  }
  resolve_auth_settings(loaded_settings.settings);
  const std::set<std::string> placeholder_names = collect_placeholder_names(input_properties);
  for (const auto& [property, match] : matches) {
    if (!match.is_supported())
      handle_unsupported_property(*property, match.key, placeholder_names, loaded_settings);
  }
  finalize_settings(loaded_settings);
  load_key_files(sources, loaded_settings);
  loaded_settings.settings.state_dir =
      resolve_state_directory(loaded_settings.settings, sources.environment);
  return loaded_settings;
}

}  // namespace

LoadedSettings load_settings(const PropertySources& sources) {
  CollectedProperties collected_properties = collect_properties(sources);
  LoadedSettings loaded_settings = bind_properties(collected_properties.properties, sources);
  loaded_settings.warnings.insert_range(loaded_settings.warnings.begin(),
                                        collected_properties.warnings);
  loaded_settings.files = std::move(collected_properties.files);
  return loaded_settings;
}

std::expected<void, std::string> check_certificate_expiry(
    const LoadedSettings& loaded_settings, std::chrono::system_clock::time_point now) {
  const auto validity = loaded_settings.server_keys.get_validity();
  if (!validity || now < validity->not_after) return {};
  return std::unexpected(fmt::format("the server certificate expired on {:%F at %T} UTC; renew it",
                                     fmt::gmtime(validity->not_after)));
}

std::expected<void, std::string> validate_properties(
    const std::map<std::string, std::string>& properties) {
  Properties input_properties;
  for (const auto& [name, value] : properties) input_properties.push_back({name, value, "config"});
  try {
    bind_properties(input_properties,
                    {.read_path = [](const auto& /*path*/) { return std::nullopt; }});
    return {};
  } catch (const Error& error) {
    return std::unexpected(error.what());
  }
}

bool is_live(std::string_view key) {
  const KeyMatch match = find_key({std::string(key)});
  return !match.is_supported() || match.key->has_any_flag(kLive);
}

bool has_key_prefix(std::string_view key, std::string_view prefix) {
  return strip_key_prefix(key, prefix).has_value();
}

}  // namespace eurekapeer::settings
