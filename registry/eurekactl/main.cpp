#include "registry/base/process.h"
#include "registry/base/text.h"
#include "registry/client/registration.h"
#include "registry/eurekactl/command_line.h"
#include "registry/eurekactl/tunnel.h"
#include "registry/net/dns.h"
#include "registry/protocol/decode.h"
#include "registry/protocol/packed.h"

namespace {

using namespace eurekapeer;
using ctl::Arguments;
using std::chrono::seconds;

ctl::ServerGroup make_server_group(const std::string& urls, const Arguments& arguments) {
  ctl::ServerGroup servers;
  for (const auto url : text::split_nonempty(urls, ',')) {
    servers.urls.push_back(net::Url::parse(text::trim_whitespace(url)));
  }
  if (servers.urls.empty()) throw std::invalid_argument("--url, --kube or EUREKA_URL is required");
  const auto read_optional_file = [](const std::string& file_path) {
    return file_path.empty() ? "" : base::read_file(file_path);
  };
  servers.options.tls = {read_optional_file(arguments.certificate_file),
                         read_optional_file(arguments.key_file),
                         read_optional_file(arguments.ca_file)};
  servers.options.headers["User-Agent"] = ctl::kUserAgent;
  if (servers.options.tls != net::TlsConfig{}) servers.options.tls.validate_config();
  return servers;
}

protocol::Instance build_instance(const Arguments& arguments) {
  if (!net::is_ip_address(arguments.ip)) {
    throw std::invalid_argument("--ip: " + text::quote_text(arguments.ip) +
                                " is not an IP address");
  }
  if (arguments.port == 0 && arguments.secure_port == 0)
    throw std::invalid_argument("--port or --secure-port is required");
  protocol::Instance instance =
      client::instance_at(arguments.target.app, arguments.ip,
                          arguments.port != 0 ? arguments.port : arguments.secure_port);
  instance.port.is_enabled = arguments.port != 0;
  if (arguments.secure_port != 0) instance.secure_port = {arguments.secure_port, true};
  if (!arguments.target.id.empty()) instance.id = arguments.target.id;
  if (!arguments.host.empty()) instance.host_name = arguments.host;
  const net::Url home_url{arguments.port == 0,
                          arguments.host.empty() ? arguments.ip : arguments.host,
                          instance.port.number};
  instance.health_check_url = arguments.health_url.starts_with('/')
                                  ? home_url.to_string() + arguments.health_url.substr(1)
                                  : arguments.health_url;
  for (const std::string& metadata_entry : arguments.metadata) {
    const auto [key, value] = text::split_once(metadata_entry, '=');
    if (key.empty() || key == metadata_entry)
      throw std::invalid_argument("--metadata must have the form KEY=VALUE; got key " +
                                  text::quote_text(key.substr(0, key.find(':'))));
    instance.metadata[std::string(key)] = value;
  }
  instance.renewal_seconds = arguments.heartbeat_seconds;
  instance.lease_seconds = 3 * arguments.heartbeat_seconds;
  protocol::validate_names(instance);  // Validate before the program starts.
  return instance;
}

int dispatch_command(const Arguments& arguments, const ctl::ServerGroup& servers) {
  const std::string& command = arguments.command_name;
  const ctl::InstanceRef target{protocol::normalize_app_name(arguments.target.app),
                                arguments.target.id};
  const ctl::OutputPrinter output{.is_json = arguments.format == "json"};
  if (command == "apps") return list_apps(servers, output);
  if (command == "get") return show_instances(servers, target, output);
  if (command == "watch")
    return watch_instances(servers, target, seconds(arguments.interval_seconds), output);
  if (command == "peers") return list_peers(servers, output);
  if (command == "callers") return list_callers(servers, arguments.filter_name, output);
  const ctl::Selection selection{target, arguments.host, arguments.pod};
  if (command == "drain") {
    return drain_instances(
        servers, selection,
        {arguments.reason, arguments.should_force, std::optional<seconds>(arguments.wait_seconds),
         std::optional<seconds>(arguments.margin_seconds)},
        output);
  }
  if (command == "undrain") return undrain_instances(servers, selection, arguments.reason, output);
  if (command == "remove") return remove_instance(servers, target, output);
  if (command == "diff")
    return diff_registries(servers, make_server_group(arguments.right_urls, arguments), output);
  if (arguments.command.empty()) throw std::invalid_argument("run requires a command after --");
  return run_program(servers, build_instance(arguments),
                     {arguments.command, !arguments.should_skip_check,
                      seconds(arguments.wait_seconds.value_or(20))});
}

// A 404 also results from a wrong URL, or from a restarted server whose clients have not yet
// re-registered. Neither case may exit with kNotFound.
int execute_command(const Arguments& arguments, const ctl::ServerGroup& servers) try {
  return dispatch_command(arguments, servers);
} catch (const ctl::ExitError& error) {
  if (error.code != ctl::kNotFound) throw;
  const protocol::InstanceKey target_key(protocol::normalize_app_name(arguments.target.app),
                                         arguments.target.id);
  bool is_listed = false;
  ctl::require_success(
      servers.open_connection().fetch_applications([&](const protocol::Instance& instance) {
        is_listed |= protocol::InstanceKey(instance.app, instance.id) == target_key;
      }));
  if (is_listed && arguments.host.empty() && arguments.pod.empty())
    throw ctl::ExitError(ctl::kFailure,
                         "inconsistent servers: instance " + text::quote_text(arguments.target.id) +
                             " is missing on one server and listed on another; try again");
  throw;
}

int report_failure(int exit_code, const std::exception& error) {
  ctl::print_error(error.what());
  return exit_code;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::optional<Arguments> arguments = ctl::parse_arguments(argc, argv);
  if (!arguments) return ctl::kSuccess;
  if (arguments->kube_target.empty())
    return execute_command(*arguments, make_server_group(arguments->urls, *arguments));
  if (arguments->command_name == "run" || arguments->command_name == "diff")
    throw std::invalid_argument(arguments->command_name +
                                " requires URLs and does not support --kube");
  return execute_command(*arguments,
                         ctl::connect_via_kubectl(arguments->kube_target, arguments->login));
} catch (const ctl::ExitError& error) {
  return report_failure(error.code, error);
} catch (const std::invalid_argument& error) {
  return report_failure(ctl::kUsageError, error);
} catch (const std::exception& error) {
  return report_failure(ctl::kFailure, error);
}
