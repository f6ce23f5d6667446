#include "registry/net/client/http_client.h"

#include <cpprest/http_client.h>
#include <fmt/format.h>
#include <openssl/err.h>
#include <pplx/threadpool.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <future>
#include <mutex>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "registry/base/text.h"
#include "registry/net/client/gunzip.h"
#include "registry/net/client/socket_meter.h"
#include "registry/net/dns.h"
#include "registry/net/dns_cache.h"

namespace eurekapeer::net {
namespace {

namespace http = web::http;

std::string describe_tls_error(int code) {
  const auto error_code = static_cast<unsigned long>(code);
  if (ERR_GET_LIB(error_code) != ERR_LIB_SSL) return "";
  switch (ERR_GET_REASON(error_code)) {
    case SSL_R_CERTIFICATE_VERIFY_FAILED:
      return "the server certificate has an untrusted CA or a mismatched host name, or is expired";
    case SSL_R_WRONG_VERSION_NUMBER: return "the port does not use TLS";
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED: return "the server requires a client certificate";
    default: break;
  }
  const char* reason = ERR_reason_error_string(error_code);
  return reason == nullptr ? "" : reason;
}

bool is_tls_alert(int code) {
  const auto error_code = static_cast<unsigned long>(code);
  return ERR_GET_LIB(error_code) == ERR_LIB_SSL &&
         ERR_GET_REASON(error_code) > SSL_AD_REASON_OFFSET &&
         ERR_GET_REASON(error_code) < SSL_AD_REASON_OFFSET + 256;
}

// cpprestsdk reports the stage of a failure only in the exception's message.
ClientResponse to_failed_response(const http::http_exception& error, bool is_tls) {
  const auto message_contains = [&](const char* substring) {
    return std::strstr(error.what(), substring) != nullptr;
  };
  const int code = error.error_code().value();
  if (code == ETIMEDOUT) return {.failure = HttpFailure::timeout};
  if (message_contains("resolv") && message_contains("address")) {
    return {.failure = HttpFailure::dns};
  }
  if (message_contains("Failed to connect")) return {.failure = HttpFailure::refused};
  // Under TLS 1.3, a server rejects a client's certificate only after the client completes the
  // handshake.
  if (message_contains("SSL handshake") || is_tls_alert(code)) {
    return {.failure = HttpFailure::tls, .detail = describe_tls_error(code)};
  }
  if (!message_contains("read HTTP status line")) {
    return {.failure = HttpFailure::transport_error, .detail = error.what()};
  }
  return {
      .failure = HttpFailure::transport_error,
      .detail = fmt::format(
          "connection closed without a response; the server may have stopped, or may require {}",
          is_tls ? "a client certificate" : "TLS")};
}

// The state of one in-flight request. Maps a stop request, a timeout or an exceeded size limit to
// cpprestsdk's cancellation.
class RequestAttempt {
 public:
  RequestAttempt(const std::stop_token& stop_token, const HttpClient::Options& options, bool is_tls)
      : max_bytes_(options.max_reply_bytes),
        inactivity_timeout_(options.timeout),
        total_timeout_(options.total_timeout.value_or(options.timeout)),
        is_tls_(is_tls),
        stop_callback_(stop_token, [this] { abort_request(HttpFailure::cancelled); }) {}

  [[nodiscard]] pplx::cancellation_token get_cancellation_token() const {
    return cancellation_source_.get_token();
  }

  void cancel_request() { abort_request(HttpFailure::cancelled); }
  void mark_timed_out() { abort_request(HttpFailure::timeout); }

  // Aborts the request if the socket's `byte_count` exceeds `received_bytes_` by more than
  // `kMaxUnreportedBytes`. cpprestsdk buffers the headers and each chunk in full before it reports
  // progress. The limit includes a margin for the kernel's buffer.
  void check_socket_bytes(std::uint64_t byte_count) {
    if (byte_count <= received_bytes_ + kMaxUnreportedBytes) return;
    has_oversized_chunk_ = true;
    abort_request(HttpFailure::too_large);
  }

  void record_received_bytes(std::size_t byte_count) {
    received_bytes_ = byte_count;
    if (byte_count > max_bytes_ + streamed_bytes_) abort_request(HttpFailure::too_large);
  }

  // Runs `read_response`, converting any exception or abort into a failed response.
  template <class ResponseReader>
  ClientResponse capture_response(ResponseReader read_response) {
    ClientResponse failed_response{.failure = HttpFailure::transport_error};
    try {
      ClientResponse reply = read_response();
      if (abort_reason_ == HttpFailure::none) return reply;
    } catch (const http::http_exception& error) {
      failed_response = to_failed_response(error, is_tls_);
    } catch (const web::uri_exception&) {
      // The exception's message is not used, as it would contain a webhook's secret.
      failed_response.detail = "invalid URL";
    } catch (const std::length_error&) {
      failed_response.failure = HttpFailure::too_large;
    } catch (const std::exception& error) {
      failed_response.detail = error.what();
    }
    if (abort_reason_ != HttpFailure::none) failed_response = {.failure = abort_reason_};
    add_exceeded_limit(failed_response);
    return failed_response;
  }

