#include "registry/server/state_file.h"

#include <xxhash.h>

#include <cassert>
#include <csignal>

#include "registry/base/log.h"
#include "registry/base/process.h"

namespace eurekapeer::server {
namespace {

using namespace std::chrono_literals;

// The interval at which an unchanged state is saved again, so that `save_time` shows when instances
// were last registered.
constexpr auto kRefreshInterval = 10min;

}  // namespace

StateFile::StateFile(node::Node& node, http::Metrics& metrics,
                     const std::filesystem::path& directory, const std::filesystem::path& seed_path)
    : node_(node),
      metrics_(metrics),
      file_path_(directory.empty() ? "" : directory / "state.json"),
      log_path_(directory.empty() ? "" : directory / "state.log") {
  const std::string log_content = read_content(log_path_);
  StateLog::ReplayResult replay_result =
      StateLog::replay_log(read_snapshot(file_path_), log_content);
  if (!seed_path.empty()) {
    auto seed_replay_result = StateLog::replay_log(read_snapshot(seed_path), log_content);
    if (seed_replay_result.last_save_time > replay_result.last_save_time)
      replay_result = std::move(seed_replay_result);
  }
  const node::LogPosition log_position =
      replay_result.state.log_position.value_or(node::LogPosition());
  saved_version_.keys_digest = replay_result.state.keys_digest;
  if (replay_result.records.empty()) saved_position_ = log_position;
  node_.restore_state(std::move(replay_result.state));
  if (file_path_.empty()) return;
  // A write beyond RLIMIT_FSIZE then fails with EFBIG, instead of terminating the process.
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  node_.enable_state_log();
  log_.emplace(node_, metrics_, log_path_, log_position, std::move(replay_result.records));
  saver_.emplace([this] {
    save_state_if_needed(false);
    return 200ms;
  });
}

StateFile::~StateFile() {
  saver_.reset();
  if (!log_) return;
  log_->stop_appending();
  save_state_if_needed(true);
}

// Returns an empty string if `input_path` is missing or unreadable.
std::string StateFile::read_content(const std::filesystem::path& input_path) try {
  return !input_path.empty() && exists(input_path) ? base::read_file(input_path) : "";
} catch (const std::runtime_error& error) {
  handle_read_error(input_path, error.what());
  return "";
}

// Returns an empty state if `input_path` is missing or corrupt. A snapshot without `log_position`
// starts a log whose id is the hash of its content, so no record of an earlier log applies to it.
node::SavedState StateFile::read_snapshot(const std::filesystem::path& input_path) try {
  if (input_path.empty() || !exists(input_path)) return {.log_position = node::LogPosition()};
  const std::string content = base::read_file(input_path);
  node::SavedState saved_state = node::SavedState::decode_state(content);
  if (!saved_state.log_position)
    saved_state.log_position = node::LogPosition{XXH3_64bits(content.data(), content.size())};
  return saved_state;
} catch (const std::runtime_error& error) {
  handle_read_error(input_path, error.what());
  return {.log_position = node::LogPosition()};
}

void StateFile::handle_read_error(const std::filesystem::path& input_path, std::string_view error) {
  metrics_.count_state_error();
  const std::filesystem::path backup_path = input_path.string() + ".damaged";
  const bool is_writable = input_path == file_path_ || input_path == log_path_;
  std::error_code rename_error;
  if (is_writable) rename(input_path, backup_path, rename_error);
  base::log_warning(
      "cannot restore the state from {}{}: {}", input_path.string(),
      is_writable && !rename_error ? ", renamed to " + backup_path.filename().string() : "", error);
}

void StateFile::save_state_if_needed(bool is_stopping) {
  assert(log_.has_value());
  const node::LogPosition log_position = log_->get_position();
  const auto state_version = node_.get_state_version();
  const SteadyClock::time_point now = SteadyClock::now();
  const bool is_urgent = is_stopping || (!last_error_ && log_->needs_compaction());
  if (!state_version || (now < earliest_save_time_ && !is_urgent)) return;
  const bool should_save =
      last_error_ || log_position != saved_position_ ||
      state_version->admin_revision != saved_version_.admin_revision ||
      (state_version->keys_digest != saved_version_.keys_digest &&
       (is_stopping || saved_version_.keys_digest == 0 || now - last_save_time_ >= 500ms)) ||
      (state_version->keys_digest != 0 && now - last_save_time_ >= kRefreshInterval);
  if (!should_save) return;
  try {
    node::SavedState saved_state = node_.capture_state();
    saved_state.log_position = log_position;
    const std::string content = saved_state.encode_state();
    // `earliest_save_time_` limits the time spent encoding the state to 10% of one core.
    earliest_save_time_ = now + 10 * (SteadyClock::now() - now);
    create_directories(file_path_.parent_path());
    base::write_file_atomically(file_path_, content);
    log_->record_snapshot(log_position);
    saved_position_ = log_position;
    saved_version_ = *state_version;
    node_.set_snapshot_error(std::nullopt);
    last_save_time_ = now;
    if (std::exchange(last_error_, std::nullopt))
      base::log_info("writing {} succeeded after earlier failures", file_path_.string());
  } catch (const std::system_error& error) {
    metrics_.count_state_error();
    node_.set_snapshot_error(error.what());
    earliest_save_time_ = std::max(earliest_save_time_, now + 1s);
    if (std::exchange(last_error_, error.what()) == error.what()) return;
    base::log_warning("cannot write the state file (eurekapeer.state-dir): {}", error.what());
  }
}

}  // namespace eurekapeer::server
