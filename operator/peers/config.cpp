#include "operator/peers/config.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "registry/settings/load.h"

namespace eurekapeer::peers {
namespace {

// Settings that `spec.config` must not contain: the operator sets them or relies on their defaults.
constexpr std::array kReservedKeys{
    "eureka.client.service-url",
    "eureka.client.availability-zones",
    "eurekapeer.auth",
    "eurekapeer.clients",
    "eurekapeer.links",
    "eurekapeer.mesh",
    "eurekapeer.peers.ca",
    "eurekapeer.peers.groups",
    "eurekapeer.restarted",
    "eurekapeer.revision",
    "eurekapeer.state-dir",
    "eurekapeer.state-seed",
    "eurekapeer.tls",
    "eurekapeer.webhooks",
    "security",
    "server.address",
    "server.context-path",
    "server.port",
    "server.servlet.context-path",
    "server.ssl",
    "spring.config",
    "spring.security",
};

// Returns the settings for the mesh's peer URLs. TLS URLs are grouped by set, since each set has
// its own certificate.
Properties build_mesh_settings(const std::vector<MemberGroup>& members) {
  Properties settings;
  for (const MemberGroup& group : members) {
    const std::string prefix = "eurekapeer.mesh.groups." + group.set;
    for (const net::Url& url : group.urls) {
      settings[url.is_tls ? prefix + ".urls" : "eurekapeer.mesh.urls"] += url.to_string() + ',';
      if (!url.is_tls) continue;
      settings[prefix + ".tls-name"] = group.tls_name;
      settings[prefix + ".ca"] = escape_placeholders(group.ca_certificates);
    }
  }
  return settings;
}

}  // namespace

std::string serialize_properties(const Properties& properties) {
  // JSON is valid YAML, and has unambiguous quoting.
  return Json(properties).dump(2) + '\n';
}

std::optional<Properties> parse_properties(const std::string& text) {
  const Json json = Json::parse(text, nullptr, false);
  if (!json.is_object() || !std::all_of(json.begin(), json.end(), std::mem_fn(&Json::is_string)))
    return std::nullopt;
  return json.get<Properties>();
}

std::string escape_placeholders(const std::string& text) {
  return absl::StrReplaceAll(text, {{"${", "\\${"}});
}

std::string unescape_placeholders(const std::string& text) {
  return absl::StrReplaceAll(text, {{"\\${", "${"}});
}

std::string join_app_patterns(const Json& object, const char* field) {
  return fmt::to_string(fmt::join(object.value(field, std::vector<std::string>{"*"}), ","));
}

SpecResult<void> validate_config(const Properties& config) {
  const auto make_error = [](const std::string& message) {
    return make_spec_error("InvalidConfig", "spec.config is not applied: " + message);
  };
  for (const auto& [key, value] : config) {
    // A placeholder could expand to a password from the other files.
    if (value.contains("${")) return make_error(key + " must not contain a placeholder");
    for (const char* reserved_key : kReservedKeys) {
      if (settings::has_key_prefix(key, reserved_key))
        return make_error(key + " is set by the operator");
    }
  }
  if (const auto validation = settings::validate_properties(config); !validation)
    return make_error(validation.error());
  return {};
}

std::string compute_restart_fingerprint(const Properties& config) {
  Properties startup_settings = config;
  std::erase_if(startup_settings,
                [](const auto& setting) { return settings::is_live(setting.first); });
  return kube::compute_fingerprint(serialize_properties(startup_settings));
}

ConfigBundle build_config_bundle(const PeerSet& set, const std::vector<MemberGroup>& members,
                                 const std::string& anonymous_access, const Json& logins) {
  // `eurekapeer.shutdown.delay` keeps a terminating pod serving until every node has stopped
  // routing new connections to it.
  const Properties defaults{{"eurekapeer.shutdown.delay", "5s"},
                            {"eureka.client.register-with-eureka", "false"}};
  Properties peer_settings = build_mesh_settings(members);
  peer_settings["eurekapeer.auth.anonymous"] = anonymous_access;
  peer_settings["eurekapeer.restarted"] = set.is_established ? "true" : "false";
  // `eurekapeer.tls.only` is written even if false, since a running peer rejects a reload that
  // omits a restriction.
  peer_settings["eurekapeer.tls.only"] = set.is_tls_required() ? "true" : "false";
  peer_settings["eurekapeer.clients.fetch-interval"] =
      std::to_string(set.get_fetch_interval().count());
  for (const auto& [property_name, value] : set.get_client_properties())
    peer_settings["eurekapeer.clients.properties." + property_name] = escape_placeholders(value);
  const std::string revision = kube::compute_fingerprint(
      serialize_properties(defaults) + serialize_properties(set.get_config()) +
      kube::get_field(logins, {"data"}).dump() + serialize_properties(peer_settings));
  peer_settings["eurekapeer.revision"] = revision;

  Json config_map = set.make_owned_object(kube::kConfigMap, kConfigSuffix);
  config_map["data"] = Properties{{kDefaultsFile, serialize_properties(defaults)},
                                  {kConfigFile, serialize_properties(set.get_config())},
                                  {kPeersFile, serialize_properties(peer_settings)},
                                  {kLegacyTlsFile, serialize_properties({})},
                                  {kTlsSpecFile, kube::get_field(set.spec, {"tls"}).dump()}};
  return {config_map, revision};
}

}  // namespace eurekapeer::peers