  // Precondition: the body of `response` has been received completely.
  [[nodiscard]] ClientResponse read_full_response(const http::http_response& response) const {
    ClientResponse reply{.status = response.status_code()};
    for (const auto& [name, value] : response.headers())
      reply.headers[text::to_lower(name)] = value;
    auto buffer = response.body().streambuf();
    reply.body = read_available_bytes(buffer);
    if (reply.get_header("content-encoding") == "gzip")
      reply.body = decompress_gzip(reply.body, max_bytes_);
    return reply;
  }

  // Passes a 2xx response's body to `on_data` incrementally. cpprestsdk applies no backpressure, so
  // here `max_bytes_` limits the unconsumed backlog.
  ClientResponse stream_body(const http::http_response& response,
                             const std::function<void(std::string_view)>& on_data) {
    auto buffer = response.body().streambuf();
    while (response.status_code() / 100 == 2 &&
           buffer.getc().get() != decltype(buffer)::traits::eof()) {
      const std::string data = read_available_bytes(buffer);
      streamed_bytes_ += data.size();
      on_data(data);
    }
    return read_full_response(response.content_ready().get());
  }

 private:
  // Reads only the buffered bytes, since requesting more would block.
  static std::string read_available_bytes(Concurrency::streams::streambuf<std::uint8_t>& buffer) {
    std::string bytes(buffer.in_avail(), '\0');
    if (!bytes.empty()) {
      buffer.getn(reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()).get();
    }
    return bytes;
  }

  // Sets `response.detail` to the timeout or size limit that caused `response.failure`, if any.
  void add_exceeded_limit(ClientResponse& response) const {
    if (response.failure == HttpFailure::timeout) {
      response.detail =
          abort_reason_ == HttpFailure::timeout
              ? fmt::format("the total timeout is {} ms", total_timeout_.count())
              : fmt::format("the inactivity timeout is {} ms", inactivity_timeout_.count());
    } else if (response.failure == HttpFailure::too_large) {
      response.detail = has_oversized_chunk_
                            ? fmt::format("the response headers or one chunk exceed {} bytes",
                                          kMaxUnreportedBytes)
                            : fmt::format("the limit is {} bytes", max_bytes_);
    }
  }

  void abort_request(HttpFailure reason) {
    abort_reason_ = reason;
    cancellation_source_.cancel();
  }

  static constexpr std::uint64_t kMaxUnreportedBytes = 16 << 20;

