#include "registry/eurekactl/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <ranges>

#include "registry/base/text.h"
#include "registry/protocol/callers.h"

namespace eurekapeer::ctl {
namespace {

constexpr int kMaxWaitSeconds = 24 * 60 * 60;
constexpr const char* kFooter = R"(Specify the registry in one of two ways:
  export EUREKA_URL=http://localhost:8761/eureka/
  eurekactl --kube NAMESPACE/SET ...

`eurekactl COMMAND --help` has examples.

Exit codes: 0 success, 1 failure, 2 usage error, 3 app or instance not found,
4 the registries differ or a peer is not serving. `run` returns its command's exit code.)";

void add_seconds_option(CLI::App* command, const char* option_name, auto& destination,
                        int min_seconds, const char* help) {
  command->add_option(option_name, destination, help)
      ->type_name("SECONDS")
      ->transform(
          CLI::AsNumberWithUnit(std::map<std::string, int>{{"s", 1}, {"m", 60}}).description(""))
      ->check(CLI::Range(min_seconds, kMaxWaitSeconds).description(""))
      ->capture_default_str();
}

CLI::App* add_command(CLI::App& app, const char* command_name, const char* help,
                      std::initializer_list<const char*> examples) {
  return app.add_subcommand(command_name, help)
      ->footer(fmt::format("Examples:\n  eurekactl {}", fmt::join(examples, "\n  eurekactl ")));
}

CLI::Option* add_text_option(CLI::App* command, const char* option_name, std::string& destination,
                             const char* help) {
  const auto validate_not_empty = [](const std::string& input) {
    return input.empty() ? "must not be empty" : "";
  };
  return command->add_option(option_name, destination, help)
      ->check(CLI::Validator(validate_not_empty, ""));
}

CLI::Option* add_app_option(CLI::App* command, Arguments& arguments,
                            const char* option_name = "app") {
  return add_text_option(command, option_name, arguments.target.app, "App name (case-insensitive)");
}

CLI::Option* add_id_option(CLI::App* command, Arguments& arguments,
                           const char* option_name = "id") {
  return add_text_option(command, option_name, arguments.target.id, "Instance id");
}

void declare_common_options(CLI::App& app, Arguments& arguments) {
  app.set_version_flag("--version", "eurekactl " EUREKAPEER_VERSION);
  app.add_option("--url", arguments.urls, "Comma-separated service URLs, including the login")
      ->envname("EUREKA_URL");
  CLI::Option* kube_option =
      add_text_option(&app, "--kube", arguments.kube_target,
                      "Connect to an EurekaPeer through kubectl port-forward")
          ->type_name("NAMESPACE/SET");
  add_text_option(&app, "--login", arguments.login,
                  "Named login of the EurekaPeer to use instead of admin")
      ->needs(kube_option);
  app.add_option("--ca-file", arguments.ca_file,
                 "PEM CA certificates that replace the system trust store");
  CLI::Option* certificate_option =
      app.add_option("--certificate-file", arguments.certificate_file, "PEM client certificate");
  certificate_option->needs(
      app.add_option("--key-file", arguments.key_file, "PEM private key of the client certificate")
          ->needs(certificate_option));
  app.add_option("-o,--output", arguments.format, "Output format")
      ->check(CLI::IsMember({"table", "json"}));
  app.require_subcommand(1)->fallthrough()->footer(kFooter);
}

void declare_read_commands(CLI::App& app, Arguments& arguments) {
  add_command(app, "apps", "List the apps with their instance counts",
              {"apps", "--kube shop/eureka apps -o json"});
  CLI::App* get_command =
      add_command(app, "get", "List the instances of all apps or one app, or show one instance",
                  {"get orders", "get orders 10.0.0.7:orders:8080"});
  add_app_option(get_command, arguments);
  add_id_option(get_command, arguments);
  CLI::App* watch_command = add_command(app, "watch", "Print the instances, and then each change",
                                        {"watch orders", "watch -o json"});
  add_app_option(watch_command, arguments);
  add_seconds_option(watch_command, "--interval", arguments.interval_seconds, 1,
                     "Poll interval; an event triggers an earlier fetch");
  add_command(app, "peers", "List the server's peers and their states", {"peers"});
  const auto filter_names =
      protocol::kCallerFilters | std::views::transform(&protocol::CallerFilter::name);
  add_command(app, "callers", "List the callers that fetch lists or renew leases on any peer",
              {"callers", "callers --only previous-password"})
      ->add_option("--only", arguments.filter_name,
                   "`java` lists instances that renew through a Java server")
      ->check(CLI::IsMember(std::ranges::to<std::vector<std::string>>(filter_names)));
  CLI::App* diff_command = add_command(app, "diff", "Compare the instances of two registries",
                                       {"diff http://old:8761/eureka/ http://new:8761/eureka/"});
  diff_command->add_option("left", arguments.urls, "Service URL of the first registry")->required();
  diff_command->add_option("right", arguments.right_urls, "Service URL of the second registry")
      ->required();
}

void declare_write_commands(CLI::App& app, Arguments& arguments) {
  CLI::App* drain_command = add_command(
      app, "drain", "Take instances out of service, and wait until callers have applied the change",
      {"drain orders 10.0.0.7:orders:8080", "drain --host 10.0.0.7 --reason 'kernel update'"});
  CLI::App* undrain_command = add_command(app, "undrain", "Remove the status override of instances",
                                          {"undrain --host 10.0.0.7", "undrain orders"});
  for (CLI::App* command : {drain_command, undrain_command}) {
    add_app_option(command, arguments);
    add_id_option(command, arguments);
    add_text_option(command, "--host", arguments.host,
                    "Select instances with this host name or address");
    add_text_option(command, "--pod", arguments.pod,
                    "Select instances whose id or host name starts with this name");
    command->add_option("--reason", arguments.reason,
                        "Reason to log and to show with the override");
  }
  drain_command->add_flag("--force", arguments.should_force,
                          "Drain even if an app is left with no UP instance");
  add_seconds_option(drain_command, "--wait", arguments.wait_seconds, 0,
                     "Fixed wait once all peers have the change, instead of polling the callers");
  add_seconds_option(drain_command, "--margin", arguments.margin_seconds, 0,
                     "Cache duration of the callers' load balancers");
  CLI::App* remove_command =
      add_command(app, "remove", "Cancel a registration. A running client will register again",
                  {"remove orders 10.0.0.7:orders:8080"});
  add_app_option(remove_command, arguments)->required();
  add_id_option(remove_command, arguments)->required();
}

void declare_run_command(CLI::App& app, Arguments& arguments) {
  CLI::App* run_command = add_command(
      app, "run", "Run the program that follows --, and keep it registered until it exits",
      {"run --app orders --ip 10.0.0.7 --port 8080 -- ./orders",
       "run --app orders --ip 10.0.0.7 --port 8080 --health-url /healthz -- ./orders"});
  add_app_option(run_command, arguments, "--app")->required();
  add_id_option(run_command, arguments, "--id")->default_str("IP:app:PORT");
  run_command->add_option("--ip", arguments.ip, "IP address to register")->required();
  run_command->add_option("--port", arguments.port, "HTTP port to register")
      ->check(CLI::Range(1, 65535));
  run_command->add_option("--secure-port", arguments.secure_port, "HTTPS port to register")
      ->check(CLI::Range(1, 65535));
  run_command->add_option("--host", arguments.host,
                          "Host name to register (default: the IP address)");
  add_text_option(run_command, "--health-url", arguments.health_url,
                  "Health check URL or path to register, and to probe instead of the port");
  run_command->add_flag("--no-check", arguments.should_skip_check,
                        "Skip the health check and register as UP immediately");
  run_command
      ->add_option("--metadata", arguments.metadata,
                   "Metadata entry, such as zone=a. May be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  add_seconds_option(run_command, "--heartbeat", arguments.heartbeat_seconds, 1,
                     "Heartbeat interval. The lease duration is three intervals");
  add_seconds_option(run_command, "--wait", arguments.wait_seconds, 0,
                     "Timeout of the wait for callers before the program is stopped (default: 20)");
}

std::vector<std::string> get_command_names(CLI::App& app) {
  return std::ranges::to<std::vector<std::string>>(app.get_subcommands({}) |
                                                   std::views::transform(&CLI::App::get_name));
}

std::string format_option_names(const CLI::App& command) {
  std::string option_names;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& option_name : option->get_lnames()) option_names += " --" + option_name;
  }
  return option_names;
}

