#include "operator/command_line.h"

#include <CLI/CLI.hpp>

#include "registry/base/text.h"

namespace eurekapeer {
namespace {

void declare_options(CLI::App& app, OperatorOptions& options) {
  peers::Installation& installation = options.installation;
  app.set_version_flag("--version", "eureka-operator " EUREKAPEER_VERSION);
  app.add_option("--image", installation.image.name, "Container image of the registry pods")
      ->required();
  app.add_option("--image-pull-policy", installation.image.pull_policy)
      ->check(CLI::IsMember({"Always", "IfNotPresent", "Never"}))
      ->capture_default_str();
  app.add_option("--image-pull-secret", installation.image.pull_secrets,
                 "Name of an image pull Secret; may be repeated");
  app.add_option("--namespace", options.scope.ns,
                 "Namespace of the resources to reconcile; defaults to that of the service account "
                 "or kubeconfig context");
  app.add_option("--serve-namespace",
                 "Additional namespace to serve, and the apps that it may write; may be repeated")
      ->type_name("NAME[=APP,...]")
      ->take_all()
      ->each([&options](const std::string& option_value) {
        const auto [namespace_name, apps] = text::split_once(option_value, '=');
        options.scope.apps_by_namespace[std::string(namespace_name)] = apps.empty() ? "*" : apps;
      });
  app.add_option("--namespace-selector", options.scope.selector,
                 "Label selector for additional namespaces to serve");
  app.add_option("--client-set", installation.client_set,
                 "EurekaPeer whose client Secret is written to each served namespace");
  app.add_option("--service-monitor", installation.service_monitor,
                 "ServiceMonitor to annotate when the monitor Secret of --client-set changes");
  app.add_option("--ip-family", options.ip_family,
                 "IP family of the addresses that services register; defaults to IPv6 if the host "
                 "name resolves only to IPv6 addresses")
      ->check(CLI::IsMember({"IPv4", "IPv6"}));
  app.add_option("--revision", installation.revision,
                 "Operator revision; a set whose annotation eurekapeer.io/await-operator differs "
                 "is not reported Ready")
      ->envname("OPERATOR_REVISION");
  app.add_option("--service-account", options.service_account,
                 "ServiceAccount that owns the Lease, so that both are deleted together");
  app.add_option("--lease-seconds", options.lease_seconds,
                 "Lease duration: the failover delay after the leader crashes")
      ->check(CLI::Range(3, 600))
      ->capture_default_str();
  CLI::Option* kubeconfig =
      app.add_option("--kubeconfig", options.kubeconfig,
                     "Kubeconfig file to use instead of the pod's service account");
  app.add_option("--context", options.context, "Kubeconfig context; defaults to current-context")
      ->needs(kubeconfig);
  app.add_option("--address", options.address, "Listen address; defaults to all addresses");
  app.add_option("--port", options.port, "Listen port for /healthz, /readyz and /metrics")
      ->capture_default_str();
}

}  // namespace

std::expected<OperatorOptions, int> parse_command_line(int argc, char** argv) {
  CLI::App app("Runs Eureka registries on Kubernetes, and lists Services in them.");
  OperatorOptions options;
  declare_options(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return std::unexpected(app.exit(error));
  }
  return options;
}

}  // namespace eurekapeer
