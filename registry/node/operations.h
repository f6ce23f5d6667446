#pragma once

#include <expected>
#include <functional>

#include "registry/cache/cursor.h"
#include "registry/cache/response_cache.h"
#include "registry/core/registry.h"
#include "registry/node/change_feed.h"
#include "registry/protocol/view_filter.h"

// The parameter and result types of Node's operations.
namespace eurekapeer::node {

using WriteResult = core::Registry::WriteResult;

// Both filters include all local instances: kInsideNetworkFilter those reachable from a pod,
// kAllNetworksFilter those of any network.
inline const protocol::ViewFilter kInsideNetworkFilter;
inline const protocol::ViewFilter kAllNetworksFilter({"*"}, protocol::NetworkScope::any);

// The originator of a write.
struct Sender {
  core::WriteSource source = core::WriteSource::client;
  std::string_view login;  // `login` is empty for an anonymous request.
  std::string_view address;
  core::Quota quota = core::kUnlimitedQuota;
  std::string_view reason;   // `reason` is stored with an override.
  bool is_confined = false;  // The sender may change only the instances that it owns.
  const protocol::ViewFilter* view_filter = &kInsideNetworkFilter;
};

struct HeartbeatResult {
  WriteResult write_result;
  // `newer_instance` is the stored registration if `write_result` is `conflict`.
  std::optional<protocol::Instance> newer_instance;
};

struct ListRequest {
  cache::ListScope scope = cache::ListScope::all;
  std::string name;  // The app or VIP name.
  cache::Encoding encoding;
  std::optional<std::string> regions;  // The regions to merge in, if the request names any.
  std::optional<cache::Cursor> cursor;
  core::Duration full_fetch_age =
      core::Duration::max();  // Time since the caller's last full fetch from this server.
  const protocol::ViewFilter* view_filter = &kInsideNetworkFilter;
  // Whether the caller is another Eureka server or a bridge, whose list omits linked instances.
  bool is_from_server = false;
  bool can_block = false;  // The calling thread may be blocked for more than a millisecond.
};

struct ListResult {
  enum class Kind {
    listed,
    no_such_app,
    incomplete,       // The server is starting, or is in its restart wait.
    regions_pending,  // The request names regions, and one has never been fetched.
    would_block,      // Retry with `can_block` set.
  };

  Kind kind = Kind::listed;
  cache::BodyPtr body;
  // The cursor for the caller's next request, or `std::nullopt` if it is unchanged.
  std::optional<cache::Cursor> cursor;
};

// A listed instance and the state of its lease.
struct InstanceDetail {
  core::RecordPtr record;
  core::ClockTime now;
  core::Instant last_heartbeat_time;
  core::LeaseParameters lease_terms;
  core::LeaseStage stage{};
  bool is_ended = false;
  core::Override override;
  core::Hold hold;
};

struct LateInstance {
  core::RecordPtr record;
  core::Duration time_since_heartbeat;
};

// One page of the change feed.
struct ChangePage {
  std::vector<Event> events;
  std::uint64_t missed_count = 0;  // The number of events before `events` that were discarded.
  core::Instant now;
  // Every peer receives every change, so only the leader, the oldest server, notifies external
  // systems. `leader_response_time` is the time of the leader's last response, or `std::nullopt` if
  // this server is the leader.
  std::optional<core::Instant> leader_response_time;
};

// A version that changes whenever the state to be saved changes.
struct StateVersion {
  std::uint64_t admin_revision = 0;
  std::uint64_t keys_digest = 0;
};

// The error is the reason why a write could be lost in a crash.
using DurabilityResult = std::expected<void, std::string>;
using DurabilityCallback = std::function<void(const DurabilityResult&)>;

// The numbers of the last awaited writes that have reached the state log.
struct LogProgress {
  std::uint64_t appended_number = 0;  // Writes up to `appended_number` survive a process crash.
  std::uint64_t synced_number = 0;    // Writes up to `synced_number` survive a machine crash.
  std::optional<std::string> error;   // `error` is set while the log cannot be written.
};

struct MemoryUsage {
  std::size_t entry_bytes = 0;
  std::size_t cached_reply_bytes = 0;
};

}  // namespace eurekapeer::node
