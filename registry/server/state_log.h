#pragma once

#include <deque>
#include <filesystem>
#include <mutex>

#include "registry/base/periodic_task.h"
#include "registry/http/admin/metrics.h"
#include "registry/node/node.h"

namespace eurekapeer::server {

// The append-only log of the admin changes since the last snapshot. Each line is a SavedState with
// the changed keys and its `log_position`. One thread appends, and one sync commits all the writes
// that arrived during the previous sync. Thread-safe.
class StateLog {
 public:
  // A snapshot with the records that follow it applied.
  struct ReplayResult {
    node::SavedState state;
    protocol::Timestamp last_save_time = 0;
    std::deque<std::string> records;
  };

  // Applies the consecutive records of `log_content` that follow `snapshot.log_position`, which
  // must be set. Skips all other lines, such as a torn record.
  static ReplayResult replay_log(node::SavedState snapshot, std::string_view log_content);

  // Continues the log at `file_path` after `position`, the log position of the last element of
  // `records`.
  StateLog(node::Node& node, http::Metrics& metrics, std::filesystem::path file_path,
           node::LogPosition position, std::deque<std::string> records);
  ~StateLog();
  StateLog(const StateLog&) = delete;
  StateLog& operator=(const StateLog&) = delete;

  // Stops `appender_`, and logs the remaining changes. Only the destructor writes afterwards.
  void stop_appending();

  // A state that is captured after this call includes all records up to the returned position.
  node::LogPosition get_position();
  // Call once a snapshot at `position` is synced.
  void record_snapshot(node::LogPosition position);
  // Returns whether `record_bytes_` exceeds kLogCompactionBytes, which makes a snapshot urgent.
  bool needs_compaction();

 private:
  using SteadyClock = std::chrono::steady_clock;

  bool log_next_batch();
  std::string add_record(node::SavedState changes);
  void write_record(std::string_view record, std::uint64_t last_write_number);
  void append_record(std::string_view record, std::uint64_t last_write_number);
  void rewrite_file();

  node::Node& node_;
  http::Metrics& metrics_;
  const std::filesystem::path file_path_;

  // Guards `position_`, `snapshot_sequence_`, `records_` and `record_bytes_`. Never held during
  // I/O.
  std::mutex mutex_;
  node::LogPosition position_;
  std::uint64_t snapshot_sequence_;
  // The records after `snapshot_sequence_`. Above kMaxLogBytes, the oldest are dropped.
  std::deque<std::string> records_;
  std::size_t record_bytes_ = 0;

  // Accessed only by the appending thread.
  std::optional<std::size_t> file_bytes_;  // Empty if the file must be rewritten before an append.
  node::LogProgress progress_;
  SteadyClock::time_point next_retry_time_;

  base::Notifier::Waiter write_waiter_;
  base::PeriodicTask appender_;
};

}  // namespace eurekapeer::server
