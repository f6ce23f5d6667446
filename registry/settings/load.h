#pragma once

#include <expected>
#include <map>
#include <string>
#include <string_view>

#include "registry/net/tls.h"
#include "registry/settings/settings.h"
#include "registry/settings/sources.h"

namespace eurekapeer::settings {

struct LoadedSettings {
  Settings settings;
  net::TlsConfig server_keys;
  net::TlsConfig client_keys;  // The TLS configuration for calls to peers and remote regions.

  struct EffectiveValue {
    std::string value;         // The value with secrets redacted.
    std::string origin;        // The property's source; empty for a default value.
    bool is_explicit = false;  // False if the property is missing or empty.
  };
  std::map<std::string, EffectiveValue> effective_values;  // Keyed by setting name.

  StringList ignored_keys;  // Stock Eureka keys that are set but have no effect.
  StringList warnings;
  std::map<std::filesystem::path, bool> files;  // See CollectedProperties::files.
};

// Reads and validates all settings, including key files. Throws Error.
LoadedSettings load_settings(const PropertySources& sources);

// Fails if the server certificate has expired at `now`. As in Spring, expiry does not prevent
// startup.
std::expected<void, std::string> check_certificate_expiry(
    const LoadedSettings& loaded_settings, std::chrono::system_clock::time_point now);

// Validates `properties` generated for another server, with no environment and no files.
std::expected<void, std::string> validate_properties(
    const std::map<std::string, std::string>& properties);

// Returns whether a change of `key` applies without a restart. Accepts any relaxed spelling.
bool is_live(std::string_view key);

// Returns whether `key` equals `prefix` or is nested below it. Accepts any relaxed spelling.
bool has_key_prefix(std::string_view key, std::string_view prefix);

}  // namespace eurekapeer::settings
