#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "registry/core/replicated_state.h"
#include "registry/core/restart_wait.h"
#include "registry/core/self_preservation.h"

namespace eurekapeer::replication {

// `kMeshRoute` is relative to a service URL. The last segment is the protocol version: a server
// returns 404 for an unsupported version, and the caller then falls back, ultimately to Eureka's
// batches.
inline constexpr std::string_view kMeshRoute = "peerreplication/mesh/1";

inline constexpr std::string_view kMessageType = "application/vnd.eurekapeer.mesh";

enum class StartupPhase : std::uint8_t {
  searching,  // The server is searching for a peer to copy from.
  copying,
  serving,
};

// The sender's identity and state, included in each message.
struct MessageHeader {
  std::uint64_t id = 0;  // A random server id, regenerated at each start.
  protocol::Timestamp start_time = 0;
  core::HybridClock::ClockReading clock;
  StartupPhase phase = StartupPhase::searching;
  std::size_t instance_count = 0;
  core::RestartWait::WaitState restart_state;
  core::HlcTimestamp preservation_end_timestamp = 0;  // When an admin last ended self-preservation.

  protocol::Timestamp wall_time = 0;
  core::HlcTimestamp listing_start_time = 0;
};

struct HeartbeatUpdate {
  core::InstanceKey key;
  core::HlcTimestamp last_heartbeat_time = 0;
};

struct BucketSummary {
  std::uint32_t bucket = 0;
  std::vector<std::uint64_t> fingerprints;
};

// An app that has lost all its instances.
struct EmptyApp {
  std::string name;
  core::Duration age{};  // Time since its last instance was removed.
};

// A request or a reply between native peers. Any field but `header` may be empty. Handling a
// message is idempotent, and safe if it is late or out of order.
struct Message {
  MessageHeader header;

  // `states` and `heartbeats` are updates in a request, and corrections or requested items in a
  // reply.
  std::vector<core::ReplicatedState> states;
  std::vector<HeartbeatUpdate> heartbeats;

  // The keys of `heartbeats`, in the other peer's last message, for which the sender has no entry.
  std::vector<core::InstanceKey> unknown_keys;

  // The next four fields implement anti-entropy repair. The reply to a `digest` has the server's
  // digest and, if the two differ, `bucket_digests`. A request's `summaries` list the caller's
  // entries in some buckets; the reply's `states` are those the caller lacks, and its `summaries`
  // are those the server lacks.
  std::optional<std::uint64_t> digest;
  std::uint64_t list_digest = 0;  // `list_digest` is valid only if `digest` is set.
  std::vector<std::uint64_t> bucket_digests;
  std::vector<BucketSummary> summaries;

  // During the start-up copy, `copy_bucket` is the first bucket to copy in a request, and the next
  // bucket to request in a reply.
  std::optional<std::uint32_t> copy_bucket;

  // `preservation_period` is sent with a start-up copy, and with any lease that self-preservation
  // retains.
  std::optional<core::SelfPreservation::ActivePeriod> preservation_period;

  // `empty_apps` is sent with the first reply of a start-up copy, so that alerts on these apps keep
  // firing.
  std::vector<EmptyApp> empty_apps;
};

std::string encode_message(const Message& message);

// Throws protocol::MalformedInput if `bytes` is not a valid message. Trailing unknown bytes are
// ignored, for forward compatibility.
Message decode_message(std::string_view bytes);

}  // namespace eurekapeer::replication
