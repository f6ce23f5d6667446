#include "registry/net/client/health_check.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <memory>
#include <system_error>

namespace eurekapeer::net {
namespace {

std::expected<void, std::string> check_tcp(const std::string& address, std::uint16_t port,
                                           std::chrono::milliseconds timeout) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* raw_address_info = nullptr;
  const int lookup_error =
      getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &raw_address_info);
  if (lookup_error != 0) return std::unexpected(gai_strerror(lookup_error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address_info(raw_address_info, freeaddrinfo);

  const int socket_fd = socket(address_info->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  // On Linux, SO_SNDTIMEO also applies to connect().
  const timeval send_timeout{timeout.count() / 1000, timeout.count() % 1000 * 1000};
  setsockopt(socket_fd, SOL_SOCKET, SO_SNDTIMEO, &send_timeout, sizeof send_timeout);
  const int error =
      connect(socket_fd, address_info->ai_addr, address_info->ai_addrlen) == 0 ? 0 : errno;
  close(socket_fd);
  if (error == 0) return {};
  if (error == EINPROGRESS)
    return std::unexpected("Connection timed out after " + std::to_string(timeout.count()) + " ms");
  return std::unexpected(std::generic_category().message(error));
}

}  // namespace

HealthCheck::HealthCheck(const Url& server_url, std::string path, const TlsConfig& tls)
    : path_(std::move(path)),
      dns_cache_(server_url.host),
      http_client_(server_url, {.timeout = kTimeout,
                                .max_reply_bytes = 1 << 20,
                                .tls = tls,
                                .total_timeout = kTimeout}) {}

std::expected<void, std::string> HealthCheck::probe_server(const std::stop_token& stop_token) {
  if (!path_.empty()) {
    const ClientResponse reply = http_client_.send_request({.target = path_}, stop_token);
    if (reply.status / 100 == 2 || reply.status / 100 == 3) return {};
    return std::unexpected(reply.format_summary());
  }
  std::expected<void, std::string> result = std::unexpected("the host name does not resolve");
  for (const std::string& address : dns_cache_.resolve_addresses(stop_token)) {
    result = check_tcp(address, http_client_.get_base_url().port, kTimeout);
    if (result || stop_token.stop_requested()) break;
  }
  return result;
}

}  // namespace eurekapeer::net
