#pragma once

#include <span>
#include <string>
#include <string_view>

#include "registry/settings/property.h"
#include "registry/settings/values.h"

namespace eurekapeer::settings {

enum KeyFlag : unsigned {
  // Flags for supported keys:
  kLive = 1 << 0,     // A change in a watched file applies without a restart.
  kSecret = 1 << 1,   // The value is never logged or displayed.
  kSeconds = 1 << 2,  // A bare number is in seconds, not milliseconds.
  kAllowsZero = 1 << 3,
  // The key only describes this server, so an unresolved placeholder is a warning, not an error.
  kDescriptive = 1 << 4,
  kBoot1 = 1 << 5,  // Only Spring Boot 1 reads the key, so any alias takes precedence.

  // Flags for unsupported keys. Such a row also matches all nested keys, and a name that ends in a
  // hyphen matches all keys with that prefix. The first matching row applies.
  kIgnored = 1 << 6,  // The key has no effect.
  kWarn = 1 << 7,     // Setting the key logs a warning that includes `description`.
  // The key enables access control in Spring. Setting it is an error if `auth.is_open_by_default`,
  // and a warning otherwise.
  kAccessControl = 1 << 8,
  // Setting the key is an error, because ignoring it would disable a security control that Spring
  // enforces.
  kReject = 1 << 9,
  kIfContains = 1 << 10,  // The row applies only to values that contain `default_value`.
};

// A row that has only a `description` is a section heading.
struct KeySpec {
  std::string_view name;  // The key name, with at most one <placeholder>.
  std::string default_value;
  unsigned flags = 0;
  void (*setter)(Settings& settings, const std::string& placeholder, std::string_view text,
                 ParseOptions options) = nullptr;
  std::string_view description;

  [[nodiscard]] bool has_any_flag(unsigned mask) const { return (flags & mask) != 0; }
};

// Returns the single table of settings, used by the parser, --help and --reference.
std::span<const KeySpec> get_keys();

// A row of the key table, with the part of the property name that matched its <placeholder>.
struct KeyMatch {
  const KeySpec* key = nullptr;
  std::string placeholder;

  [[nodiscard]] bool is_supported() const { return key != nullptr && key->setter != nullptr; }
  [[nodiscard]] std::string get_name() const;
};

KeyMatch find_key(const Property& property);

// Returns the supported key with the smallest edit distance to `name`.
std::string_view find_nearest_key(std::string_view name);

}  // namespace eurekapeer::settings
