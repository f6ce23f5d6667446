#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "registry/core/time.h"
#include "registry/node/fetch_intervals.h"
#include "registry/node/link_table.h"
#include "registry/protocol/callers.h"

namespace eurekapeer::node {

// The attributes of one request that describe its sender.
struct RequestInfo {
  std::string_view login;
  std::string_view address;
  std::string_view client;
  std::string_view version;  // The client's version, unless `client` includes it.
  bool uses_tls = false;
  bool uses_previous_password = false;
  bool is_login_failure = false;  // The password was wrong.
  bool is_renewal = false;
};

// The attributes of one served list request.
struct FetchInfo {
  // The time since the client process last fetched a list, if the request has a usable cursor.
  std::optional<core::Duration> cursor_gap;
  bool is_second_fetch = false;  // The cursor describes only one reply.
  bool is_full_list = false;
  bool is_link = false;  // The link table tracks the fetches of links.
};

struct LoginCounts {
  std::size_t caller_count = 0;
  std::size_t plain_http_count = 0;
  std::size_t previous_password_count = 0;
  std::uint64_t login_failure_count = 0;  // The total since the server started.
};

// The callers of this server in the last kRetention, by login and address. The table is thread-safe
// and has its own locks, so that `list_callers()` does not block the node.
class CallerTable {
 public:
  static constexpr std::size_t kMaxCallerCount = 131'072;  // A full table uses about 40 MB.
  static constexpr std::chrono::minutes kRetention{5};

  // `default_interval` is assumed for a caller until its fetch interval has been measured.
  // `stale_period` is the maximum age of a served list.
  CallerTable(core::Duration default_interval, core::Instant now, core::Duration stale_period = {})
      : default_interval_(default_interval),
        stale_period_(stale_period),
        complete_start_time_(now) {}

  [[nodiscard]] LinkTable& get_links() { return links_; }

  void record_request(const RequestInfo& request_info, core::Instant now);
  // Call after record_request().
  void record_fetch(std::string_view login, std::string_view address, const FetchInfo& fetch_info,
                    core::Instant now);

  // Returns the time since the caller last fetched the full list, or since `kNever` if no such
  // fetch is recorded.
  [[nodiscard]] core::Duration get_full_fetch_age(std::string_view login, std::string_view address,
                                                  core::Instant now);

  // Removes the callers that have been idle for over kRetention from one shard.
  void purge_idle_callers(core::Instant now);

  [[nodiscard]] std::vector<protocol::CallerInfo> list_callers(const protocol::CallerFilter& filter,
                                                               core::Instant now) const;
  [[nodiscard]] std::map<std::string, LoginCounts> get_login_counts() const;

  // Returns false for 7/6 of `default_interval_` after start-up, and after a full shard rejects a
  // caller.
  [[nodiscard]] bool is_complete(core::Instant now) const;

 private:
  static constexpr std::size_t kShardCount = 64;
  static constexpr core::Instant kNever{-std::chrono::years(1)};

  // Each `last_*_time` is the time of the last request of that kind.
  struct Entry {
    std::string login;
    std::string address;
    std::string client;
    core::Instant last_request_time = kNever;
    core::Instant last_renewal_time = kNever;
    core::Instant last_plain_http_time = kNever;
    core::Instant last_previous_password_time = kNever;
    core::Instant last_fetch_time = kNever;
    core::Instant last_full_fetch_time = kNever;
    core::Instant last_cursorless_fetch_time = kNever;
    core::Instant previous_cursorless_fetch_time = kNever;
    // The last time that two consecutive fetches came from different processes.
    core::Instant last_process_switch_time = kNever;
    FetchIntervals fetch_intervals;
    std::uint64_t login_failure_count = 0;
  };

  using Key = std::pair<std::string_view, std::string_view>;  // Both views point into the `Entry`.

  struct Shard {
    mutable std::mutex mutex;
    absl::flat_hash_map<Key, std::unique_ptr<Entry>> entries;
    std::map<std::string, std::uint64_t, std::less<>> login_failure_counts;
  };

  Shard& get_shard(std::string_view address);
  Entry* find_or_add_entry(Shard& shard, const RequestInfo& request_info, core::Instant now);
  [[nodiscard]] protocol::CallerInfo describe_caller(const Entry& entry, core::Instant now) const;
  [[nodiscard]] bool is_flag_current(core::Instant flag_time, const Entry& entry) const;

  const core::Duration default_interval_;
  const core::Duration stale_period_;
  LinkTable links_;
  std::atomic<core::Instant> complete_start_time_;
  std::atomic<std::size_t> sweep_count_ = 0;
  std::array<Shard, kShardCount> shards_;
};

}  // namespace eurekapeer::node
