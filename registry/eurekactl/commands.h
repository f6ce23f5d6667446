#pragma once

#include <chrono>
#include <stdexcept>
#include <string>
#include <vector>

#include "registry/client/connection.h"
#include "registry/eurekactl/output.h"

namespace eurekapeer::ctl {

inline constexpr const char* kUserAgent = "eurekactl/" EUREKAPEER_VERSION;

// Exit codes.
inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kUsageError = 2;
inline constexpr int kNotFound = 3;
inline constexpr int kMismatch = 4;
inline constexpr int kUnconfirmed = 5;
inline constexpr int kNotDurable = 6;
inline constexpr int kExecFailure = 127;

// Terminates the program, printing `message` and returning `exit_code`.
struct ExitError : std::runtime_error {
  ExitError(int exit_code, const std::string& message) : runtime_error(message), code(exit_code) {}

  int code;
};

// Returns the value of `result`. Throws ExitError if the call failed.
template <class Value>
Value require_success(client::CallResult<Value> result) {
  if (!result) throw ExitError(kFailure, result.error().message);
  return *std::move(result);
}

// The URLs of equivalent servers, and the HTTP client options for them.
struct ServerGroup {
  std::vector<net::Url> urls;
  net::HttpClient::Options options;

  [[nodiscard]] client::Connection open_connection() const {
    return client::Connection(urls, options);
  }
};

// The app and instance id that a command targets. An empty field matches all.
struct InstanceRef {
  std::string app;  // The normalized, upper-case app name.
  std::string id;

  // Like require_success(), but throws the not-found error if `result` is a 404.
  template <class Value>
  Value require_found(client::CallResult<Value> result) const {
    if (is_not_found(result)) throw make_not_found_error();
    return require_success(std::move(result));
  }

  [[nodiscard]] ExitError make_not_found_error() const;
};

// The filter that selects instances to drain or undrain. An empty field matches all.
struct Selection {
  InstanceRef target;
  std::string host;  // A host name or an address.
  std::string pod;
};

// Each command returns its exit code, or throws ExitError.

int list_apps(const ServerGroup& servers, const OutputPrinter& output);
int show_instances(const ServerGroup& servers, const InstanceRef& target,
                   const OutputPrinter& output);
int watch_instances(const ServerGroup& servers, const InstanceRef& target,
                    std::chrono::seconds interval, const OutputPrinter& output);
int diff_registries(const ServerGroup& left, const ServerGroup& right, const OutputPrinter& output);

int list_peers(const ServerGroup& servers, const OutputPrinter& output);
int list_callers(const ServerGroup& servers, const std::string& filter_name,
                 const OutputPrinter& output);

struct DrainOptions {
  std::string reason;
  bool should_force = false;                          // Allows draining an app's last UP instance.
  std::optional<std::chrono::seconds> wait_duration;  // If set, replaces the polling of callers.
  std::optional<std::chrono::seconds> margin;         // Cache duration of load balancers.
};

int drain_instances(const ServerGroup& servers, const Selection& selection,
                    const DrainOptions& options, const OutputPrinter& output);
int undrain_instances(const ServerGroup& servers, const Selection& selection,
                      const std::string& reason, const OutputPrinter& output);
int remove_instance(const ServerGroup& servers, const InstanceRef& target,
                    const OutputPrinter& output);

struct ChildProgram {
  std::vector<std::string> command;
  // If true, the instance is UP only while its `health_check_url` (or its port, if the URL is
  // empty) responds.
  bool has_health_check = true;
  std::chrono::seconds max_wait_duration{};  // The timeout of wait_for_callers() at shutdown.
};

// Call on the main thread, before any other thread starts.
int run_program(const ServerGroup& servers, protocol::Instance instance,
                const ChildProgram& program);

}  // namespace eurekapeer::ctl
