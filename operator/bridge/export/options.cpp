#include "operator/bridge/export/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>

#include "registry/base/text.h"
#include "registry/protocol/instance.h"

namespace eurekapeer::bridge {
namespace {

constexpr auto kOptionNames = std::to_array<std::string_view>(
    {"app", "vip", "address", "port", "secure-port", "health-path", "health-port", "status-path",
     "pod-labels", "pod-annotations", "outside-address"});
constexpr auto kAddressKindNames = std::to_array<std::string_view>(
    {"Pod", "ClusterIP", "NodePort", "LoadBalancer", "Ingress", "HTTPRoute"});

// Aborts parsing the annotations of one Service. Caught in `ExportOptions::from_service`.
struct InvalidOption : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] void throw_invalid_option(std::string_view option, std::string_view option_value,
                                       std::string_view reason) {
  throw InvalidOption(fmt::format("invalid annotation eurekapeer.io/{}={}: {}", option,
                                  text::quote_text(option_value), reason));
}

std::string get_option(const Service& service, const std::string& option_name,
                       const std::string& fallback = "") {
  const auto iterator = service.options.find(option_name);
  const std::string& option_value =
      iterator == service.options.end() || iterator->second.empty() ? fallback : iterator->second;
  if (option_value.size() > 255 ||
      std::ranges::any_of(option_value, [](unsigned char c) { return c <= ' '; })) {
    throw_invalid_option(option_name, option_value,
                         "expected at most 255 characters and no whitespace");
  }
  return option_value;
}

std::optional<Service::Port> parse_port_option(const Service& service,
                                               const std::string& option_name) {
  const std::string option_value = get_option(service, option_name);
  if (option_value.empty()) return std::nullopt;
  auto port = find_port(service, option_value);
  if (!port) throw_invalid_option(option_name, option_value, "the Service has no such TCP port");
  return port;
}

// `is_secure_port` and `is_plain_port` use `port.protocol` if it is set, and otherwise infer the
// protocol from `port.name` or `port.number`.
bool is_secure_port(const Service::Port& port) {
  if (!port.protocol.empty())
    return port.protocol == "https" || port.protocol == "kubernetes.io/wss";
  return port.name == "https";
}

bool is_plain_port(const Service::Port& port) {
  constexpr auto kPlainProtocols =
      std::to_array<std::string_view>({"http", "kubernetes.io/h2c", "kubernetes.io/ws"});
  if (!port.protocol.empty()) return std::ranges::contains(kPlainProtocols, port.protocol);
  return port.name == "http" || port.name == "web" || (port.number == 80 && !is_secure_port(port));
}

// Spring clients prefer a secure port, but no certificate covers a pod's IP address. So
// `options.secure_port` gets a default only if `service` has no plaintext HTTP port.
void add_default_ports(const Service& service, ExportOptions& options) {
  const auto find_first_port = [&](const auto& predicate) {
    const auto iterator = std::ranges::find_if(service.ports, predicate);
    return iterator != service.ports.end() ? std::optional(*iterator) : std::nullopt;
  };
  const auto is_plain_candidate = [&](const Service::Port& port) {
    return is_plain_port(port) && port != options.secure_port;
  };
  if (!options.port)
    options.port = find_first_port(
        [&](const auto& port) { return is_plain_candidate(port) && port.name == "http"; });
  if (!options.port) options.port = find_first_port(is_plain_candidate);
  if (options.port || options.secure_port) return;
  options.secure_port = find_first_port(is_secure_port);
  if (options.secure_port) return;
  options.port = find_first_port([](const auto& port) { return port.name == "http"; });
  if (options.port) return;
  options.port = find_first_port([](const auto& port) {
                   return port.protocol.empty();
                 }).value_or(service.ports.front());
}

std::string parse_path_option(const Service& service, const std::string& option_name) {
  std::string option_value = get_option(service, option_name);
  if (!option_value.empty() && !option_value.starts_with('/'))
    throw_invalid_option(option_name, option_value, "expected a path that starts with /");
  return option_value;
}

AddressKind parse_address_kind(const char* option_name, const std::string& option_value,
                               AddressKind first_allowed_kind = AddressKind::pod) {
  const auto choices = std::span(kAddressKindNames).subspan(std::to_underlying(first_allowed_kind));
  const auto iterator = std::ranges::find_if(choices, [&](auto candidate) {
    return text::is_equal_ignoring_case(candidate, option_value);
  });
  if (iterator == choices.end())
    throw_invalid_option(option_name, option_value,
                         fmt::format("expected one of {}", fmt::join(choices, ", ")));
  return static_cast<AddressKind>(&*iterator - kAddressKindNames.data());
}

std::optional<AddressKind> parse_outside_address(const Service& service, const BridgeSpec& bridge) {
  const std::string option_value = get_option(service, "outside-address", bridge.outside_address);
  if (option_value.empty() || text::is_equal_ignoring_case(option_value, "None"))
    return std::nullopt;
  return parse_address_kind("outside-address", option_value, AddressKind::node_port);
}

std::vector<std::string> parse_key_list(const Service& service, const std::string& option_name,
                                        const std::vector<std::string>& fallback) {
  const auto iterator = service.options.find(option_name);
  if (iterator == service.options.end()) return fallback;
  std::vector<std::string> keys;
  for (const auto key : text::split_nonempty(iterator->second, ','))
    keys.emplace_back(text::trim_whitespace(key));
  return keys;
}

}  // namespace

