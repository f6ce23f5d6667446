#include "registry/eurekactl/tunnel.h"

#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cassert>
#include <csignal>
#include <thread>

#include "registry/base/process.h"
#include "registry/base/text.h"

namespace eurekapeer::ctl {
namespace {

Json get_kubernetes_object(std::string_view namespace_name, const std::string& object) {
  return Json::parse(base::capture_output(
      {"kubectl", fmt::format("--namespace={}", namespace_name), "get", object, "--output=json"},
      {}));
}

std::string get_secret_value(const Json& secret, const char* key) {
  std::string decoded_value;
  absl::Base64Unescape(secret.value("data", Json::object()).value(key, ""), &decoded_value);
  return decoded_value;
}

// Returns the local port. The kernel terminates kubectl when this process exits for any reason.
std::uint16_t forward_port(const std::string& namespace_name, const std::string& service,
                           const std::string& port_mapping) {
  std::array<int, 2> pipe_fds{};
  if (pipe2(pipe_fds.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category());
  const std::string namespace_option = "--namespace=" + namespace_name;
  if (fork() == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(pipe_fds[1], STDOUT_FILENO);
    execlp("kubectl", "kubectl", namespace_option.c_str(), "port-forward", "--address=127.0.0.1",
           service.c_str(), port_mapping.c_str(), nullptr);
    _exit(kExecFailure);
  }
  close(pipe_fds[1]);
  // The first line of kubectl's output is "Forwarding from 127.0.0.1:PORT -> ...".
  std::string line;
  for (char c = 0; read(pipe_fds[0], &c, 1) == 1 && c != '\n';) line += c;
  const auto port = text::to_number<std::uint16_t>(
      text::split_once(text::split_once(line, ':').second, ' ').first);
  if (!port) throw ExitError(kFailure, "kubectl cannot forward a port to " + service);
  // kubectl prints a line for each connection, and would block on a full pipe.
  std::thread([read_fd = pipe_fds[0]] {
    for (std::array<char, 4096> buffer{}; read(read_fd, buffer.data(), buffer.size()) > 0;) {
    }
  }).detach();
  return *port;
}

}  // namespace

ServerGroup connect_via_kubectl(const std::string& peer_set, const std::string& login) {
  assert(gettid() == getpid());
  const auto [namespace_name, peer_set_name] = text::split_once(peer_set, '/');
  if (namespace_name.empty() || peer_set_name.empty())
    throw std::invalid_argument(
        "--kube must have the form NAMESPACE/SET, such as default/eureka; got " +
        text::quote_text(peer_set.contains('@') ? "(hidden)" : peer_set));
  const Json resource =
      get_kubernetes_object(namespace_name, fmt::format("eurekapeer/{}", peer_set_name));
  const std::string service_url = resource.value(Json::json_pointer("/status/url"), "");
  if (service_url.empty() || resource.contains(Json::json_pointer("/spec/external"))) {
    throw ExitError(kFailure,
                    fmt::format("{} has no operator-managed peers", text::quote_text(peer_set)));
  }
  net::Url url = net::Url::parse(service_url);
  Json secret = get_kubernetes_object(
      namespace_name, login.empty() ? fmt::format("secret/{}-admin", peer_set_name)
                                    : fmt::format("secret/{}-login-{}", peer_set_name, login));
  url.login = {get_secret_value(secret, "username"), get_secret_value(secret, "password")};
  // The admin Secret has no CA certificates.
  if (url.is_tls && login.empty()) {
    secret = get_kubernetes_object(
        namespace_name, "secret/" + resource.value(Json::json_pointer("/spec/clients/secretName"),
                                                   fmt::format("{}-client", peer_set_name)));
  }
  url.port = forward_port(std::string(namespace_name), fmt::format("service/{}", peer_set_name),
                          fmt::format(":{}", url.port));
  return {{url},
          {.address = "127.0.0.1",
           .tls = {.ca_certificates = get_secret_value(secret, "ca.crt")},
           .headers = {{"User-Agent", kUserAgent}}}};
}

}  // namespace eurekapeer::ctl
