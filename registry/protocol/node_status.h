#pragma once

#include <chrono>
#include <cstdint>
#include <expected>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "registry/protocol/instance.h"

// The status of one server. The status route, the metrics, the dashboard and the log all render
// this type, and the operator and eurekactl decode it from the route's JSON.
namespace eurekapeer::protocol {

// `kStatusRoute` and `kStateRoute` are relative to the server's root, not to /eureka/.
inline constexpr std::string_view kStatusRoute = "eurekapeer/v1/status";
inline constexpr std::string_view kStateRoute = "eurekapeer/v1/state";

// A response header with the reason why a list is withheld, or why a write is not durable. Some
// clients would parse a response body as a list.
inline constexpr const char* kReasonHeader = "x-eurekapeer-reason";

// A response header that is "false" if a write was applied, but could be lost in a crash.
inline constexpr const char* kDurableHeader = "x-eurekapeer-durable";

enum class PeerKind : std::uint8_t {
  unknown,  // The peer has not responded yet.
  native,   // An eurekapeer server.
  java,     // A Java server, or any server that accepts Eureka's batches.
  self,     // The local server.
  alias,    // A server that is also reached at another address.
};

// One address that a server replicates to.
struct PeerStatus {
  using Duration = std::chrono::milliseconds;

  std::string url;
  std::string address;
  std::uint64_t id = 0;  // The peer's server id, or 0 until the peer reports it.
  PeerKind kind = PeerKind::unknown;
  bool is_reachable = false;
  bool is_serving = true;            // False if the peer has reported that it serves no lists.
  std::optional<std::string> error;  // The error of the last request to the peer, if it failed.
  std::size_t queued_count = 0;
  Duration lag{};                              // The age of the oldest unreplicated write.
  std::optional<Duration> last_agreement_age;  // Time since the peer last served the same list.
  std::optional<Duration> last_request_age;    // Time since the peer's last request to this server.
  std::optional<Duration> clock_skew;          // Positive if the peer's wall clock is ahead.
  std::uint64_t failed_task_count = 0;         // The number of writes that a Java peer rejected.

  // The fields from `authority` on are omitted from the JSON.
  std::string authority;                    // The peer's address and port.
  bool is_mesh_member = false;              // Requests to a mesh member are signed.
  std::optional<std::string> last_failure;  // The last write that a Java peer rejected.
  Duration age{};

  // Returns false for the local server and for an alias of another peer.
  [[nodiscard]] bool is_distinct() const {
    return kind != PeerKind::self && kind != PeerKind::alias;
  }
};

// Another registry whose apps a server lists.
struct LinkStatus {
  std::string name;
  std::optional<std::string> error;  // `error` is set unless the last fetch succeeded.
  std::size_t instance_count = 0;
  std::optional<std::chrono::milliseconds> last_fetch_age;
};

struct NodeStatus {
  using Duration = std::chrono::milliseconds;

  std::string version;
  std::string revision;   // The revision of the settings files.
  std::uint64_t id = 0;   // A random id, generated at startup.
  bool is_ready = false;  // The server has copied a peer's list, or there is none to copy.
  std::size_t instance_count = 0;
  std::uint64_t digest = 0;  // `digest` is equal on servers that serve the same list.
  bool is_self_preservation_active = false;
  // The number of leases that count towards self-preservation.
  std::size_t late_lease_count = 0;
  std::optional<Duration> restart_wait;  // The remaining time for which lists are withheld.
  // The time since the last replication request, keyed by login.
  std::map<std::string, Duration> callers;
  std::vector<PeerStatus> peers;
  std::vector<LinkStatus> links;
  // `durability_error` is set while the state directory cannot be written, or an admin write is not
  // durable.
  std::optional<std::string> durability_error;

  // The fields from `now` on are omitted from the JSON.
  Timestamp now = 0;
  Timestamp start_time = 0;
  StatusCounts status_counts;
  std::size_t app_count = 0;
  // The number of leases that could count towards self-preservation.
  std::size_t renewing_lease_count = 0;
  Duration self_preservation_age{};
  // The maximum time for which self-preservation retains a lease while other leases are renewed.
  Duration max_preservation_duration{};
  std::uint64_t heartbeat_count = 0;
  double expected_heartbeat_rate = 0;  // The expected number of heartbeats per second.

  // Returns whether the server serves lists. Lists are withheld while they could be missing
  // instances.
  [[nodiscard]] bool is_serving_lists() const { return is_ready && !restart_wait; }
};

// Formats an id or digest as 16 hex digits.
std::string to_hex(std::uint64_t number);

nlohmann::ordered_json to_json_object(const PeerStatus& peer);
std::string encode_status(const NodeStatus& status);
std::expected<NodeStatus, std::string> decode_status(std::string_view json);

}  // namespace eurekapeer::protocol
