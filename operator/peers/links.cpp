#include "operator/peers/links.h"

#include <fmt/format.h>

#include "operator/peers/config.h"
#include "operator/peers/named_secret.h"
#include "registry/settings/load.h"

namespace eurekapeer::peers {
namespace {

std::string make_link_key(const Json& link, std::string_view setting) {
  return fmt::format("eurekapeer.links.{}.{}", kube::get_string(link, {"name"}), setting);
}

Properties make_link_properties(const Json& link, const std::string& url,
                                const std::string& ca_certificates) {
  return {{make_link_key(link, "url"), escape_placeholders(url)},
          {make_link_key(link, "ca"), escape_placeholders(ca_certificates)},
          {make_link_key(link, "apps"), escape_placeholders(join_app_patterns(link, "apps"))},
          {make_link_key(link, "mode"), link.value("mode", "fallback")}};
}

}  // namespace

SpecResult<Properties> build_link_settings(const kube::Api& api, const std::string& ns,
                                           const Json& link) {
  const std::string secret_name = kube::get_string(link, {"secretName"});
  auto secret = read_named_secret(api, {ns, secret_name});
  if (!secret) return secret;
  const std::string& uri = (*secret)["uri"];
  const std::string& ca_certificates = (*secret)["ca.crt"];
  if (uri.empty()) return make_secret_error(secret_name, "has no key uri");
  if (const auto validation = validate_utf8(secret_name, {{"uri", uri}}); !validation)
    return std::unexpected(validation.error());
  if (const auto validation = validate_ca_certificates(secret_name, ca_certificates); !validation)
    return std::unexpected(validation.error());
  Properties properties = make_link_properties(link, uri, ca_certificates);
  if (const auto validation = settings::validate_properties(properties); !validation)
    return make_secret_error(secret_name, "has invalid link settings: " + validation.error());
  return properties;
}

std::optional<Properties> restore_link_settings(const DeliveredConfig& delivered_config,
                                                const Json& link) {
  return delivered_config
      .find_remote_registry(make_link_key(link, "url"), make_link_key(link, "ca"))
      .transform([&](const DeliveredConfig::RemoteRegistry& registry) {
        return make_link_properties(link, registry.urls, registry.ca_certificates);
      });
}

SpecResult<Properties> build_declared_settings(const Json& declaration) {
  const std::string prefix =
      fmt::format("eurekapeer.declared.{}.", kube::get_string(declaration, {"name"}));
  Properties properties;
  for (const auto& [field, value] : declaration.items()) {
    if (field != "name" && field != "metadata")
      properties[prefix + field] = value.is_string() ? escape_placeholders(value) : value.dump();
  }
  for (const auto& [key, value] : kube::get_field(declaration, {"metadata"}).items()) {
    properties[prefix + "metadata"] +=
        escape_placeholders(fmt::format("{}={},", key, value.get<std::string>()));
  }
  if (const auto validation = settings::validate_properties(properties); !validation)
    return make_spec_error("InvalidDeclared",
                           "An invalid entry of spec.declared is skipped: " + validation.error());
  return properties;
}

}  // namespace eurekapeer::peers
