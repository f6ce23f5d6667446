#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace eurekapeer::base {

// Call first in main, before any thread starts. Configures logging, and blocks SIGINT, SIGTERM and
// SIGHUP so that wait_for_stop_signal() receives them.
void initialize_process();

// Blocks until SIGINT or SIGTERM. On SIGHUP, calls `on_hangup`, if set, and keeps waiting.
void wait_for_stop_signal(const std::function<void()>& on_hangup = {});

std::map<std::string, std::string> get_environment();

// Returns the number of cores that CPU affinity and the container's CPU limit allow; at least 1.
unsigned get_usable_core_count();

std::size_t get_resident_bytes();

// Releases the allocator's free memory to the operating system.
void release_free_memory();

// Returns a monotonic time that, unlike std::chrono::steady_clock, advances while the machine is
// suspended.
std::chrono::nanoseconds get_time_since_boot();

// Starts `command`, resolved on the PATH, with `extra_environment` added and no signal blocked. Its
// standard output is `output_fd`, or else is inherited. Throws std::system_error.
pid_t spawn_process(std::vector<std::string> command,
                    std::map<std::string, std::string> extra_environment = {},
                    std::optional<int> output_fd = {});

// Runs `command` to completion and returns its standard output. Throws std::runtime_error unless it
// exits with status 0.
std::string capture_output(const std::vector<std::string>& command,
                           std::map<std::string, std::string> extra_environment);

// Returns the content of the file at `path`. Throws std::runtime_error, with `path` and the cause
// in the message.
std::string read_file(const std::filesystem::path& path);

// Replaces the file at `path`, so that after a crash the file has either its previous content or
// `content`. The file's mode is 0600. Throws std::system_error.
void write_file_atomically(const std::filesystem::path& path, std::string_view content);

}  // namespace eurekapeer::base
