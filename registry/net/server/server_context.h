#pragma once

// This header is private to net/.

#include <utility>
// Boost 1.74 needs <utility> first.
#include <array>
#include <atomic>
#include <boost/asio/thread_pool.hpp>
#include <boost/intrusive/list.hpp>
#include <mutex>

#include "registry/net/server/http_server.h"

namespace eurekapeer::net {

// Lets a callback that may outlive the server check whether it can still post to an event loop.
struct LoopGuard {
  std::mutex mutex;
  bool is_stopped = false;
};

// The state shared by all connections of a server.
struct ServerContext {
  RequestHandler handler;
  ServerLimits limits;
  boost::asio::thread_pool priority_workers;
  boost::asio::thread_pool bulk_workers;
  boost::asio::thread_pool blocking_workers{2};
  std::atomic<bool> is_shedding = false;
  std::atomic<std::size_t> connection_count = 0;
  std::atomic<std::size_t> buffered_bytes = 0;
  std::shared_ptr<LoopGuard> loop_guard = std::make_shared<LoopGuard>();

  boost::asio::thread_pool& get_workers(WorkerPool pool) {
    return pool == WorkerPool::priority ? priority_workers
           : pool == WorkerPool::bulk   ? bulk_workers
                                        : blocking_workers;
  }
  [[nodiscard]] bool is_near_connection_limit() const {
    return connection_count > limits.max_connections / 10 * 9;
  }
};

// The event loop's interface to a connection. One check_timeouts() call per second enforces all
// timeouts, which costs less CPU time than a timer for each read and write.
class ConnectionBase : public boost::intrusive::list_base_hook<
                           boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  virtual void check_timeouts(std::chrono::milliseconds elapsed_time) = 0;
  virtual void close_if_idle() = 0;
  virtual void close_connection() = 0;

  // Returns the time spent sending the current shared body, or 0 if there is none.
  [[nodiscard]] virtual std::chrono::milliseconds get_send_duration() const = 0;

 protected:
  ~ConnectionBase() = default;
};

}  // namespace eurekapeer::net
