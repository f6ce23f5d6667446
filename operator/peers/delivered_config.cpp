#include "operator/peers/delivered_config.h"

#include "operator/peers/addresses.h"
#include "operator/peers/config.h"

namespace eurekapeer::peers {
namespace {

std::optional<Json> parse_delivered_spec(const Json& config_map) {
  const auto config = parse_properties(kube::get_string(config_map, {"data", kConfigFile}));
  if (!config || !validate_config(*config)) return std::nullopt;
  const Json tls =
      Json::parse(kube::get_string(config_map, {"data", kTlsSpecFile}), nullptr, false);
  Json spec;
  spec["config"] = *config;
  spec["tls"] = tls.is_object() ? tls : Json();
  return spec;
}

}  // namespace

std::optional<DeliveredConfig::RemoteRegistry> DeliveredConfig::find_remote_registry(
    const std::string& url_key, const std::string& ca_key) const {
  const auto get_setting = [this](const std::string& key) {
    return secret_settings.contains(key) ? unescape_placeholders(secret_settings.at(key)) : "";
  };
  RemoteRegistry registry{get_setting(url_key), get_setting(ca_key)};
  if (registry.urls.empty()) return std::nullopt;
  return registry;
}

DeliveredConfig read_delivered_config(const kube::Api& api, const PeerSet& set) {
  const Json client_secret =
      api.get_object(kube::kSecret, {set.key.ns, set.get_client_secret_name()}).value_or(nullptr);
  DeliveredConfig delivered_config{
      .spec = parse_delivered_spec(get_owned_object(api, kube::kConfigMap, set, kConfigSuffix)),
      .ca_certificates = kube::decode_secret_data(client_secret)["ca.crt"]};
  Properties files =
      kube::decode_secret_data(get_owned_object(api, kube::kSecret, set, kLoginsSuffix));
  for (const char* file : {kLegacyLinksFile, kLoginsFile})
    delivered_config.secret_settings.merge(parse_properties(files[file]).value_or(Properties()));
  return delivered_config;
}

}  // namespace eurekapeer::peers
