#pragma once

#include <expected>
#include <string>
#include <vector>

namespace eurekapeer::server {

// The parsed command-line arguments of eureka-registry.
struct CommandLine {
  std::vector<std::string> config_paths;
  std::vector<std::string>
      property_arguments;  // Arguments that match no option, such as --key=value.
  bool is_check_only = false;
  bool should_print_reference = false;
};

// `key_help` is appended to the help text. After printing help, the version or a usage error,
// returns the exit code.
std::expected<CommandLine, int> parse_command_line(int argc, char** argv,
                                                   const std::string& key_help);

}  // namespace eurekapeer::server
