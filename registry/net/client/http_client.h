#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "registry/net/tls.h"
#include "registry/net/url.h"

namespace eurekapeer::net {

// The reason why a request got no complete response.
enum class HttpFailure { none, dns, refused, timeout, tls, too_large, cancelled, transport_error };

struct ClientRequest {
  std::string method = "GET";
  std::string target;  // Encoded path and query, relative to the client's base URL.
  std::map<std::string, std::string> headers;
  std::string body;
};

struct ClientResponse {
  int status = 0;                              // 0 if and only if `failure` is set.
  std::map<std::string, std::string> headers;  // Names are in lower case.
  std::string body;                            // The decompressed body.
  HttpFailure failure = HttpFailure::none;
  std::string detail;  // Describes `failure`.

  [[nodiscard]] bool is_success() const { return status / 100 == 2; }
  [[nodiscard]] std::string get_header(const std::string& lower_case_name) const;

  // Returns text for a log line: "HTTP 401", or a description of `failure`.
  [[nodiscard]] std::string format_summary() const;
};

// Sends requests to one server over keep-alive connections, with Basic auth if the URL has a login.
// Follows no redirect, and may send a request twice if a reused connection was closed by the
// server. Thread-safe and cheap to copy. Requests in flight outlive the client.
class HttpClient {
 public:
  struct Options {
    std::chrono::milliseconds timeout{5000};  // Inactivity timeout. Excludes DNS resolution.
    std::size_t max_reply_bytes = std::size_t{1} << 30;
    // If `address` is set, the client connects to it, but still sends and verifies the URL's host.
    std::string address;
    TlsConfig tls;
    std::map<std::string, std::string> headers;  // The client adds `headers` to every request.
    // The maximum duration of send_request(), for use with an untrusted server. If `total_timeout`
    // is set, the response's headers and each chunk are limited to `kMaxUnreportedBytes`, and only
    // one request may be in flight.
    std::optional<std::chrono::milliseconds> total_timeout;
    // Enables TCP keep-alive probes, since a stream_response() connection may be idle.
    bool tcp_keep_alive = false;
    // stream_response() delivers a body that is not chunked only in whole blocks of `block_bytes`.
    std::size_t block_bytes = 65'536;
  };

  explicit HttpClient(Url base_url);
  HttpClient(Url base_url, const Options& options);

  // Returns immediately. `on_response` runs exactly once, on a shared thread, and must not block.
  // Prefer an IP address as the host, because this method uses cpprestsdk's single resolver thread,
  // on which a slow DNS lookup delays other new connections.
  void send_request_async(const ClientRequest& client_request,
                          std::function<void(ClientResponse)> on_response,
                          const std::stop_token& stop_token = {}) const;

  // Blocks until the response is complete.
  [[nodiscard]] ClientResponse send_request(const ClientRequest& client_request,
                                            const std::stop_token& stop_token = {}) const;

  // Blocks, passing a 2xx response's body to `on_data` incrementally, on the calling thread. Any
  // other response is returned in full. If `on_data` throws, the request fails with the exception's
  // message.
  [[nodiscard]] ClientResponse stream_response(const ClientRequest& client_request,
                                               const std::function<void(std::string_view)>& on_data,
                                               const std::stop_token& stop_token) const;

  [[nodiscard]] const Url& get_base_url() const;

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace eurekapeer::net
