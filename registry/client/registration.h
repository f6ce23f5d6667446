#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "registry/base/periodic_task.h"
#include "registry/client/connection.h"

namespace eurekapeer::client {

// Returns an UP instance that serves HTTP at `ip` and `port`, with an id in Spring's format.
protocol::Instance instance_at(std::string_view app, const std::string& ip, std::uint16_t port);

// Keeps an instance registered for the lifetime of this object. A background thread registers it,
// sends its heartbeats, and registers it again after a 404. Thread-safe.
class Registration {
 public:
  // Does not block. `connection` must outlive this object. Throws protocol::MalformedInput if
  // `instance` has an empty `app`, `id`, `host_name` or `ip`.
  Registration(Connection& connection, protocol::Instance instance, ErrorCallback on_error = {});

  // Waits for the request in flight, then cancels the registration.
  ~Registration();

  // Sends `status` to the registry without waiting for the next heartbeat.
  void set_status(protocol::Status status);

 private:
  std::chrono::milliseconds renew_registration();
  void report_failure(std::string_view operation, const CallResult<>& result) const;

  Connection& connection_;
  protocol::Instance instance_;
  ErrorCallback on_error_;
  std::atomic<protocol::Status> status_;
  bool is_registered_ = false;  // Whether the registry has the current `instance_`.
  std::optional<base::PeriodicTask> renewer_;
};

}  // namespace eurekapeer::client
