#pragma once

#include <cstdint>
#include <expected>
#include <string>

#include "operator/peers/controller.h"

namespace eurekapeer {

struct OperatorOptions {
  peers::Installation installation;
  NamespaceScope scope;
  std::string ip_family;
  std::string service_account;
  std::string kubeconfig;
  std::string context;
  std::string address;
  std::uint16_t port = 8081;
  int lease_seconds = 15;
};

// After printing help, the version or a usage error, returns the exit code.
std::expected<OperatorOptions, int> parse_command_line(int argc, char** argv);

}  // namespace eurekapeer
