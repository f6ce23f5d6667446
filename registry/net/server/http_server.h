#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <expected>
#include <memory>
#include <string>

#include "registry/net/server/http.h"
#include "registry/net/tls.h"

namespace eurekapeer::net {

struct ServerLimits {
  std::size_t max_header_bytes = std::size_t{32} << 10;
  std::size_t max_body_bytes = std::size_t{16} << 20;
  // The maximum total size of the buffered request bodies that exceed `kMaxSmallBodyBytes`.
  std::size_t max_buffered_bytes = std::size_t{128} << 20;
  std::size_t max_connections = 50'000;
  // The timeout for receiving a request, and for a stalled response.
  std::chrono::milliseconds transfer_timeout{30'000};
  // The timeout between two requests on a connection.
  std::chrono::milliseconds idle_timeout{120'000};
  // A connection closes at the first response after a random 50% to 100% of
  // `max_connection_lifetime`.
  std::chrono::milliseconds max_connection_lifetime{1'200'000};
};

enum class ClientAuthMode { none, want, need };

// An HTTP/1.1 server with an event loop on each of its threads, any of which may call the handler.
class HttpServer {
 public:
  explicit HttpServer(RequestHandler handler, ServerLimits limits = {}, unsigned thread_count = 1);
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  // Sets the TLS configuration for new connections. Throws std::runtime_error if `tls` is invalid.
  void configure_tls(const TlsConfig& tls, ClientAuthMode client_auth);

  // Starts serving and returns the bound port, which is ephemeral if `port` is 0. An empty
  // `address` binds all IPv4 and IPv6 addresses. Fails if the address cannot be bound.
  [[nodiscard]] std::expected<std::uint16_t, std::string> try_start_listening(
      const std::string& address, std::uint16_t port, bool is_tls = false);
  // Like try_start_listening(), but throws std::runtime_error on failure.
  std::uint16_t start_listening(const std::string& address, std::uint16_t port,
                                bool is_tls = false);

  // In each event loop, closes the connections whose get_send_duration() is at least 2 s and at
  // least half of the maximum.
  void close_slowest_readers();

  // Makes every later response close its connection, which moves clients to other servers.
  void shed_connections();

  // Stops accepting connections, and waits up to `drain_timeout` for requests in flight.
  void stop_serving(std::chrono::milliseconds drain_timeout);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace eurekapeer::net
