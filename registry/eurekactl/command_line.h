#pragma once

#include <optional>

#include "registry/eurekactl/commands.h"

namespace eurekapeer::ctl {

// The parsed command-line arguments.
struct Arguments {
  std::string command_name;
  std::string urls;
  std::string right_urls;
  std::string kube_target;
  std::string login;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  std::string format = "table";
  InstanceRef target;
  int interval_seconds = 2;
  std::optional<int> wait_seconds;
  std::optional<int> margin_seconds;
  std::string filter_name = "all";
  std::string pod;
  std::string reason;
  bool should_force = false;
  std::string ip;
  std::string host;
  std::uint16_t port = 0;
  std::uint16_t secure_port = 0;
  std::string health_url;
  bool should_skip_check = false;
  std::vector<std::string> metadata;
  int heartbeat_seconds = protocol::kDefaultRenewalSeconds;
  std::vector<std::string> command;
};

// Returns nullopt after printing help, the version or a completion script. Throws
// std::invalid_argument on invalid usage.
std::optional<Arguments> parse_arguments(int argc, char** argv);

}  // namespace eurekapeer::ctl
