#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "registry/base/process.h"
#include "registry/net/tls.h"
#include "registry/net/url.h"

namespace eurekapeer::kube {

// The address of an API server and the credentials for it. `from_service_account` and
// `from_kubeconfig` throw std::exception on failure.
struct RestConfig {
  // A program that prints credentials, as used by cloud providers.
  struct ExecPlugin {
    std::vector<std::string> command;
    std::map<std::string, std::string> environment;
    std::string api_version;
  };

  net::Url server;
  std::string
      address;  // The address to connect to, if not `server.host`, which the certificate must name.
  net::TlsConfig tls;
  std::string token;
  std::filesystem::path token_file;  // `token_file` takes precedence over `token`.
  std::optional<ExecPlugin> plugin;
  std::string ns;

  // Uses the service account of the current pod.
  static RestConfig from_service_account(const std::map<std::string, std::string>& environment);

  // An empty `context` selects current-context. `read_file` also reads the files that `file`
  // references.
  using FileReader = std::function<std::string(const std::filesystem::path&)>;
  static RestConfig from_kubeconfig(const std::filesystem::path& file, const std::string& context,
                                    const FileReader& read_file = base::read_file);
};

}  // namespace eurekapeer::kube
