#include <gtest/gtest.h>

#include "tests/registry/node_fixture.h"

namespace eurekapeer::test {
namespace {

// Executes the calls of `caller` on `server` until none remain. Returns the bytes exchanged.
std::size_t exchange_messages(NodeFixture& caller, NodeFixture& server) {
  std::size_t total_bytes = 0;
  for (auto calls = caller.node.poll_calls(); !calls.empty(); calls = caller.node.poll_calls()) {
    for (const auto& [id, peer, peer_request] : calls) {
      const std::string request = encode_message(std::get<replication::Message>(peer_request));
      const std::string reply =
          encode_message(server.node.handle_message(replication::decode_message(request)));
      caller.node.finish_call(id, peer, replication::decode_message(reply));
      total_bytes += request.size() + reply.size();
    }
  }
  return total_bytes;
}

TEST(Repair, IdleTrafficIsIndependentOfInstanceCount) {
  for (const int instance_count : {100, 20'000}) {
    NodeFixture caller({}, 1);
    NodeFixture server({}, 2);
    for (int i = 0; i < instance_count; ++i)
      (i % 2 == 0 ? caller : server).register_instance(make_instance(std::to_string(i)));
    caller.node.set_peers({{"server"}});
    exchange_messages(caller, server);
    ASSERT_EQ(caller.get_lease_count(), static_cast<std::size_t>(instance_count));
    ASSERT_EQ(server.get_lease_count(), static_cast<std::size_t>(instance_count));

    for (NodeFixture* fixture : {&caller, &server}) fixture->run_for(2s);
    const std::size_t idle_round_bytes = exchange_messages(caller, server);
    EXPECT_GT(idle_round_bytes, 0U);
    EXPECT_LT(idle_round_bytes, 170U);
  }
}

TEST(Startup, WithholdsListsIfOnlySourceFailsBeforeFirstChunk) {
  NodeFixture source;
  source.register_instance(make_instance("a"));
  node::Node starting_node({}, [&] { return source.now; }, 2);
  starting_node.set_peers({{"source"}});
  const auto handshake = starting_node.poll_calls().at(0);
  starting_node.finish_call(handshake.id, handshake.peer,
                            source.node.handle_message(replication::Message{}));
  const auto copy_call = starting_node.poll_calls().at(0);
  source.advance_clock(10s);
  starting_node.finish_call(copy_call.id, copy_call.peer,
                            replication::PeerError{.reason = "refused"});
  EXPECT_TRUE(starting_node.get_status().is_ready);
  EXPECT_FALSE(starting_node.get_status().is_serving_lists());
}

TEST(Message, RejectsEveryTruncation) {
  NodeFixture fixture;
  fixture.register_instance(make_instance("a"));
  fixture.node.edit_metadata({"ORDERS", "a"}, {{"k", "v"}}, {});
  const std::string encoded_message =
      encode_message(fixture.node.handle_message({.copy_bucket = 0}));
  EXPECT_EQ(
      replication::decode_message(encoded_message).states.at(0).admin_state.edits.at("k").value,
      "v");
  for (std::size_t prefix_length = 0; prefix_length < encoded_message.size(); ++prefix_length) {
    EXPECT_THROW(replication::decode_message(encoded_message.substr(0, prefix_length)),
                 protocol::MalformedInput)
        << "size " << prefix_length;
  }
}

TEST(JavaBatch, DropsOnlyRejectedTask) {
  using replication::PeerError;
  NodeFixture fixture;
  fixture.node.set_peers({{"java"}});
  for (int i = 0; i < 100; ++i) fixture.register_instance(make_instance(std::to_string(i)));
  std::set<std::string> accepted_ids;
  const auto handle_request =
      [&](const replication::PeerRequest& request) -> replication::PeerResponse {
    const auto* batch = std::get_if<protocol::ReplicationBatch>(&request);
    if (batch == nullptr) return PeerError{PeerError::Kind::unsupported};
    if (std::ranges::contains(*batch, "42", &protocol::ReplicationTask::id)) {
      return PeerError{PeerError::Kind::rejected, "HTTP 400"};
    }
    for (const protocol::ReplicationTask& task : *batch) accepted_ids.insert(task.id);
    return protocol::BatchReply(batch->size());
  };
  for (int round = 0; round < 50; ++round) {
    for (const auto& call : fixture.node.poll_calls())
      fixture.node.finish_call(call.id, call.peer, handle_request(call.request));
  }
  EXPECT_EQ(accepted_ids.size(), 99U);
  const protocol::PeerStatus peer = fixture.node.get_status().peers.at(0);
  EXPECT_TRUE(peer.is_reachable);
  EXPECT_EQ(peer.last_failure, R"("42" of "ORDERS": HTTP 400)");
}

}  // namespace
}  // namespace eurekapeer::test
