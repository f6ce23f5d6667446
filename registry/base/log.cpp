#include "registry/base/log.h"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <condition_variable>
#include <nlohmann/json.hpp>
#include <thread>

namespace eurekapeer::base {
namespace {

class JsonMessageFormatter final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& log_record, const std::tm& /*time*/,
              spdlog::memory_buf_t& output) override {
    const nlohmann::json message =
        std::string(log_record.payload.begin(), log_record.payload.end());
    output.append(message.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  }

  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JsonMessageFormatter>();
  }
};

// Writes to standard error from a dedicated thread, so that a full pipe blocks no logging thread.
// spdlog's asynchronous queue is bounded in lines, not bytes, and waits for its writer at exit.
class BackgroundSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  [[noreturn]] void run_write_loop() {
    std::unique_lock lock(mutex_);
    while (true) {
      state_changed_.wait(lock, [this] { return !pending_lines_.empty(); });
      const std::string lines = std::exchange(pending_lines_, {});
      const std::size_t dropped_count = std::exchange(dropped_count_, 0);
      is_writing_ = true;
      lock.unlock();
      for (std::string_view remaining_text = lines; !remaining_text.empty();) {
        const ssize_t written_bytes =
            write(STDERR_FILENO, remaining_text.data(), remaining_text.size());
        remaining_text.remove_prefix(written_bytes > 0 ? static_cast<std::size_t>(written_bytes)
                                                       : remaining_text.size());
      }
      lock.lock();
      if (dropped_count > 0)
        add_line(
            {"", spdlog::level::warn,
             fmt::format("dropped {} log lines: standard error is blocked and the buffer is full",
                         dropped_count)});
      is_writing_ = false;
      state_changed_.notify_all();
    }
  }

  void wait_until_flushed() {
    std::unique_lock lock(mutex_);
    state_changed_.wait_for(lock, std::chrono::seconds(1),
                            [this] { return pending_lines_.empty() && !is_writing_; });
  }

 private:
  static constexpr std::size_t kMaxPendingBytes = std::size_t{1} << 20;

  void sink_it_(const spdlog::details::log_msg& log_record) override {
    if (pending_lines_.size() < kMaxPendingBytes) return add_line(log_record);
    ++dropped_count_;
  }

  void flush_() override {}

  void add_line(const spdlog::details::log_msg& log_record) {
    spdlog::memory_buf_t line;
    formatter_->format(log_record, line);
    pending_lines_.append(line.data(), line.size());
    state_changed_.notify_all();
  }

  std::condition_variable state_changed_;
  std::string pending_lines_;
  std::size_t dropped_count_ = 0;
  bool is_writing_ = false;
};

spdlog::level::level_enum to_spdlog_level(LogLevel level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  return kLevels.at(std::to_underlying(level));
}

}  // namespace

void set_log_level(const std::string& level_name) {
  spdlog::set_level(spdlog::level::from_str(level_name));
}

void write_log(LogLevel level, std::string_view message) {
  spdlog::log(to_spdlog_level(level), message);
}

void write_audit_log(LogLevel level, std::string_view message) {
  spdlog::log(std::max(to_spdlog_level(level), spdlog::get_level()), message);
}

void configure_logging(bool use_json) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<JsonMessageFormatter>('*').set_pattern(
      use_json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%*})"
               : "%Y-%m-%dT%H:%M:%S.%eZ %l %v");
  static const auto sink = std::make_shared<BackgroundSink>();
  std::thread(&BackgroundSink::run_write_loop, sink).detach();
  std::ignore = std::atexit([] { sink->wait_until_flushed(); });
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("eurekapeer", sink));
  spdlog::set_formatter(std::move(formatter));
}

}  // namespace eurekapeer::base
