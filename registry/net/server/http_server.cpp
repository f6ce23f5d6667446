#include "registry/net/server/http_server.h"

#include <cassert>
#include <utility>
// Boost 1.74 needs <utility> first.
#include <algorithm>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>
#include <mutex>
#include <thread>

#include "registry/net/dns.h"
#include "registry/net/server/connection.h"

namespace eurekapeer::net {
namespace {

using namespace std::chrono_literals;
using asio::ip::tcp;

constexpr int kMaxUnsentBytes = 128 << 10;

// The number of connections accepted beyond `max_connections`. Each has a 1 s timeout to send a
// health probe.
constexpr std::size_t kMaxProbeConnections = 24;

std::string format_connection_limit_response(std::size_t max_connections) {
  const std::string body = Response::make_connection_limit_error(max_connections).body;
  return "HTTP/1.1 429 Too Many Requests\r\nConnection: close\r\nContent-Length: " +
         std::to_string(body.size()) + "\r\n\r\n" + body;
}

// Lowers `limits.max_connections` to reserve up to 256 file descriptors for peer requests and
// settings files.
ServerLimits clamp_to_file_limit(ServerLimits limits) {
  const auto max_open_files = static_cast<std::size_t>(sysconf(_SC_OPEN_MAX));
  limits.max_connections = std::min(
      limits.max_connections, max_open_files - std::min<std::size_t>(max_open_files / 2, 256));
  return limits;
}

// One thread and the connections that it serves.
class EventLoop {
 public:
  EventLoop() {
    schedule_sweep();
    thread_ = std::jthread([this] { context_.run(); });
  }
  ~EventLoop() { stop_thread(); }
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;

  asio::io_context& get_io_context() { return context_; }

  // serve_connection() must be called on `thread_`.
  template <class SocketStream, class... Arguments>
  void serve_connection(const ConnectionInfo& connection_info, Arguments&&... arguments) {
    assert(context_.get_executor().running_in_this_thread());
    auto connection =
        std::make_shared<ServerConnection<SocketStream>>(std::forward<Arguments>(arguments)...);
    connections_.push_back(*connection);
    connection->start_serving(connection_info);
  }

  void close_idle_connections() {
    asio::post(context_,
               [this] { std::ranges::for_each(connections_, &ConnectionBase::close_if_idle); });
  }

  void close_slowest_readers() {
    asio::post(context_, [this] {
      // `min_send_duration` is at least 2 s, because the first sweep may add 1 s to the send
      // duration immediately after a response starts.
      std::chrono::milliseconds min_send_duration = 2s;
      for (const ConnectionBase& connection : connections_)
        min_send_duration = std::max(min_send_duration, connection.get_send_duration() / 2);
      for (ConnectionBase& connection : connections_) {
        if (connection.get_send_duration() >= min_send_duration) connection.close_connection();
      }
    });
  }

  void stop_thread() {
    context_.stop();
    if (thread_.joinable()) thread_.join();
  }

 private:
  void schedule_sweep() {
    timer_.expires_after(1s);
    timer_.async_wait([this](ErrorCode /*error*/) {
      for (ConnectionBase& connection : connections_) connection.check_timeouts(1s);
      schedule_sweep();
    });
  }

  boost::intrusive::list<ConnectionBase, boost::intrusive::constant_time_size<false>> connections_;
  asio::io_context context_{1};
  asio::steady_timer timer_{context_};
  std::jthread thread_;
};

struct Listener {
  tcp::acceptor acceptor;
  asio::steady_timer retry_timer;
  bool is_tls;
  std::uint16_t port = 0;
  tcp::endpoint remote_endpoint;
};

tcp::endpoint bind_acceptor(tcp::acceptor& acceptor, const std::string& address,
                            std::uint16_t port) {
  tcp::endpoint endpoint(tcp::v6(), port);
  if (address.empty()) {
    ErrorCode ipv6_error;
    ipv6_error = tcp::acceptor(acceptor.get_executor()).open(tcp::v6(), ipv6_error);
    if (ipv6_error) endpoint = {tcp::v4(), port};
  } else {
    const auto addresses = resolve_host(address);
    if (!addresses || addresses->empty())
      throw boost::system::system_error(asio::error::host_not_found);
    endpoint.address(asio::ip::make_address(addresses->front()));
  }
  acceptor.open(endpoint.protocol());
  if (endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false));
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  // Accepted sockets inherit TCP_NODELAY and TCP_NOTSENT_LOWAT. Without TCP_NOTSENT_LOWAT, the
  // kernel would buffer megabytes of a list for each stalled reader.
  acceptor.set_option(tcp::no_delay(true));
  acceptor.set_option(
      asio::detail::socket_option::integer<IPPROTO_TCP, TCP_NOTSENT_LOWAT>(kMaxUnsentBytes));
  acceptor.bind(endpoint);
  acceptor.listen();
  return acceptor.local_endpoint();
}

}  // namespace

class HttpServer::Impl {
 public:
  Impl(RequestHandler handler, ServerLimits limits, unsigned thread_count)
      : server_context_{std::move(handler), clamp_to_file_limit(limits),
                        asio::thread_pool(thread_count),
                        asio::thread_pool(std::max(thread_count, 2U))},
        loops_(thread_count) {
    assert(thread_count > 0);
  }
  ~Impl() { stop_serving(0ms); }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  void configure_tls(const TlsConfig& tls, ClientAuthMode client_auth) {
    auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
    tls.configure_context(context->native_handle());
    if (client_auth != ClientAuthMode::none) {
      const bool is_required = client_auth == ClientAuthMode::need;
      context->set_verify_mode(asio::ssl::verify_peer |
                               (is_required ? asio::ssl::verify_fail_if_no_peer_cert : 0));
      // Without a session id context, OpenSSL rejects each verified client that resumes a session.
      static constexpr unsigned char kSessionId = 1;
      SSL_CTX_set_session_id_context(context->native_handle(), &kSessionId, 1);
    }
    const std::scoped_lock lock(tls_mutex_);
    tls_context_ = std::move(context);
  }

