#include "registry/base/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <malloc.h>
#include <openssl/crypto.h>
#include <sched.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sys/stat.h>
#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <memory>
#include <system_error>

#include "registry/base/log.h"
#include "registry/base/text.h"

namespace eurekapeer::base {
namespace {

sigset_t make_signal_set() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGHUP);
  return signals;
}

// Returns the cgroup CPU limit in cores, or 0 if unlimited. Tries the cgroup v2 path, then the v1
// paths.
double read_cpu_limit() {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : 0;
}

std::vector<char*> to_c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace

void initialize_process() {
  const sigset_t signals = make_signal_set();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);

  // The usual soft limit of 1024 file descriptors is too low for one connection per client.
  if (rlimit file_limit{}; getrlimit(RLIMIT_NOFILE, &file_limit) == 0) {
    file_limit.rlim_cur = file_limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &file_limit);
  }

  // cpprestsdk's threads outlive main, so OpenSSL must not be deinitialised at exit.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);

  configure_logging(get_environment().contains("KUBERNETES_SERVICE_HOST"));
}

void wait_for_stop_signal(const std::function<void()>& on_hangup) {
  const sigset_t signals = make_signal_set();
  for (int signal_number = 0; sigwait(&signals, &signal_number) == 0 && signal_number == SIGHUP;) {
    if (on_hangup) on_hangup();
  }
}

std::map<std::string, std::string> get_environment() {
  std::map<std::string, std::string> variables;
  for (char** assignment = environ; *assignment != nullptr; ++assignment) {
    variables.emplace(text::split_once(*assignment, '='));
  }
  return variables;
}

unsigned get_usable_core_count() {
  cpu_set_t affinity_mask;
  double core_count = sched_getaffinity(0, sizeof affinity_mask, &affinity_mask) == 0
                          ? CPU_COUNT(&affinity_mask)
                          : 1;
  if (const double cpu_limit = read_cpu_limit(); cpu_limit > 0)
    core_count = std::min(core_count, std::ceil(cpu_limit));
  return static_cast<unsigned>(core_count);
}

std::size_t get_resident_bytes() {
  std::size_t total_pages = 0;
  std::size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * static_cast<std::size_t>(getpagesize());
}

void release_free_memory() {
  malloc_trim(0);
}

std::chrono::nanoseconds get_time_since_boot() {
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  return std::chrono::seconds(uptime.tv_sec) + std::chrono::nanoseconds(uptime.tv_nsec);
}

pid_t spawn_process(std::vector<std::string> command,
                    std::map<std::string, std::string> extra_environment,
                    std::optional<int> output_fd) {
  extra_environment.merge(get_environment());
  std::vector<std::string> environment_entries;
  environment_entries.reserve(extra_environment.size());
  for (const auto& [name, value] : extra_environment)
    environment_entries.push_back(name + "=" + value);

  posix_spawn_file_actions_t file_actions;
  posix_spawn_file_actions_init(&file_actions);
  if (output_fd) posix_spawn_file_actions_adddup2(&file_actions, *output_fd, STDOUT_FILENO);
  sigset_t empty_mask;
  sigemptyset(&empty_mask);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &empty_mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t child_pid = 0;
  const int error_number =
      posix_spawnp(&child_pid, command.at(0).c_str(), &file_actions, &attributes,
                   to_c_strings(command).data(), to_c_strings(environment_entries).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&file_actions);
  if (error_number == 0) return child_pid;
  throw std::system_error(error_number, std::generic_category(),
                          "cannot run " + text::quote_text(command[0]));
}

std::string capture_output(const std::vector<std::string>& command,
                           std::map<std::string, std::string> extra_environment) {
  std::array<int, 2> pipe_fds{};
  if (pipe2(pipe_fds.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot create a pipe");
  const auto close_fd = [](const int* fd) { close(*fd); };
  const std::unique_ptr<int, decltype(close_fd)> read_fd(&pipe_fds.front());
  std::unique_ptr<int, decltype(close_fd)> write_fd(&pipe_fds.back());
  const pid_t child_pid = spawn_process(command, std::move(extra_environment), *write_fd);
  write_fd.reset();

  std::string output;
  std::array<char, 4096> buffer{};
  for (ssize_t read_bytes = 0; (read_bytes = read(*read_fd, buffer.data(), buffer.size())) > 0;) {
    output.append(buffer.data(), static_cast<std::size_t>(read_bytes));
  }
  int wait_status = 0;
  if (waitpid(child_pid, &wait_status, 0) < 0)
    throw std::system_error(errno, std::generic_category(),
                            "waitpid failed for " + text::quote_text(command[0]));
  if (wait_status != 0) {
    throw std::runtime_error(fmt::format(
        "command {} failed with {}", text::quote_text(command[0]),
        WIFSIGNALED(wait_status) ? fmt::format("signal {}", WTERMSIG(wait_status))
                                 : fmt::format("exit status {}", WEXITSTATUS(wait_status))));
  }
  return output;
}

void write_file_atomically(const std::filesystem::path& path, std::string_view content) {
  const auto check_success = [&](bool is_success) {
    if (!is_success)
      throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  };
  const auto open_file = [&](const std::filesystem::path& file_path, const char* mode) {
    std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(file_path.c_str(), mode), std::fclose);
    check_success(file != nullptr);
    return file;
  };
  const std::filesystem::path temporary_path = path.string() + ".new";
  const auto file = open_file(temporary_path, "we");
  check_success(fchmod(fileno(file.get()), S_IRUSR | S_IWUSR) == 0);
  check_success(std::fwrite(content.data(), 1, content.size(), file.get()) == content.size());
  check_success(std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0);
  check_success(std::rename(temporary_path.c_str(), path.c_str()) == 0);
  check_success(fsync(fileno(open_file(path.parent_path(), "re").get())) == 0);
}

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || is_directory(path)) {
    throw std::system_error(file ? EISDIR : errno, std::generic_category(),
                            fmt::format("cannot read {}", path.string()));
  }
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace eurekapeer::base
