#pragma once

// This header is private to net/.

#include <fmt/format.h>
#include <unistd.h>

#include <utility>
// Boost 1.74 needs <utility> first.
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/stream_traits.hpp>
#include <optional>
#include <random>

#include "registry/base/log.h"
#include "registry/net/server/request_parser.h"
#include "registry/net/server/response_writer.h"
#include "registry/net/server/server_context.h"

namespace eurekapeer::net {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;

// The properties of a connection at the time it was accepted.
struct ConnectionInfo {
  asio::ip::address remote_address;
  std::uint16_t local_port = 0;
  bool is_over_limit = false;
};

// Reads requests and writes their responses sequentially, until either side closes. Pending
// operations own the object. It runs only on its socket's thread.
template <class SocketStream>
class ServerConnection final : public ConnectionBase,
                               public std::enable_shared_from_this<ServerConnection<SocketStream>> {
 public:
  template <class... TlsContexts>
  ServerConnection(ServerContext& server_context, Socket socket, TlsContexts&... tls_context)
      : server_context_(server_context), stream_(std::move(socket), tls_context...) {
    ++server_context_.connection_count;
  }
  ~ServerConnection() {
    --server_context_.connection_count;
    server_context_.buffered_bytes -= buffered_bytes_;
  }
  ServerConnection(const ServerConnection&) = delete;
  ServerConnection& operator=(const ServerConnection&) = delete;

  void start_serving(const ConnectionInfo& connection_info) {
    const asio::ip::address& remote_address = connection_info.remote_address;
    const bool is_v4_mapped = remote_address.is_v6() && remote_address.to_v6().is_v4_mapped();
    request_ = {.remote_address = is_v4_mapped ? remote_address.to_v6().to_v4().to_string()
                                               : remote_address.to_string(),
                .local_port = connection_info.local_port,
                .is_tls = !kIsPlaintext,
                .is_over_limit = connection_info.is_over_limit};
    if constexpr (kIsPlaintext) {
      start_next_request();
    } else {
      enter_phase(Phase::reading, server_context_.limits.transfer_timeout);
      stream_.async_handshake(asio::ssl::stream_base::server,
                              [self = this->shared_from_this()](ErrorCode error) {
                                error ? self->start_lingering_close() : self->start_next_request();
                              });
    }
  }

  void check_timeouts(std::chrono::milliseconds elapsed_time) override {
    const bool has_timeout = phase_ != Phase::processing && phase_ != Phase::waiting;
    if (has_timeout && remaining_time_.count() <= 0) close_connection();
    // Above 90% of `max_connections`, idle connections are closed to free capacity for new clients.
    if (remaining_time_ < server_context_.limits.idle_timeout &&
        server_context_.is_near_connection_limit())
      close_if_idle();
    // Streaming connections are closed too, since their clients can resume.
    if (body_stream_ && (server_context_.is_near_connection_limit() || server_context_.is_shedding))
      close_connection();
    remaining_time_ -= elapsed_time;
    remaining_lifetime_ -= elapsed_time;
    if (writer_.has_shared_body()) send_duration_ += elapsed_time;
  }

  void close_connection() override {
    ErrorCode ignored_error;
    stream_.lowest_layer().close(ignored_error);
    if (poll_timer_) poll_timer_->cancel();
  }

  [[nodiscard]] std::chrono::milliseconds get_send_duration() const override {
    return send_duration_;
  }

  void close_if_idle() override {
    if (phase_ == Phase::idle || (phase_ == Phase::waiting && server_context_.is_shedding))
      close_connection();
  }

 private:
  enum class Phase { idle, reading, processing, writing, waiting };

  static constexpr bool kIsPlaintext = std::is_same_v<SocketStream, Socket>;
  // A stream is polled every `kMaxStreamPollInterval` without a wake-up, and at most every
  // `kMinStreamPollInterval` with wake-ups.
  static constexpr std::chrono::seconds kMaxStreamPollInterval{5};
  static constexpr std::chrono::milliseconds kMinStreamPollInterval{50};
  static constexpr std::size_t kMinReadBytes = 2048;
  static constexpr std::size_t kMaxReadBytes = 65536;
  static constexpr std::size_t kMaxSmallBodyBytes = 16384;
  static constexpr std::size_t kMinBytesPerMillisecond = 10;

  // Returns a random 50% to 100% of `max_lifetime`, so that clients do not all reconnect at once.
  // Clients keep a connection indefinitely, so without a lifetime a new or restarted server would
  // get no connections.
  static std::chrono::milliseconds draw_lifetime(std::chrono::milliseconds max_lifetime) {
    thread_local std::minstd_rand random_engine(std::random_device{}());
    return std::chrono::milliseconds(std::uniform_int_distribution(
        max_lifetime.count() / 2, max_lifetime.count())(random_engine));
  }

  // Returns a completion handler that calls `next_step`, or on an error releases the connection.
  auto make_continuation(void (ServerConnection::*next_step)()) {
    return [self = this->shared_from_this(), next_step](ErrorCode error, auto... /*bytes*/) {
      if (!error) (*self.*next_step)();
    };
  }

  void enter_phase(Phase phase, std::chrono::milliseconds timeout) {
    phase_ = phase;
    remaining_time_ = request_.is_over_limit ? std::chrono::seconds(1) : timeout;
  }

  void start_next_request() {
    send_duration_ = {};
    parser_.emplace(request_buffer_);
    update_buffered_bytes();
    parser_->header_limit(static_cast<std::uint32_t>(server_context_.limits.max_header_bytes));
    parser_->body_limit(server_context_.limits.max_body_bytes);
    if (input_buffer_.capacity() > kMinReadBytes) input_buffer_.shrink_to_fit();
    enter_phase(Phase::idle, server_context_.limits.idle_timeout);
    parse_input();
  }

  void read_input() {
    // `read_bytes` grows with the received body, up to `kMaxReadBytes`, so that the memory
    // allocated for a client is proportional to the bytes that it has sent.
    const std::size_t read_bytes =
        std::clamp(request_buffer_.body.size(), kMinReadBytes, kMaxReadBytes);
    stream_.async_read_some(
        input_buffer_.prepare(read_bytes),
        [self = this->shared_from_this()](ErrorCode error, std::size_t byte_count) {
          self->input_buffer_.commit(byte_count);
          if (!error) self->parse_input();
        });
  }

  // Returns whether all buffered bodies are within `max_buffered_bytes`. A body of at most
  // `kMaxSmallBodyBytes`, or the only larger body, is always accepted.
  bool update_buffered_bytes() {
    const std::size_t body_bytes =
        request_buffer_.body.size() > kMaxSmallBodyBytes ? request_buffer_.body.size() : 0;
    if (body_bytes == buffered_bytes_) return true;
    const std::size_t total_bytes = server_context_.buffered_bytes +=
        body_bytes - std::exchange(buffered_bytes_, body_bytes);
    return total_bytes <= server_context_.limits.max_buffered_bytes || total_bytes == body_bytes;
  }

  void parse_input() {
    namespace http = boost::beast::http;
    ErrorCode error;
    while (!error && input_buffer_.size() > 0 && !parser_->is_done()) {
      // Some clients send a line break after a body (RFC 9112, 2.2).
      const char first_character = *static_cast<const char*>(input_buffer_.data().data());
      if (phase_ == Phase::idle && (first_character == '\r' || first_character == '\n')) {
        input_buffer_.consume(1);
        continue;
      }
      if (phase_ == Phase::idle)
        enter_phase(Phase::reading, server_context_.limits.transfer_timeout);
      input_buffer_.consume(parser_->put(input_buffer_.data(), error));
    }
    const auto& limits = server_context_.limits;
    // Beast limits neither the size of a chunk header nor that of headers received line by line.
    const bool is_header_too_large =
        request_buffer_.head.size() > limits.max_header_bytes ||
        (error == http::error::need_more && input_buffer_.size() > limits.max_header_bytes);
    if (error == http::error::header_limit || is_header_too_large) {
      reject_request(
          431, fmt::format("the URL and headers exceed {} bytes (eurekapeer.limits.header-bytes)",
                           limits.max_header_bytes));
    } else if (error == http::error::body_limit) {
      reject_request(413, fmt::format("the body exceeds {} bytes (eurekapeer.limits.body-bytes)",
                                      limits.max_body_bytes));
    } else if (error && error != http::error::need_more) {
      reject_request(400, "malformed HTTP request: " + error.message());
    } else if (!update_buffered_bytes()) {
      reject_request(
          429,
          fmt::format(
              "request body buffer limit exceeded (eurekapeer.limits.buffered-bytes): {} bytes",
              limits.max_buffered_bytes));
    } else if (parser_->is_done()) {
      handle_request();
    } else if (parser_->is_header_done() &&
               std::exchange(request_buffer_.expects_continue, false)) {
      static constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";
      asio::async_write(stream_, asio::buffer(kContinue.data(), kContinue.size()),
                        make_continuation(&ServerConnection::read_input));
    } else {
      read_input();
    }
  }

  void handle_request() {
    request_buffer_.populate_request(request_);
    is_head_request_ = request_.method == "HEAD";
    if (is_head_request_) request_.method = "GET";
    should_keep_alive_ = parser_->keep_alive() && !request_.is_over_limit;
    send_response(invoke_handler([this] { return server_context_.handler(request_); }));
  }

  void reject_request(int status, std::string reason) {
    is_head_request_ = should_keep_alive_ = false;
    request_buffer_.clear();
    update_buffered_bytes();
    send_response(Response::make_text(status, std::move(reason)));
  }

  template <class Callable>
  static Response invoke_handler(const Callable& make_response) {
    try {
      return make_response();
    } catch (const std::exception& error) {
      base::log_error("unhandled exception in a request handler: {}", error.what());
      return {.status = 500};
    }
  }

  void send_response(Response response) {
    if (response.deferred_handler)
      return defer_response(std::move(response.deferred_handler), response.pool);
    if (response.await_headers) return suspend_response(std::move(response));
    using enum ResponseWriter::ConnectionHeader;
    should_keep_alive_ = should_keep_alive_ && remaining_lifetime_.count() > 0 &&
                         !server_context_.is_shedding && !response.open_stream;
    if (response.open_stream && !is_head_request_)
      body_stream_ = response.open_stream(make_wake_callback());
    const auto keep_alive_mode = request_buffer_.is_http_1_0 ? keep_alive : omitted;
    writer_.start_response(
        std::move(response),
        should_keep_alive_ ? keep_alive_mode : ResponseWriter::ConnectionHeader::close,
        is_head_request_);
    write_output();
  }

  void defer_response(std::function<Response()> make_response, WorkerPool pool) {
    phase_ = Phase::processing;
    asio::post(server_context_.get_workers(pool),
               [self = this->shared_from_this(), make_response = std::move(make_response),
                loop_executor = stream_.get_executor(), pool]() mutable {
                 if (pool != WorkerPool::priority) lower_thread_priority();
                 asio::post(loop_executor, [self = std::move(self),
                                            response = invoke_handler(make_response)]() mutable {
                   self->send_response(std::move(response));
                 });
               });
  }

  // A timer that never expires owns the connection, so that `resume` may outlive the server.
  void suspend_response(Response response) {
    phase_ = Phase::processing;
    const auto await_headers = std::exchange(response.await_headers, nullptr);
    const auto timer = std::make_shared<asio::steady_timer>(stream_.get_executor(),
                                                            asio::steady_timer::time_point::max());
    const auto suspended_response = std::make_shared<Response>(std::move(response));
    timer->async_wait(
        [self = this->shared_from_this(), timer, suspended_response](ErrorCode /*error*/) {
          self->send_response(std::move(*suspended_response));
        });
    await_headers([weak_timer = std::weak_ptr(timer), suspended_response,
                   guard = server_context_.loop_guard,
                   loop_executor = stream_.get_executor()](const std::string& headers) {
      const std::scoped_lock lock(guard->mutex);
      if (guard->is_stopped) return;
      suspended_response->headers += headers;
      asio::post(loop_executor, [weak_timer] { weak_timer.lock()->cancel(); });
    });
  }

  // Permanently adds 10 to the calling thread's niceness, so that event loops have priority. On
  // Linux, niceness is per thread.
  static void lower_thread_priority() {
    [[maybe_unused]] thread_local const int niceness = nice(10);
  }

  void write_output() {
    if (writer_.get_pending_buffers().empty() && body_stream_) return continue_stream();
    if (writer_.get_pending_buffers().empty())
      return should_keep_alive_ ? start_next_request() : finish_connection();
    if (phase_ != Phase::writing)
      enter_phase(Phase::writing, server_context_.limits.transfer_timeout);
    auto on_sent = [self = this->shared_from_this()](ErrorCode error, std::size_t byte_count) {
      self->record_sent_bytes(byte_count);
      if (!error) self->write_output();
    };
    if constexpr (kIsPlaintext) {
      stream_.async_write_some(writer_.get_pending_buffers(), std::move(on_sent));
    } else {
      stream_.async_write_some(writer_.prepare_tls_record(), std::move(on_sent));
    }
  }

  // Every `kMinBytesPerMillisecond` bytes sent add 1 ms to `remaining_time_`, up to
  // `transfer_timeout`, so a slower reader times out and cannot retain a stale list.
  void record_sent_bytes(std::size_t byte_count) {
    writer_.consume_bytes(byte_count);
    const std::chrono::milliseconds timeout_extension(byte_count / kMinBytesPerMillisecond);
    remaining_time_ =
        std::min(remaining_time_ + timeout_extension, server_context_.limits.transfer_timeout);
  }

  void continue_stream() {
    if (server_context_.is_shedding || !stream_.lowest_layer().is_open()) return;
    phase_ = Phase::processing;
    last_poll_time_ = std::chrono::steady_clock::now();
    writer_.append_stream_data(body_stream_());
    if (!writer_.get_pending_buffers().empty()) return write_output();
    pause_stream(last_poll_time_ + kMaxStreamPollInterval);
  }

  void pause_stream(std::chrono::steady_clock::time_point deadline) {
    phase_ = Phase::waiting;
    if (!poll_timer_) poll_timer_.emplace(stream_.get_executor());
    poll_timer_->expires_at(deadline);
    poll_timer_->async_wait([self = this->shared_from_this()](ErrorCode error) {
      if (!error && self->phase_ == Phase::waiting) self->continue_stream();
    });
  }

  std::function<void()> make_wake_callback() {
    return [weak_self = this->weak_from_this(), loop_executor = stream_.get_executor()] {
      asio::post(loop_executor, [weak_self] {
        const auto self = weak_self.lock();
        if (!self || self->phase_ != Phase::waiting) return;
        self->pause_stream(self->last_poll_time_ + kMinStreamPollInterval);
      });
    };
  }

  void finish_connection() {
    if (!parser_->is_done() || input_buffer_.size() > 0) start_lingering_close();
  }

  // Closing with unread input would reset the connection, which could discard the last response or
  // TLS alert.
  void start_lingering_close() {
    ErrorCode ignored_error;
    stream_.lowest_layer().shutdown(Socket::shutdown_send, ignored_error);
    enter_phase(Phase::idle, std::chrono::seconds(2));
    discard_input();
  }

  void discard_input() {
    boost::beast::get_lowest_layer(stream_).async_read_some(
        input_buffer_.prepare(kMinReadBytes), make_continuation(&ServerConnection::discard_input));
  }

  ServerContext& server_context_;
  SocketStream stream_;
  boost::beast::flat_buffer input_buffer_;
  RequestBuffer request_buffer_;
  std::optional<RequestParser> parser_;
  Request request_;
  ResponseWriter writer_;
  // `body_stream_`, `last_poll_time_` and `poll_timer_` are used only for a streamed body.
  net::BodyStream body_stream_;
  std::chrono::steady_clock::time_point last_poll_time_;
  std::optional<asio::steady_timer> poll_timer_;
  Phase phase_ = Phase::idle;
  std::chrono::milliseconds remaining_time_{};
  std::chrono::milliseconds remaining_lifetime_ =
      draw_lifetime(server_context_.limits.max_connection_lifetime);
  std::chrono::milliseconds send_duration_{};
  std::size_t buffered_bytes_ = 0;  // This connection's part of the server's `buffered_bytes`.
  bool should_keep_alive_ = false;
  bool is_head_request_ = false;
};

}  // namespace eurekapeer::net
