#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include <span>

#include "registry/core/registry.h"
#include "registry/replication/mesh/exchange.h"
#include "registry/replication/options.h"
#include "registry/replication/startup.h"

namespace eurekapeer::replication {

struct PeerCall {
  std::uint64_t id = 0;
  Peer peer;
  PeerRequest request;
};

// Schedules the replication calls to each peer and builds their requests. It does no I/O: the
// caller executes the calls that poll_calls() returns, and must pass each result, success or
// failure, to finish_call(). Not thread-safe.
class Replicator {
 public:
  // `on_acknowledged` is called for each message that another native peer has merged.
  Replicator(ReplicationOptions options, std::uint64_t id, core::Store& store,
             core::Registry& registry, core::RestartWait& restart_wait,
             std::function<void()> on_started,
             std::function<void(const PendingCall&)> on_acknowledged);

  // Start-up does not begin until set_peers() is called, even if `peers` is empty.
  void set_peers(const std::set<Peer>& peers);

  void record_write(core::InstanceKeyView key, core::WriteKind write_kind,
                    core::WriteSource source);
  void record_java_batch();

  // Ensures that a message with the current state of `key` is in flight or queued for each peer.
  void request_acknowledgement(const core::InstanceKey& key);
  // Returns whether any peer is another native server, or is of unknown kind.
  [[nodiscard]] bool may_have_native_peer() const;
  // Returns whether a native peer has served the same list as this server after `start_time`.
  [[nodiscard]] bool has_native_agreement_after(core::Instant start_time) const;

  // Ends self-preservation on this server and its peers.
  void end_self_preservation();

  // Call several times a second, and whenever has_urgent_work() becomes true.
  std::vector<PeerCall> poll_calls();
  [[nodiscard]] bool has_urgent_work() const { return has_urgent_work_; }

  void finish_call(std::uint64_t call_id, const Peer& peer, PeerResponse response);
  // Imports a chunk of a Java peer's list. The last chunk is passed to finish_call() instead.
  void import_list_chunk(std::uint64_t call_id, const Peer& peer,
                         std::span<protocol::Instance> instances);

  // Returns the reply to a `request` from a native (eurekapeer) peer.
  Message handle_message(Message request);

  // Returns whether all writes have been sent to all reachable peers.
  [[nodiscard]] bool is_drained() const;

  [[nodiscard]] bool are_all_peers_reachable() const;

  // Returns the latest time such that every peer has since served the same list as this server. A
  // list from any of those peers lacks no change that this server made earlier.
  [[nodiscard]] core::Instant get_agreement_time() const;

  // Returns the time of the leader's last response, or `std::nullopt` if this server is the leader.
  // The leader is the oldest server, so connected peers elect the same leader.
  [[nodiscard]] std::optional<core::Instant> get_leader_response_time() const;

  [[nodiscard]] std::uint64_t get_id() const { return id_; }
  [[nodiscard]] protocol::Timestamp get_start_time() const { return start_time_; }
  [[nodiscard]] StartupPhase get_phase() const { return startup_.get_phase(); }
  [[nodiscard]] const PeerStates& get_peer_states() const { return peer_states_; }

 private:
  [[nodiscard]] MessageHeader build_header() const;
  void process_header(const MessageHeader& header);
  void enqueue_for_all_peers(core::InstanceKeyView key, unsigned pending_flags);
  std::optional<PeerRequest> build_next_request(const Peer& peer, PeerState& peer_state);
  std::optional<PeerRequest> build_next_message(PeerState& peer_state);
  std::optional<PeerRequest> build_priority_message(PeerState& peer_state);
  void finish_priority_call(PeerState& peer_state, PeerResponse response);
  [[nodiscard]] bool has_updates(const PeerState& peer_state) const;
  void handle_response(const Peer& peer, PeerState& peer_state, PeerError error);
  void handle_response(const Peer& peer, PeerState& peer_state, Message reply);
  void handle_response(const Peer& peer, PeerState& peer_state, protocol::BatchReply reply);
  void handle_response(const Peer& peer, PeerState& peer_state, protocol::Applications list);
  void record_probe_reply(const Message& reply, const MessageHeader& peer_header);
  void record_clock_skew(PeerState& peer_state) const;
  [[nodiscard]] PeerState::Kind classify_peer(const PeerState& peer_state) const;
  [[nodiscard]] core::Instant get_current_time() const { return store_.get_current_time().steady; }

  ReplicationOptions options_;
  std::uint64_t id_;
  protocol::Timestamp start_time_;
  core::Store& store_;
  core::Registry& registry_;
  core::RestartWait& restart_wait_;
  Exchange exchange_;
  Startup startup_;
  std::function<void(const PendingCall&)> on_acknowledged_;
  PeerStates peer_states_;
  bool has_peer_list_ = false;
  bool has_urgent_work_ = false;
  std::uint64_t last_call_id_ = 0;
  core::HlcTimestamp preservation_end_timestamp_ = 0;
};

}  // namespace eurekapeer::replication
