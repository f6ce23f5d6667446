#pragma once

#include <array>
#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "operator/resources/peer_set.h"

namespace eurekapeer::peers {

// The settings files that each pod watches. Later files take precedence.
inline constexpr const char* kDefaultsFile = "defaults.yaml";
inline constexpr const char* kConfigFile = "config.yaml";
inline constexpr const char* kLoginsFile = "logins.yaml";
inline constexpr const char* kPeersFile = "peers.yaml";
inline constexpr std::array kFiles{kDefaultsFile, kConfigFile, kLoginsFile, kPeersFile};

// Release 0.2.0 has part of its settings in the `kLegacy*` files, and its pods fail to load any
// settings if one is missing. The files are written empty, for an upgrade, and read if present, for
// a rollback.
inline constexpr const char* kLegacyTlsFile = "tls.yaml";
inline constexpr const char* kLegacyLinksFile = "links.yaml";

// `kTlsSpecFile` is not a settings file. It stores `spec.tls`, so that the field can be restored
// after an invalid edit.
inline constexpr const char* kTlsSpecFile = "tls.json";

std::string serialize_properties(const Properties& properties);
// The inverse of `serialize_properties`. Returns nullopt if `text` is malformed.
std::optional<Properties> parse_properties(const std::string& text);

// Escapes ${...} in `text`, so that the registry does not expand it as a placeholder.
std::string escape_placeholders(const std::string& text);
std::string unescape_placeholders(const std::string& text);

// Joins the app names in `field` of `object` with commas. Returns "*" if the field is missing.
std::string join_app_patterns(const Json& object, const char* field);

// Validates `spec.config` with `settings::validate_properties`, and also rejects placeholders and
// `kReservedKeys`.
SpecResult<void> validate_config(const Properties& config);

// Returns a hash of only those settings in `config` that are read at startup.
std::string compute_restart_fingerprint(const Properties& config);

struct ConfigBundle {
  Json config_map;
  // The revision that a pod reports once it has loaded the settings files and `logins`.
  std::string revision;
};

// The URLs of the pods of one managed set.
struct MemberGroup {
  std::string set;
  std::vector<net::Url> urls;
  std::string tls_name;  // `tls_name` and `ca_certificates` apply to the TLS URLs.
  std::string ca_certificates;
};

ConfigBundle build_config_bundle(const PeerSet& set, const std::vector<MemberGroup>& members,
                                 const std::string& anonymous_access, const Json& logins);

}  // namespace eurekapeer::peers
