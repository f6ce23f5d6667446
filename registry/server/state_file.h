#pragma once

#include <filesystem>

#include "registry/base/periodic_task.h"
#include "registry/http/admin/metrics.h"
#include "registry/node/node.h"
#include "registry/server/state_log.h"

namespace eurekapeer::server {

// Restores a node's saved state, and then persists its changes in a log and in snapshots. An error
// logs a warning, increments a metric and appears in the status, but does not stop the server.
class StateFile {
 public:
  // `directory` and `seed_path` may be empty. `seed_path` is read-only, and is restored if its save
  // time is later than that of the state in `directory`.
  StateFile(node::Node& node, http::Metrics& metrics, const std::filesystem::path& directory,
            const std::filesystem::path& seed_path);
  ~StateFile();  // Persists the pending changes.
  StateFile(const StateFile&) = delete;
  StateFile& operator=(const StateFile&) = delete;

 private:
  using SteadyClock = std::chrono::steady_clock;

  std::string read_content(const std::filesystem::path& input_path);
  node::SavedState read_snapshot(const std::filesystem::path& input_path);
  void handle_read_error(const std::filesystem::path& input_path, std::string_view error);
  void save_state_if_needed(bool is_stopping);

  node::Node& node_;
  http::Metrics& metrics_;
  std::filesystem::path file_path_;
  std::filesystem::path log_path_;
  std::optional<StateLog> log_;  // Set unless `directory` is empty.
  std::optional<node::LogPosition> saved_position_;
  node::StateVersion saved_version_;
  SteadyClock::time_point last_save_time_ = SteadyClock::now();
  SteadyClock::time_point earliest_save_time_;
  std::optional<std::string> last_error_;
  std::optional<base::PeriodicTask> saver_;
};

}  // namespace eurekapeer::server