  std::expected<std::uint16_t, std::string> try_start_listening(const std::string& address,
                                                                std::uint16_t port, bool is_tls) {
    asio::io_context& context = loops_.front().get_io_context();
    Listener listener{tcp::acceptor(context), asio::steady_timer(context), is_tls};
    try {
      listener.port = port = bind_acceptor(listener.acceptor, address, port).port();
    } catch (const boost::system::system_error& error) {
      return std::unexpected(fmt::format("cannot listen on {} port {}: {}",
                                         address.empty() ? "all addresses," : address, port,
                                         error.code().message()));
    }
    asio::post(context, [this, listener = std::move(listener)]() mutable {
      accept_connection(listeners_.emplace_back(std::move(listener)));
    });
    return port;
  }

  void close_slowest_readers() { std::ranges::for_each(loops_, &EventLoop::close_slowest_readers); }

  void shed_connections() { server_context_.is_shedding = true; }

  void stop_serving(std::chrono::milliseconds drain_timeout) {
    shed_connections();
    asio::post(loops_.front().get_io_context(), [this] {
      for (Listener& listener : listeners_) listener.acceptor.close();
    });
    for (auto elapsed_time = 0ms;
         elapsed_time < drain_timeout && server_context_.connection_count > 0;
         elapsed_time += 10ms) {
      std::this_thread::sleep_for(10ms);
      std::ranges::for_each(loops_, &EventLoop::close_idle_connections);
    }
    {
      const std::scoped_lock lock(server_context_.loop_guard->mutex);
      server_context_.loop_guard->is_stopped = true;
    }
    // Deferred work posts its result to an event loop, so the workers are joined after the loops
    // stop.
    std::ranges::for_each(loops_, &EventLoop::stop_thread);
    for (const WorkerPool pool : {WorkerPool::priority, WorkerPool::bulk, WorkerPool::blocking})
      server_context_.get_workers(pool).join();
  }

 private:
  void accept_connection(Listener& listener) {
    EventLoop& loop = loops_[accepted_count_++ % loops_.size()];
    listener.acceptor.async_accept(
        loop.get_io_context(), listener.remote_endpoint, [&](ErrorCode error, Socket socket) {
          if (!listener.acceptor.is_open()) return;
          if (error) {
            // The most likely cause is file descriptor exhaustion, so retry after 50 ms.
            listener.retry_timer.expires_after(50ms);
            listener.retry_timer.async_wait(
                [&](ErrorCode /*error*/) { accept_connection(listener); });
            return;
          }
          if (server_context_.connection_count <
              server_context_.limits.max_connections + kMaxProbeConnections) {
            dispatch_connection(loop, std::move(socket), listener);
          } else if (!listener.is_tls) {
            const std::string limit_response =
                format_connection_limit_response(server_context_.limits.max_connections);
            socket.write_some(asio::buffer(limit_response.data(), limit_response.size()), error);
          }
          accept_connection(listener);
        });
  }

  void dispatch_connection(EventLoop& loop, Socket socket, const Listener& listener) {
    const ConnectionInfo connection_info{
        listener.remote_endpoint.address(), listener.port,
        server_context_.connection_count >= server_context_.limits.max_connections};
    asio::dispatch(loop.get_io_context(), [this, &loop, is_tls = listener.is_tls, connection_info,
                                           socket = std::move(socket)]() mutable {
      if (!is_tls)
        return loop.serve_connection<Socket>(connection_info, server_context_, std::move(socket));
      const std::scoped_lock lock(tls_mutex_);
      assert(tls_context_ != nullptr);
      loop.serve_connection<asio::ssl::stream<Socket>>(connection_info, server_context_,
                                                       std::move(socket), *tls_context_);
    });
  }

  ServerContext server_context_;
  std::mutex tls_mutex_;
  std::shared_ptr<asio::ssl::context> tls_context_;
  std::vector<EventLoop> loops_;
  // Only the first loop's thread accesses `listeners_` and `accepted_count_`.
  std::list<Listener> listeners_;
  std::size_t accepted_count_ = 0;
};

HttpServer::HttpServer(RequestHandler handler, ServerLimits limits, unsigned thread_count)
    : impl_(std::make_unique<Impl>(std::move(handler), limits, thread_count)) {}

HttpServer::~HttpServer() = default;

void HttpServer::configure_tls(const TlsConfig& tls, ClientAuthMode client_auth) {
  impl_->configure_tls(tls, client_auth);
}

std::expected<std::uint16_t, std::string> HttpServer::try_start_listening(
    const std::string& address, std::uint16_t port, bool is_tls) {
  return impl_->try_start_listening(address, port, is_tls);
}

std::uint16_t HttpServer::start_listening(const std::string& address, std::uint16_t port,
                                          bool is_tls) {
  const auto bound_port = try_start_listening(address, port, is_tls);
  if (!bound_port) throw std::runtime_error(bound_port.error());
  return *bound_port;
}

void HttpServer::close_slowest_readers() {
  impl_->close_slowest_readers();
}

void HttpServer::shed_connections() {
  impl_->shed_connections();
}

void HttpServer::stop_serving(std::chrono::milliseconds drain_timeout) {
  impl_->stop_serving(drain_timeout);
}

}  // namespace eurekapeer::net