std::optional<Service::Port> find_port(const Service& service, std::string_view name_or_number) {
  for (const Service::Port& port : service.ports) {
    if (port.name == name_or_number || std::to_string(port.number) == name_or_number) return port;
  }
  return std::nullopt;
}

std::expected<ExportOptions, std::string> ExportOptions::from_service(
    const Service& service, const BridgeSpec& bridge,
    const std::vector<std::string>& allowed_apps) try {
  if (service.is_imported) return std::unexpected("the Service was imported from Eureka");
  if (service.ports.empty()) return std::unexpected("the Service has no TCP port");
  for (const auto& [option_name, option_value] : service.options) {
    if (std::ranges::contains(kOptionNames, option_name)) continue;
    throw_invalid_option(
        option_name, option_value,
        fmt::format("unknown name; the supported names are {}", fmt::join(kOptionNames, ", ")));
  }
  const std::string app_name = get_option(service, "app", service.key.name);
  if (app_name.contains("/"))
    throw_invalid_option("app", app_name, "clients cannot look up a name with a slash");
  ExportOptions options{
      .app = protocol::normalize_app_name(app_name),
      .vip = get_option(service, "vip", text::to_lower(app_name)),
      .address = parse_address_kind("address", get_option(service, "address", bridge.address)),
      .port = parse_port_option(service, "port"),
      .secure_port = parse_port_option(service, "secure-port"),
      .health_path = parse_path_option(service, "health-path"),
      .health_port = get_option(service, "health-port"),
      .status_path = parse_path_option(service, "status-path"),
      .pod_labels = parse_key_list(service, "pod-labels", bridge.pod_labels),
      .pod_annotations = parse_key_list(service, "pod-annotations", bridge.pod_annotations),
      .outside_address = parse_outside_address(service, bridge),
      .allowed_apps = allowed_apps};
  add_default_ports(service, options);
  if (!options.health_port.empty() && options.address >= AddressKind::ingress) {
    throw_invalid_option("health-port", options.health_port,
                         "an Ingress or an HTTPRoute has only one port");
  }
  if (options.address != AddressKind::pod) parse_port_option(service, "health-port");
  const std::optional<std::string> forbidden_name = options.find_forbidden_name();
  if (!forbidden_name) return options;
  if (allowed_apps.empty())
    return std::unexpected("the namespace's annotation eurekapeer.io/apps allows no app name");
  return std::unexpected(fmt::format("the namespace may use only the app names {}, not {}",
                                     fmt::join(allowed_apps, ", "),
                                     text::quote_text(*forbidden_name)));
} catch (const InvalidOption& error) {
  return std::unexpected(error.what());
}

std::optional<std::string> ExportOptions::find_forbidden_name() const {
  const std::string app_and_vip_names = app + ',' + vip;
  for (const auto candidate : text::split_nonempty(app_and_vip_names, ',')) {
    if (!protocol::matches_any_app_pattern(allowed_apps, candidate)) return std::string(candidate);
  }
  return std::nullopt;
}

}  // namespace eurekapeer::bridge
