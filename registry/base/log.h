#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

// The process-wide log. Only log.cpp includes spdlog, whose templates would instantiate all of fmt
// in every translation unit that logs. All functions are thread-safe.
namespace eurekapeer::base {

enum class LogLevel { debug, info, warning, error };

// Directs the log to standard error, one line per entry, as JSON if `use_json`. Logging never
// blocks: while standard error is not read, lines beyond `kMaxPendingBytes` (1 MiB) are dropped and
// counted.
void configure_logging(bool use_json);

// Discards entries below `level_name`, which is one of spdlog's level names.
void set_log_level(const std::string& level_name);

void write_log(LogLevel level, std::string_view message);

// Raises `level` to the level from set_log_level() if necessary, so that `message` is never
// discarded.
void write_audit_log(LogLevel level, std::string_view message);

template <typename... Arguments>
void log_info(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write_log(LogLevel::info, fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <typename... Arguments>
void log_warning(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write_log(LogLevel::warning, fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <typename... Arguments>
void log_error(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write_log(LogLevel::error, fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace eurekapeer::base
