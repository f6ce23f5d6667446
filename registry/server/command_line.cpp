#include "registry/server/command_line.h"

#include <CLI/CLI.hpp>

namespace eurekapeer::server {

std::expected<CommandLine, int> parse_command_line(int argc, char** argv,
                                                   const std::string& key_help) {
  CommandLine command_line;
  CLI::App app("A Eureka service registry.", "eureka-registry");
  app.set_version_flag("--version", "eureka-registry " EUREKAPEER_VERSION);
  app.add_option("--config", command_line.config_paths,
                 "A .yml or .properties file, plus the files that Spring would load from its "
                 "directory. All are watched for changes. Later files take precedence.")
      ->type_name("FILE")
      ->allow_extra_args(false);
  app.add_flag("--check", command_line.is_check_only,
               "Validate the settings and print the effective values, with secrets redacted.");
  app.add_flag("--reference", command_line.should_print_reference, "Print all keys as Markdown.");
  app.footer(
      "Settings are read from files, the environment and --key=value, in ascending priority.\n" +
      key_help);
  app.allow_extras();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return std::unexpected(app.exit(error));
  }
  command_line.property_arguments = app.remaining();
  return command_line;
}

}  // namespace eurekapeer::server