  std::size_t max_bytes_;
  std::chrono::milliseconds inactivity_timeout_;
  std::chrono::milliseconds total_timeout_;
  bool is_tls_;
  std::atomic<bool> has_oversized_chunk_ = false;
  std::atomic<std::size_t> received_bytes_ = 0;
  std::atomic<std::size_t> streamed_bytes_ = 0;
  std::atomic<HttpFailure> abort_reason_ = HttpFailure::none;
  pplx::cancellation_token_source cancellation_source_;
  std::stop_callback<std::function<void()>> stop_callback_;
};

// cpprestsdk's host name check accepts the common name even if subject alternative names exclude
// it.
void set_expected_host_name(SSL_CTX* context, const std::string& host) {
  X509_VERIFY_PARAM* verify_parameters = SSL_CTX_get0_param(context);
  const int result = is_ip_address(host)
                         ? X509_VERIFY_PARAM_set1_ip_asc(verify_parameters, host.c_str())
                         : X509_VERIFY_PARAM_set1_host(verify_parameters, host.c_str(), 0);
  if (result != 1) throw std::bad_alloc();
}

// Makes the kernel close a connection within 10 s if the remote end is unreachable. cpprestsdk
// passes `socket` before opening it.
void enable_tcp_keep_alive(boost::asio::ip::tcp::socket& socket, bool is_ipv6) {
  if (socket.is_open()) return;
  socket.open(is_ipv6 ? boost::asio::ip::tcp::v6() : boost::asio::ip::tcp::v4());
  socket.set_option(boost::asio::socket_base::keep_alive(true));
  for (const auto& [option, value] :
       {std::pair(TCP_KEEPIDLE, 4), {TCP_KEEPINTVL, 2}, {TCP_KEEPCNT, 3}}) {
    setsockopt(socket.native_handle(), IPPROTO_TCP, option, &value, sizeof value);
  }
}

void start_thread_pool() {
  crossplat::threadpool::initialize_with_threads(2);
#ifdef __SANITIZE_ADDRESS__
  // The pool's destructor leaks the tasks of finishing requests, so run the leak check before it.
  std::atexit(__lsan_do_leak_check);
#endif
}

http::client::http_client make_client(const Url& base_url, const HttpClient::Options& options,
                                      const std::string& address,
                                      const std::shared_ptr<SocketMeter>& meter) {
  static std::once_flag pool_once_flag;
  std::call_once(pool_once_flag, start_thread_pool);

  http::client::http_client_config config;
  config.set_timeout(options.timeout);
  config.set_chunksize(options.block_bytes);
  config.set_max_redirects(0);
  config.set_tlsext_sni_enabled(
      !is_ip_address(base_url.host));  // Java rejects an IP address as the TLS server name.
  config.set_ssl_context_callback(
      [tls = options.tls, host = base_url.host](boost::asio::ssl::context& ssl) {
        tls.configure_context(ssl.native_handle());
        set_expected_host_name(ssl.native_handle(), host);
      });
  if (options.tcp_keep_alive || meter) {
    config.set_nativehandle_options([is_tls = base_url.is_tls,
                                     is_ipv6 = address.find(':') != std::string::npos,
                                     meter](void* handle) {
      using Socket = boost::asio::ip::tcp::socket;
      Socket& socket = is_tls
                           ? static_cast<boost::asio::ssl::stream<Socket&>*>(handle)->next_layer()
                           : *static_cast<Socket*>(handle);
      enable_tcp_keep_alive(socket, is_ipv6);
      if (meter) meter->attach_socket(socket.native_handle());
    });
  }
  // `uri` is built from components, since a parsed IPv6 literal would keep its brackets.
  web::uri_builder uri;
  uri.set_scheme(base_url.is_tls ? "https" : "http").set_host(address).set_port(base_url.port);
  return {uri.to_uri(), config};
}

}  // namespace

struct HttpClient::Impl {
  Impl(Url url, Options client_options)
      : base_url(std::move(url)), options(std::move(client_options)) {}

  const Url base_url;
  const Options options;
  const std::string host = options.address.empty() ? base_url.host : options.address;
  DnsCache dns_cache{host};
  const std::shared_ptr<SocketMeter> meter =
      options.total_timeout ? std::make_shared<SocketMeter>() : nullptr;
  std::mutex mutex;
  std::map<std::string, http::client::http_client> clients;  // Keyed by address.

  // Tries the host's addresses until one accepts the connection. cpprestsdk's resolver is not used,
  // since it has one thread, on which a slow lookup delays every new connection of the process.
  template <class AttemptFunction>
  ClientResponse try_addresses(const std::stop_token& stop_token,
                               const AttemptFunction& try_address) {
    const std::vector<std::string> addresses = dns_cache.resolve_addresses(stop_token);
    prune_clients(addresses);
    ClientResponse reply{.failure = stop_token.stop_requested() ? HttpFailure::cancelled
                                                                : HttpFailure::dns};
    for (const std::string& address : addresses) {
      reply = try_address(address);
      if (reply.failure != HttpFailure::none) dns_cache.deprioritize_address(address);
      if (reply.failure == HttpFailure::timeout) drop_connections(address);
      if (reply.failure != HttpFailure::refused) break;
    }
    return reply;
  }

  void prune_clients(const std::vector<std::string>& addresses) {
    const std::scoped_lock lock(mutex);
    std::erase_if(clients,
                  [&](const auto& item) { return std::ranges::count(addresses, item.first) == 0; });
  }

  // If the host is down, each remaining pooled connection to `address` would also time out.
  void drop_connections(const std::string& address) {
    const std::scoped_lock lock(mutex);
    clients.erase(address);
  }

  http::client::http_client get_client(const std::string& address) {
    const std::scoped_lock lock(mutex);
    if (!clients.contains(address))
      clients.emplace(address, make_client(base_url, options, address, meter));
    return clients.at(address);
  }

  std::shared_ptr<RequestAttempt> send_request_async(
      const std::string& address, const ClientRequest& client_request,
      std::function<void(ClientResponse)> on_response, const std::stop_token& stop_token) {
    auto attempt = std::make_shared<RequestAttempt>(stop_token, options, base_url.is_tls);
    start_request(address, client_request, attempt, false)
        .then([](const http::http_response& response) { return response.content_ready(); })
        .then([attempt,
               on_response = std::move(on_response)](const pplx::task<http::http_response>& task) {
          on_response(
              attempt->capture_response([&] { return attempt->read_full_response(task.get()); }));
        });
    return attempt;
  }

