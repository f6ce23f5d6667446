#include "registry/server/state_log.h"

#include <unistd.h>

#include <cassert>
#include <cstdio>
#include <ranges>

#include "registry/base/log.h"
#include "registry/base/process.h"
#include "registry/protocol/decode.h"

namespace eurekapeer::server {
namespace {

using namespace std::chrono_literals;

// The poll interval for changes that no request awaits, such as those from peers.
constexpr auto kLogPollInterval = 100ms;
constexpr auto kLogRetryInterval = 400ms;

constexpr std::size_t kMaxObsoleteLogBytes = std::size_t{1} << 20;
constexpr std::size_t kLogCompactionBytes = std::size_t{4} << 20;
constexpr std::size_t kMaxLogBytes = std::size_t{32} << 20;

std::optional<node::SavedState> decode_record(std::string_view line) try {
  return node::SavedState::decode_state(line);
} catch (const protocol::MalformedInput& error) {
  base::log_warning("skipped a malformed record in the state log: {}",
                    text::quote_text(error.what()));
  return std::nullopt;
}

std::size_t count_bytes(const std::deque<std::string>& records) {
  return std::ranges::fold_left(records | std::views::transform(std::ranges::size), std::size_t{0},
                                std::plus());
}

}  // namespace

StateLog::ReplayResult StateLog::replay_log(node::SavedState snapshot,
                                            std::string_view log_content) {
  assert(snapshot.log_position.has_value());
  node::LogPosition next_position = *snapshot.log_position;
  ++next_position.sequence;
  const protocol::Timestamp snapshot_time = snapshot.save_time;
  ReplayResult result{std::move(snapshot), snapshot_time};
  for (const std::string_view line : text::split_nonempty(log_content, '\n')) {
    auto record = decode_record(line);
    if (!record || record->log_position != next_position) continue;
    ++next_position.sequence;
    result.last_save_time = record->save_time;
    result.records.push_back(std::string(line) + '\n');
    result.state.replay_record(std::move(*record));
  }
  return result;
}

StateLog::StateLog(node::Node& node, http::Metrics& metrics, std::filesystem::path file_path,
                   node::LogPosition position, std::deque<std::string> records)
    : node_(node),
      metrics_(metrics),
      file_path_(std::move(file_path)),
      position_(position),
      snapshot_sequence_(position.sequence - records.size()),
      records_(std::move(records)),
      record_bytes_(count_bytes(records_)),
      write_waiter_(node.get_log_notifier(), [this] { appender_.interrupt_wait(); }),
      appender_([this] {
        write_waiter_.arm_callback();
        return log_next_batch() ? 0ms : kLogPollInterval;
      }) {}

StateLog::~StateLog() {
  stop_appending();  // Also empties the file after a final snapshot.
}

void StateLog::stop_appending() {
  appender_.stop_thread();
  write_waiter_.disarm_callback();
  while (log_next_batch()) {
  }
}

node::LogPosition StateLog::get_position() {
  const std::scoped_lock lock(mutex_);
  return position_;
}

void StateLog::record_snapshot(node::LogPosition position) {
  const std::scoped_lock lock(mutex_);
  snapshot_sequence_ = position.sequence;
  for (; records_.size() > position_.sequence - snapshot_sequence_; records_.pop_front())
    record_bytes_ -= records_.front().size();
}

bool StateLog::needs_compaction() {
  const std::scoped_lock lock(mutex_);
  return record_bytes_ > kLogCompactionBytes;
}

// Returns whether the batch from pop_log_batch() contained `admin_states`.
bool StateLog::log_next_batch() {
  auto [changes, last_write_number] = node_.pop_log_batch();
  const std::string record = changes.admin_states.empty() ? "" : add_record(std::move(changes));
  if (SteadyClock::now() < next_retry_time_) return !record.empty();
  try {
    write_record(record, last_write_number);
    progress_.appended_number = progress_.synced_number = last_write_number;
    if (std::exchange(progress_.error, std::nullopt))
      base::log_info("writing {} succeeded after earlier failures", file_path_.string());
  } catch (const std::runtime_error& error) {
    metrics_.count_state_error();
    file_bytes_.reset();  // The file may end in a torn record.
    next_retry_time_ = SteadyClock::now() + kLogRetryInterval;
    if (std::exchange(progress_.error, error.what()) != error.what())
      base::log_warning("cannot write the state log (eurekapeer.state-dir): {}", error.what());
  }
  node_.record_log_progress(progress_);
  return !record.empty();
}

std::string StateLog::add_record(node::SavedState changes) {
  const std::scoped_lock lock(mutex_);
  ++position_.sequence;
  changes.log_position = position_;
  std::string record = changes.encode_state();
  record_bytes_ += records_.emplace_back(record).size();
  for (; record_bytes_ > kMaxLogBytes; records_.pop_front()) {
    record_bytes_ -= records_.front().size();
    file_bytes_.reset();
  }
  return record;
}

// Syncs `record`, which may be empty, and removes the records that the snapshot includes.
void StateLog::write_record(std::string_view record, std::uint64_t last_write_number) {
  const std::size_t required_bytes = [this] {
    const std::scoped_lock lock(mutex_);
    return record_bytes_;
  }();
  if (!file_bytes_) {
    if (!record.empty() || progress_.error) rewrite_file();
  } else if (*file_bytes_ > required_bytes + kMaxObsoleteLogBytes) {
    rewrite_file();
  } else if (!record.empty()) {
    append_record(record, last_write_number);
  } else if (required_bytes == 0 && *file_bytes_ > 0) {
    resize_file(file_path_, 0);
    file_bytes_ = 0;
  }
}

void StateLog::append_record(std::string_view record, std::uint64_t last_write_number) {
  const auto check_success = [this](bool is_success) {
    if (!is_success)
      throw std::system_error(errno, std::generic_category(),
                              "cannot write " + file_path_.string());
  };
  // Unlike mode "a", mode "r+" fails if `file_path_` was deleted, which triggers rewrite_file().
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(file_path_.c_str(), "r+e"),
                                                   std::fclose);
  check_success(file != nullptr && std::fseek(file.get(), 0, SEEK_END) == 0);
  check_success(std::fwrite(record.data(), 1, record.size(), file.get()) == record.size());
  check_success(std::fflush(file.get()) == 0);
  file_bytes_ = file_bytes_.value_or(0) + record.size();
  progress_.appended_number = last_write_number;
  node_.record_log_progress(progress_);
  check_success(fdatasync(fileno(file.get())) == 0);
}

void StateLog::rewrite_file() {
  std::string content;
  {
    const std::scoped_lock lock(mutex_);
    if (records_.size() < position_.sequence - snapshot_sequence_) {
      throw std::runtime_error(
          fmt::format("{} reached its limit of {} bytes before a snapshot was saved",
                      file_path_.string(), kMaxLogBytes));
    }
    for (const std::string& record : records_) content += record;
  }
  create_directories(file_path_.parent_path());
  base::write_file_atomically(file_path_, content);
  file_bytes_ = content.size();
}

}  // namespace eurekapeer::server
