#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace eurekapeer::net {

// The request that is passed to a server's handler. It stays valid until its response is complete.
struct Request {
  std::string_view method;  // HEAD is reported as GET.
  std::string_view path;    // `path` and `query` are percent-encoded.
  std::string_view query;
  std::vector<std::pair<std::string_view, std::string_view>> headers;
  std::string_view body;
  std::string remote_address;
  std::uint16_t local_port = 0;
  bool is_tls = false;

  // True if the server is at `max_connections` and accepted this connection only because it may be
  // a health probe.
  bool is_over_limit = false;

  // Returns the value of header `name`, matched case-insensitively, or an empty view if it is
  // absent.
  [[nodiscard]] std::string_view get_header(std::string_view name) const;
};

// A body in parts, which many connections can send at once without copying it.
using SharedBody = std::shared_ptr<const std::vector<std::string_view>>;

// Deferred work queues only behind other work in the same pool. Only `priority` runs at normal
// thread priority, and only work in `blocking` may wait for other servers.
enum class WorkerPool { priority, bulk, blocking };

// Returns the next part of a streamed body, or an empty string. The connection polls the stream
// after `wake_connection` is called, and every `kMaxStreamPollInterval`, but never before the
// previous part has been sent.
using BodyStream = std::function<std::string()>;

struct Response {
  int status = 200;
  std::string_view content_type;  // `content_type` must refer to a string literal.
  std::string body;
  SharedBody shared_body;  // `shared_body` is sent after `body`.
  std::string headers;     // Additional header lines, each ending in CRLF.

  // If `deferred_handler` is set, the server runs it on a worker thread of `pool` and sends its
  // result instead of this response.
  std::function<Response()> deferred_handler;
  WorkerPool pool = WorkerPool::priority;

  // If `await_headers` is set, the response is delayed, without blocking a thread, until `resume`
  // is called with more header lines. `resume` must be called once, from any thread, and does not
  // block.
  std::function<void(std::function<void(std::string)> resume)> await_headers;

  // If `open_stream` is set, the body is unbounded, and is read from the stream that it returns.
  // The stream calls `wake_connection`, from any thread, when more data is available.
  std::function<BodyStream(std::function<void()> wake_connection)> open_stream;

  static Response make_text(int status, std::string message);
  static Response make_connection_limit_error(std::size_t max_connections);
  static Response make_deferred(std::function<Response()> handler,
                                WorkerPool pool = WorkerPool::priority);
};

using RequestHandler = std::function<Response(const Request&)>;

}  // namespace eurekapeer::net
