#include "operator/peers/secrets.h"

#include <fmt/format.h>

#include <ranges>

#include "operator/kube/applier.h"
#include "operator/peers/config.h"
#include "registry/base/text.h"
#include "registry/protocol/client_profile.h"

namespace eurekapeer::peers {
namespace {

constexpr const char* kServiceUrlsKey = "eureka.client.service-url.defaultZone";
constexpr const char* kPeerGroupPrefix = "eurekapeer.peers.groups.";
constexpr const char* kPreferIpAddressKey = "eureka.instance.prefer-ip-address";

// A pod's host name does not resolve outside the pod, so a service must register its IP address.
Properties build_address_properties(bool is_ipv6_only) {
  if (!is_ipv6_only) return {{kPreferIpAddressKey, "true"}};
  // Spring reads only IPv4 addresses from interfaces. With all interfaces ignored, it resolves the
  // host name, which gives the pod's address. Callers concatenate host and port, so the address
  // needs brackets. Spring Cloud Edgware names the property `spring.cloud.client.ipAddress`.
  const std::string address = "${spring.cloud.client.ip-address:${spring.cloud.client.ipAddress}}";
  return {{kPreferIpAddressKey, "false"},
          {"spring.cloud.inetutils.ignored-interfaces", ".*"},
          {"eureka.instance.hostname", '[' + address + ']'}};
}

std::string join_urls(const std::vector<net::Url>& urls) {
  return fmt::to_string(
      fmt::join(urls | std::views::transform(&net::Url::to_string_with_login), ","));
}

std::string join_urls_with_login(std::vector<net::Url> urls, const net::BasicCredentials& login) {
  for (net::Url& url : urls) url.login = login;
  return join_urls(urls);
}

const char* get_network_name(bool is_outside) {
  return is_outside ? "outside" : "inside";
}

// Returns the environment variable name for `property`, in the format that every Spring Boot
// release reads. A variable in any other name format takes precedence.
std::string to_variable_name(std::string property) {
  std::ranges::replace_if(property, [](char c) { return c == '.' || c == '-'; }, '_');
  return text::to_upper(property);
}

// Returns the environment variables that configure a Spring service as a client of `set`.
Properties build_spring_variables(const PeerSet& set, const std::string& uri, bool is_ipv6_only) {
  Properties default_properties = protocol::build_client_profile(set.get_fetch_interval());
  default_properties.merge(build_address_properties(is_ipv6_only));
  Properties properties = default_properties;
  protocol::apply_overrides(properties, set.get_client_properties());
  properties[kServiceUrlsKey] = uri;

  // Properties that are not in `default_properties` keep their names, since map keys are
  // case-sensitive.
  Properties variables;
  for (const auto& [property_name, property_value] : properties) {
    variables[default_properties.contains(property_name) ? to_variable_name(property_name)
                                                         : property_name] = property_value;
  }
  // Some shells drop a variable whose name has dots, and some services import only
  // `SPRING_APPLICATION_JSON`.
  Json json{{kServiceUrlsKey, uri}};
  for (const auto& [property_name, property_value] : build_address_properties(is_ipv6_only)) {
    if (!properties.contains(property_name)) continue;
    json[property_name] = property_name == kPreferIpAddressKey
                              ? Json(properties[property_name] == "true")
                              : Json(properties[property_name]);
  }
  variables["SPRING_APPLICATION_JSON"] = json.dump();
  return variables;
}

}  // namespace

MeshUsers make_standard_users() {
  return {{kAdminUser, {"admin"}},
          {kClientUser, {"client"}},
          {kBridgeUser, {"client"}},
          {kMonitorUser, {"reader"}}};
}

std::string make_external_user_name(const PeerSet& set) {
  return "peer-" + set.key.name;
}

Json build_login_secret(const PeerSet& set, const net::BasicCredentials& login) {
  return kube::set_secret_data(set.make_labeled_object(kube::kSecret, "-" + login.user),
                               {{"username", login.user}, {"password", login.password}});
}

Json build_named_login_secret(const PeerSet& set, const net::BasicCredentials& login,
                              const std::vector<net::Url>& urls,
                              const std::string& ca_certificates) {
  Properties secret_data{{"username", login.user},
                         {"password", login.password},
                         {"uri", join_urls_with_login(urls, login)}};
  if (!ca_certificates.empty()) secret_data["ca.crt"] = ca_certificates;
  return kube::set_secret_data(set.make_labeled_object(kube::kSecret, "-login-" + login.user),
                               secret_data);
}

Json build_client_secret(const PeerSet& set, const std::string& ns,
                         const net::BasicCredentials& login, const std::string& ca_certificates,
                         bool is_ipv6_only) {
  const std::string uri = join_urls_with_login({set.get_url()}, login);
  Properties secret_data = build_spring_variables(set, uri, is_ipv6_only);
  secret_data["type"] = "eureka";
  secret_data["uri"] = uri;
  if (!set.get_tls_secret_name().empty()) {
    secret_data.insert({{"tls-uri", join_urls_with_login({set.get_url(true)}, login)},
                        {"ca.crt", ca_certificates}});
  }
  Json secret = set.make_labeled_object(kube::kSecret, kClientSuffix);
  secret["metadata"]["name"] = set.get_client_secret_name();
  secret["metadata"]["namespace"] = ns;
  secret["metadata"]["labels"][kube::kOperatorNamespaceLabel] = set.key.ns;
  return kube::set_secret_data(secret, secret_data);
}

Json build_external_secret(const PeerSet& external_set, const std::vector<net::Url>& urls,
                           const net::BasicCredentials& login) {
  return kube::set_secret_data(external_set.make_owned_object(kube::kSecret, "-peer"),
                               {{"username", login.user},
                                {"password", login.password},
                                {"uri", join_urls_with_login(urls, login)}});
}

Json build_logins_secret(const PeerSet& set, const MeshUsers& users, const Keyring& keyring,
                         const std::map<std::string, RegistryServers>& external_servers,
                         Properties settings) {
  for (const auto& [user_name, user] : users) {
    const std::string prefix = "eurekapeer.auth.users." + user_name;
    const auto [newest_password, older_password] = keyring.get_accepted_passwords(user_name);
    settings.insert({{prefix + ".password", escape_placeholders(newest_password)},
                     {prefix + ".previous-password", escape_placeholders(older_password)},
                     {prefix + ".role", user.role},
                     {prefix + ".apps", escape_placeholders(user.apps)},
                     {prefix + ".reads", escape_placeholders(user.readable_apps)},
                     {prefix + ".network", get_network_name(user.is_outside)}});
  }
  const auto [newest_password, older_password] = keyring.get_accepted_passwords(kMeshKeyName);
  settings["eurekapeer.mesh.secret"] = escape_placeholders(newest_password);
  settings["eurekapeer.mesh.previous-secret"] = escape_placeholders(older_password);
  for (const auto& [set_name, servers] : external_servers) {
    if (servers.urls.empty()) continue;
    const std::string prefix = kPeerGroupPrefix + set_name;
    settings.insert({{prefix + ".urls", join_urls(servers.urls)},
                     {prefix + ".ca", escape_placeholders(servers.ca_certificates)},
                     {prefix + ".network", get_network_name(servers.is_outside)}});
  }
  return kube::set_secret_data(set.make_owned_object(kube::kSecret, kLoginsSuffix),
                               {{kLoginsFile, serialize_properties(settings)},
                                {kLegacyLinksFile, serialize_properties({})}});
}

std::optional<ExternalLogin> restore_external_login(const DeliveredConfig& delivered_config,
                                                    const std::string& external_set) {
  const std::string prefix = kPeerGroupPrefix + external_set;
  const auto registry = delivered_config.find_remote_registry(prefix + ".urls", prefix + ".ca");
  if (!registry) return std::nullopt;
  const auto urls = parse_url_list(registry->urls);
  if (!urls || urls->empty()) return std::nullopt;
  return ExternalLogin{urls->front().login, registry->ca_certificates};
}

}  // namespace eurekapeer::peers
