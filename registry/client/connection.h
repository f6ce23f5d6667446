#pragma once

#include <expected>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "registry/client/failover.h"
#include "registry/net/client/http_client.h"
#include "registry/protocol/decode.h"
#include "registry/protocol/writer.h"

namespace eurekapeer::client {

// The failure of a call, after failover.
struct CallError {
  int status = 0;       // The last HTTP status, or 0 if no server responded.
  std::string message;  // Names the server and the cause, but no password.
};

template <class Value = void>
using CallResult = std::expected<Value, CallError>;

template <class Value>
[[nodiscard]] bool is_not_found(const CallResult<Value>& result) {
  return !result && result.error().status == 404;
}

// Returns the error message of `result`, or nullopt if the call succeeded.
template <class Value>
[[nodiscard]] std::optional<std::string> get_error_message(const CallResult<Value>& result) {
  return result ? std::nullopt : std::optional(result.error().message);
}

// Receives the error message of a background failure, on the thread where it occurred.
using ErrorCallback = std::function<void(const std::string&)>;

// The reply to a write that the server applied.
struct WriteReceipt {
  // Set if the write is neither replicated nor persisted, so a server crash would lose it.
  std::optional<std::string> durability_error;
};

struct ListResponse {
  protocol::Applications applications;
  std::string cursor;  // Empty unless the reply sets protocol::kCursorCookie.
};

// Sends Eureka protocol requests to one of several equivalent servers, in the order given by
// Failover. Thread-safe. Each call blocks until its reply arrives.
class Connection {
 public:
  // `urls` must contain at least one service URL, such as http://user:password@host:8761/eureka/.
  // Calls fail immediately once a stop is requested on `stop_token`.
  explicit Connection(const std::vector<net::Url>& urls,
                      const net::HttpClient::Options& options = {},
                      std::stop_token stop_token = {});

  // `hook` may edit each request just before it is sent to a server. Call before the first request.
  void set_request_hook(std::function<void(net::ClientRequest&)> hook) {
    request_hook_ = std::move(hook);
  }

  CallResult<> register_instance(const protocol::Instance& instance);

  // If the result is_not_found(), the caller must register again.
  CallResult<> send_heartbeat(const protocol::Instance& instance);

  CallResult<> cancel_registration(std::string_view app, std::string_view id);

  // An empty `status` removes the override.
  CallResult<> override_status(std::string_view app, std::string_view id,
                               std::optional<protocol::Status> status,
                               std::string_view reason = {});
  // Like override_status(), but also returns whether the write is durable.
  CallResult<WriteReceipt> write_override(std::string_view app, std::string_view id,
                                          std::optional<protocol::Status> status,
                                          std::string_view reason = {});
  // Returns the override's JSON, with author and reason. The result is_not_found() if there is no
  // override or the server is stock Eureka.
  CallResult<std::string> fetch_override(std::string_view app, std::string_view id);
  // Lists the instance at `address` as STARTING for `duration`; a zero `duration` ends the hold.
  // Stock servers do not support holds, and return 404.
  CallResult<> hold_instance(std::string_view app, std::string_view id, std::string_view address,
                             std::chrono::seconds duration);

  // If `on_instance` is set, each instance is passed to it instead of being stored in the result.
  // With the last `cursor` that either method returned, a delta omits changes already received.
  CallResult<ListResponse> fetch_applications(const protocol::InstanceCallback& on_instance = {},
                                              std::string_view cursor = {});
  CallResult<ListResponse> fetch_delta(const protocol::InstanceCallback& on_instance = {},
                                       std::string_view cursor = {});

  // The result is_not_found() if `app` has no instances.
  CallResult<ListResponse> fetch_application(std::string_view app);
  // Returns a list with one instance, unless the result is_not_found().
  CallResult<ListResponse> fetch_instance(std::string_view app, std::string_view id);

  // Fetches the application list at the path `target`.
  CallResult<ListResponse> fetch_list(std::string target,
                                      const protocol::InstanceCallback& on_instance = {},
                                      std::string_view cursor = {});

  // Fetches the raw body at `target`, a path relative to the service URL.
  CallResult<std::string> fetch_document(std::string target,
                                         protocol::Format format = protocol::Format::json);

 private:
  CallResult<net::ClientResponse> send_request(net::ClientRequest request);
  CallResult<> send_write(net::ClientRequest request);

  std::vector<net::HttpClient> servers_;
  Failover failover_;
  std::stop_token stop_token_;
  std::function<void(net::ClientRequest&)> request_hook_;
};

}  // namespace eurekapeer::client
