#pragma once

#include "registry/core/registry.h"
#include "registry/replication/peer_state.h"

// Builds batches for Java peers, and handles their replies.
namespace eurekapeer::replication {

// Pops items from the peer's outbox, and returns the tasks that replicate their current state.
protocol::ReplicationBatch build_next_batch(const core::Store& store, PeerState& peer_state,
                                            protocol::NetworkScope network);

void handle_batch_reply(protocol::BatchReply reply, PeerState& peer_state, const core::Store& store,
                        core::Registry& registry);

// Bisects a rejected batch until only the invalid item remains, and then drops that item.
void handle_batch_rejection(const PeerError& error, PeerState& peer_state);

}  // namespace eurekapeer::replication
