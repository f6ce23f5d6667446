#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cassert>
#include <csignal>
#include <future>
#include <system_error>
#include <thread>

#include "registry/base/process.h"
#include "registry/client/registration.h"
#include "registry/eurekactl/caller_wait.h"
#include "registry/eurekactl/commands.h"
#include "registry/net/client/health_check.h"

namespace eurekapeer::ctl {

namespace {

using namespace std::chrono_literals;
using protocol::Status;

// kDeregistrationTimeout allows failover from one unresponsive server within the child's
// termination grace period.
constexpr std::chrono::seconds kDeregistrationTimeout{8};
constexpr int kDownFailureThreshold = 2;
constexpr int kStartupFailureThreshold = 50;

pid_t spawn_child(const std::vector<std::string>& command) try {
  unsetenv("EUREKA_URL");  // EUREKA_URL may contain credentials.
  return base::spawn_process(command);
} catch (const std::system_error& error) {
  throw ExitError(kExecFailure, error.what());
}

// Throws std::invalid_argument if `instance.health_check_url` is malformed.
net::HealthCheck make_health_check(const protocol::Instance& instance, const net::TlsConfig& tls) {
  const std::string& url = instance.health_check_url;
  if (url.empty()) return {{.host = instance.ip, .port = instance.port.number}, ""};
  const std::size_t path_index = std::min(url.find('/', url.find("//") + 2), url.size());
  return {net::Url::parse(url.substr(0, path_index) + '/'),
          path_index < url.size() ? url.substr(path_index) : "/", tls};
}

// The program's registration, whose status tracks the health check.
class HealthCheckedRegistration {
 public:
  HealthCheckedRegistration(client::Connection& connection, protocol::Instance instance,
                            net::HealthCheck* health_check)
      : was_up_(health_check == nullptr),
        registration_(std::in_place, connection, std::move(instance),
                      [this](const std::string& error) {
                        has_request_failed_ = true;
                        print_error(error);
                      }) {
    if (health_check != nullptr)
      checker_.emplace(
          [this, health_check] { return handle_check_result(health_check->probe_server({})); });
  }

  // Returns true if callers may have cached the instance and the cancellation succeeded.
  bool cancel_registration() {
    checker_.reset();
    has_request_failed_ = false;
    registration_.reset();
    return was_up_ && !has_request_failed_;
  }

 private:
  std::chrono::milliseconds handle_check_result(const std::expected<void, std::string>& result) {
    failure_count_ = result ? 0 : failure_count_ + 1;
    was_up_ |= result.has_value();
    if (result) registration_->set_status(Status::up);
    if (failure_count_ == (was_up_ ? kDownFailureThreshold : kStartupFailureThreshold)) {
      print_error("health check failed: " + result.error());
      if (was_up_) registration_->set_status(Status::down);
    }
    return was_up_ ? 2000ms : 200ms;
  }

  bool was_up_;
  int failure_count_ = 0;                         // Counts consecutive health check failures.
  std::atomic<bool> has_request_failed_ = false;  // Set when a registry request fails.
  std::optional<client::Registration> registration_;
  std::optional<base::PeriodicTask> checker_;
};

// Returns true if `task` finished within `timeout`. Otherwise requests a stop on `stop_source`.
bool run_with_timeout(std::chrono::seconds timeout, std::stop_source& stop_source,
                      const std::function<void()>& task) {
  const auto result = std::async(std::launch::async, task);
  if (result.wait_for(timeout) == std::future_status::ready) return true;
  stop_source.request_stop();
  return false;
}

// Leaves the child unreaped, so that `child_pid` cannot be reused by another process.
std::optional<int> poll_exit_code(pid_t child_pid) {
  siginfo_t child_info{};
  waitid(P_PID, child_pid, &child_info, WEXITED | WNOHANG | WNOWAIT);
  if (child_info.si_pid == 0) return std::nullopt;
  return child_info.si_code == CLD_EXITED ? child_info.si_status : 128 + child_info.si_status;
}

}  // namespace

int run_program(const ServerGroup& servers, protocol::Instance instance,
                const ChildProgram& program) {
  assert(gettid() == getpid());
  // If SIGCHLD were inherited as ignored, the child's exit would not be reported.
  std::ignore = std::signal(SIGCHLD, SIG_DFL);
  sigset_t signal_set;
  sigemptyset(&signal_set);
  for (const int signal_number : {SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2}) {
    sigaddset(&signal_set, signal_number);
  }
  pthread_sigmask(SIG_BLOCK, &signal_set, nullptr);

  std::stop_source request_stop_source;
  client::Connection connection(servers.urls, servers.options, request_stop_source.get_token());
  net::HealthCheck health_check = make_health_check(instance, servers.options.tls);
  if (program.has_health_check) instance.server_fields.status = Status::starting;
  const pid_t child_pid = spawn_child(program.command);
  HealthCheckedRegistration registration(connection, instance,
                                         program.has_health_check ? &health_check : nullptr);

  // The instance is deregistered before the child is signaled. A signal from the terminal has
  // already been delivered to the child.
  std::stop_source wait_stop_source;
  std::atomic<bool> is_child_signaled = false;
  const auto shut_down_child = [&](int signal_number) {
    bool may_be_cached = false;
    run_with_timeout(kDeregistrationTimeout, request_stop_source,
                     [&] { may_be_cached = registration.cancel_registration(); });
    const auto run_caller_wait = [&] {
      const auto result = wait_for_callers(servers, {}, wait_stop_source.get_token());
      if (result) return;
      print_error(fmt::format("waiting until --wait ends: no confirmation from {} (timeout {} s)",
                              result.error(), program.max_wait_duration.count()));
      while (!wait_stop_source.stop_requested()) std::this_thread::sleep_for(100ms);
    };
    if (may_be_cached && !is_child_signaled && program.max_wait_duration > 0s &&
        !run_with_timeout(program.max_wait_duration, wait_stop_source, run_caller_wait)) {
      print_error(fmt::format(
          "--wait timed out after {} s; some callers may still have the instance cached",
          program.max_wait_duration.count()));
    }
    if (!is_child_signaled.exchange(true)) kill(child_pid, signal_number);
  };
  std::jthread shutdown_thread;
  std::optional<int> exit_code;
  while (!(exit_code = poll_exit_code(child_pid))) {
    siginfo_t signal_info{};
    const int signal_number = sigwaitinfo(&signal_set, &signal_info);
    if (signal_number < 0 || signal_number == SIGCHLD) continue;
    const bool is_from_terminal = signal_info.si_code == SI_KERNEL;
    const bool is_stop_signal = signal_number == SIGINT || signal_number == SIGTERM;
    const bool is_first_stop_signal = is_stop_signal && !shutdown_thread.joinable();
    if (is_stop_signal && (is_from_terminal || !is_first_stop_signal)) is_child_signaled = true;
    if (is_first_stop_signal) shutdown_thread = std::jthread(shut_down_child, signal_number);
    if (!is_first_stop_signal && !is_from_terminal) kill(child_pid, signal_number);
  }
  wait_stop_source.request_stop();
  return *exit_code;
}

}  // namespace eurekapeer::ctl