void print_completion(CLI::App& app, std::string_view shell) {
  std::string case_branches;
  for (const CLI::App* command : app.get_subcommands({})) {
    case_branches += fmt::format("      {}) words='{}' ;;\n", command->get_name(),
                                 format_option_names(*command));
  }
  fmt::print(R"script({}_eurekactl() {{
  local word words='{}'
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in
{}    esac
  done
  COMPREPLY=($(compgen -W "$words{}" -- "${{COMP_WORDS[COMP_CWORD]}}"))
}}
complete -o default -F _eurekactl eurekactl
)script",
             shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "",
             fmt::join(get_command_names(app), " "), case_branches, format_option_names(app));
}

// For a mistyped command, CLI11 only reports that a command is required.
std::string format_parse_error(CLI::App& app, const CLI::ParseError& error) {
  const std::vector<std::string> unparsed_arguments = app.remaining();
  if (!app.get_subcommands().empty() || unparsed_arguments.empty())
    return fmt::format("{}. See --help", error.what());
  const std::string nearest_command =
      std::ranges::min(get_command_names(app), {}, [&](const std::string& command_name) {
        return text::compute_edit_distance(command_name, unparsed_arguments.front());
      });
  return fmt::format("unknown command {}; the closest match is {}; see --help",
                     text::quote_text(unparsed_arguments.front()), nearest_command);
}

}  // namespace

std::optional<Arguments> parse_arguments(int argc, char** argv) {
  CLI::App app("Command-line client for eurekapeer and stock Eureka registries.", "eurekactl");
  Arguments arguments;
  declare_common_options(app, arguments);
  declare_read_commands(app, arguments);
  declare_write_commands(app, arguments);
  declare_run_command(app, arguments);
  std::string shell;
  add_command(app, "completion", "Print a shell completion script",
              {"completion bash >> ~/.bashrc"})
      ->add_option("shell", shell, "Target shell")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh"}));

  // The arguments after `run --` are not passed to CLI11, which would parse them as eurekactl
  // options.
  char** const arguments_end = argv + argc;
  char** const separator = std::find(std::find(argv, arguments_end, std::string_view("run")),
                                     arguments_end, std::string_view("--"));
  if (separator != arguments_end) arguments.command.assign(separator + 1, arguments_end);
  try {
    app.parse(static_cast<int>(separator - argv), argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw std::invalid_argument(format_parse_error(app, error));
  }
  arguments.command_name = app.get_subcommands().front()->get_name();
  if (shell.empty()) return arguments;
  print_completion(app, shell);
  return std::nullopt;
}

}  // namespace eurekapeer::ctl
