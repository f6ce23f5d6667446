#include "operator/kube/rest_config.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <stdexcept>
#include <utility>

namespace eurekapeer::kube {
namespace {

namespace fs = std::filesystem;

std::string get_yaml_string(const YAML::Node& node, const std::string& key) {
  return node[key] ? node[key].as<std::string>() : "";
}

// `section` is "cluster", "context" or "user".
YAML::Node find_named_entry(const YAML::Node& config, const std::string& section,
                            const std::string& entry_name) {
  for (const YAML::Node& candidate : config[section + 's']) {
    if (get_yaml_string(candidate, "name") == entry_name) return candidate[section];
  }
  throw std::runtime_error(fmt::format("the kubeconfig has no {} named '{}'", section, entry_name));
}

// Returns the PEM text for `key`, from its inline `-data` field or else from its file.
std::string read_pem(const YAML::Node& node, const std::string& key, const fs::path& directory,
                     const RestConfig::FileReader& read_file) {
  if (const std::string encoded_pem = get_yaml_string(node, key + "-data"); !encoded_pem.empty()) {
    std::string decoded_pem;
    if (!absl::Base64Unescape(encoded_pem, &decoded_pem)) {
      throw std::runtime_error("kubeconfig key '" + key + "-data' is not valid Base64");
    }
    return decoded_pem;
  }
  const std::string file = get_yaml_string(node, key);
  return file.empty() ? "" : read_file(directory / file);
}

RestConfig::ExecPlugin read_plugin(const YAML::Node& exec, const fs::path& directory) {
  const fs::path program = get_yaml_string(exec, "command");
  RestConfig::ExecPlugin plugin{
      .command = {program.has_parent_path() ? directory / program : program},
      .api_version = get_yaml_string(exec, "apiVersion")};
  for (const YAML::Node& argument : exec["args"])
    plugin.command.push_back(argument.as<std::string>());
  for (const YAML::Node& variable : exec["env"]) {
    plugin.environment[get_yaml_string(variable, "name")] = get_yaml_string(variable, "value");
  }
  return plugin;
}

RestConfig read_context(const YAML::Node& config, const std::string& context_name,
                        const fs::path& directory, const RestConfig::FileReader& read_file) {
  const YAML::Node context = find_named_entry(config, "context", context_name);
  const YAML::Node cluster =
      find_named_entry(config, "cluster", get_yaml_string(context, "cluster"));
  const YAML::Node user = find_named_entry(config, "user", get_yaml_string(context, "user"));
  // Ignoring an unsupported key would use a different route or identity than the file specifies.
  for (const char* key : {"auth-provider", "username", "as", "proxy-url"}) {
    if (user[key] || cluster[key]) {
      throw std::runtime_error(fmt::format("kubeconfig key '{}' is not supported", key));
    }
  }

  RestConfig rest_config{
      .server = net::Url::parse(get_yaml_string(cluster, "server")),
      .tls = {.certificate = read_pem(user, "client-certificate", directory, read_file),
              .key = read_pem(user, "client-key", directory, read_file),
              .ca_certificates = read_pem(cluster, "certificate-authority", directory, read_file)},
      .token = get_yaml_string(user, "token"),
      .ns = context["namespace"].as<std::string>("default")};
  if (user["exec"]) rest_config.plugin = read_plugin(user["exec"], directory);
  if (const std::string file = get_yaml_string(user, "tokenFile"); !file.empty()) {
    rest_config.token_file = directory / file;
  }
  if (const std::string host = get_yaml_string(cluster, "tls-server-name"); !host.empty()) {
    rest_config.address = std::exchange(rest_config.server.host, host);
  }
  return rest_config;
}

}  // namespace

RestConfig RestConfig::from_service_account(const std::map<std::string, std::string>& environment) {
  const auto host = environment.find("KUBERNETES_SERVICE_HOST");
  const auto port = environment.find("KUBERNETES_SERVICE_PORT");
  if (host == environment.end() || port == environment.end()) {
    throw std::runtime_error(
        "KUBERNETES_SERVICE_HOST or KUBERNETES_SERVICE_PORT is not set; outside a pod, pass "
        "--kubeconfig");
  }
  const fs::path account_directory = "/var/run/secrets/kubernetes.io/serviceaccount";
  return {.server = {.is_tls = true,
                     .host = host->second,
                     .port = static_cast<std::uint16_t>(std::stoi(port->second))},
          .tls = {.ca_certificates = base::read_file(account_directory / "ca.crt")},
          .token_file = account_directory / "token",
          .ns = base::read_file(account_directory / "namespace")};
}

RestConfig RestConfig::from_kubeconfig(const fs::path& file, const std::string& context,
                                       const FileReader& read_file) {
  const std::string content = read_file(file);
  try {
    const YAML::Node config = YAML::Load(content);
    return read_context(config,
                        context.empty() ? get_yaml_string(config, "current-context") : context,
                        file.parent_path(), read_file);
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace eurekapeer::kube
