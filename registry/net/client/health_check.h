#pragma once

#include <expected>

#include "registry/net/client/http_client.h"
#include "registry/net/dns_cache.h"

namespace eurekapeer::net {

// Probes a server with a GET of `path` that must return 2xx or 3xx, or with a TCP connection if
// `path` is empty.
class HealthCheck {
 public:
  static constexpr std::chrono::milliseconds kTimeout{2000};

  HealthCheck(const Url& server_url, std::string path, const TlsConfig& tls = {});

  // Blocks until the probe completes. On failure, the error string describes the cause.
  std::expected<void, std::string> probe_server(const std::stop_token& stop_token);

 private:
  std::string path_;
  DnsCache dns_cache_;
  HttpClient http_client_;
};

}  // namespace eurekapeer::net