  pplx::task<http::http_response> start_request(const std::string& address,
                                                const ClientRequest& client_request,
                                                const std::shared_ptr<RequestAttempt>& attempt,
                                                bool is_streaming) {
    try {
      http::http_request request(client_request.method);
      request.set_request_uri(base_url.path + client_request.target.substr(
                                                  client_request.target.starts_with('/') ? 1 : 0));
      auto& headers = request.headers();
      if (!client_request.body.empty()) {
        // The body is passed as bytes, because cpprestsdk reads a string body through a pointer of
        // the wrong type.
        request.set_body(
            std::vector<unsigned char>(client_request.body.begin(), client_request.body.end()));
        headers.set_content_type("application/json");
      }
      // TLS verifies the Host header verbatim, so with TLS the header must omit the port.
      headers["Host"] = base_url.is_tls ? base_url.host : base_url.format_authority();
      headers["User-Agent"] = "eurekapeer/" EUREKAPEER_VERSION;
      if (base_url.login) headers["Authorization"] = base_url.login->to_header();
      if (!is_streaming) headers["Accept-Encoding"] = "gzip";
      request.set_progress_handler([attempt](auto direction, std::size_t byte_count) {
        if (direction == http::message_direction::download)
          attempt->record_received_bytes(byte_count);
      });
      for (const auto& [name, value] : options.headers) headers[name] = value;
      for (const auto& [name, value] : client_request.headers) headers[name] = value;
      return get_client(address).request(request, attempt->get_cancellation_token());
    } catch (const std::exception&) {
      return pplx::task_from_exception<http::http_response>(std::current_exception());
    }
  }
};

std::string ClientResponse::get_header(const std::string& lower_case_name) const {
  const auto iterator = headers.find(lower_case_name);
  return iterator == headers.end() ? "" : iterator->second;
}

std::string ClientResponse::format_summary() const {
  const std::string detail_suffix = detail.empty() ? "" : ": " + detail;
  switch (failure) {
    case HttpFailure::none: return fmt::format("HTTP {}", status);
    case HttpFailure::dns: return "the host name does not resolve";
    case HttpFailure::refused: return "connection refused, or no route to host";
    case HttpFailure::timeout: return "timed out" + detail_suffix;
    case HttpFailure::tls: return "the TLS handshake failed" + detail_suffix;
    case HttpFailure::too_large: return "the response is too large" + detail_suffix;
    case HttpFailure::cancelled: return "cancelled";
    case HttpFailure::transport_error: break;
  }
  return "transport error: " + detail;
}

HttpClient::HttpClient(Url base_url) : HttpClient(std::move(base_url), Options{}) {}

HttpClient::HttpClient(Url base_url, const Options& options)
    : impl_(std::make_shared<Impl>(std::move(base_url), options)) {}

const Url& HttpClient::get_base_url() const {
  return impl_->base_url;
}

void HttpClient::send_request_async(const ClientRequest& client_request,
                                    std::function<void(ClientResponse)> on_response,
                                    const std::stop_token& stop_token) const {
  impl_->send_request_async(impl_->host, client_request, std::move(on_response), stop_token);
}

ClientResponse HttpClient::send_request(const ClientRequest& client_request,
                                        const std::stop_token& stop_token) const {
  const auto start_time = std::chrono::steady_clock::now();
  return impl_->try_addresses(stop_token, [&](const std::string& address) {
    auto response_promise = std::make_shared<std::promise<ClientResponse>>();
    std::future<ClientResponse> response_future = response_promise->get_future();
    const auto attempt = impl_->send_request_async(
        address, client_request,
        [response_promise](ClientResponse result) {
          response_promise->set_value(std::move(result));
        },
        stop_token);
    if (const auto& meter = impl_->meter) {
      while (response_future.wait_for(std::chrono::milliseconds(10)) ==
             std::future_status::timeout) {
        attempt->check_socket_bytes(meter->get_received_bytes());
        if (std::chrono::steady_clock::now() - start_time > impl_->options.total_timeout)
          attempt->mark_timed_out();
      }
      meter->attach_socket(-1);
    }
    return response_future.get();
  });
}

ClientResponse HttpClient::stream_response(const ClientRequest& client_request,
                                           const std::function<void(std::string_view)>& on_data,
                                           const std::stop_token& stop_token) const {
  return impl_->try_addresses(stop_token, [&](const std::string& address) {
    auto attempt =
        std::make_shared<RequestAttempt>(stop_token, impl_->options, get_base_url().is_tls);
    ClientResponse reply = attempt->capture_response([&] {
      return attempt->stream_body(
          impl_->start_request(address, client_request, attempt, true).get(), on_data);
    });
    // If `on_data` threw, cpprestsdk would keep buffering the response until the request is
    // cancelled.
    if (reply.failure != HttpFailure::none) attempt->cancel_request();
    return reply;
  });
}

}  // namespace eurekapeer::net
