#include "registry/replication/outbox.h"
#include "registry/replication/peer_state.h"

#include <gtest/gtest.h>

namespace eurekapeer::replication {
namespace {

std::string pop_all_ids(Outbox& outbox) {
  std::string ids;
  while (!outbox.empty()) ids += outbox.pop_item().key.second;
  return ids;
}

core::Instant make_instant(int second) {
  return core::Instant(std::chrono::seconds(second));
}

TEST(Outbox, CoalescesKeysAndPopsChangesInOrderBeforeHeartbeats) {
  Outbox outbox(10);
  outbox.add_item({"A", "1"}, kHeartbeatTime, make_instant(1));
  outbox.add_item({"A", "2"}, kHeartbeatTime, make_instant(2));
  EXPECT_FALSE(outbox.has_changes());
  outbox.add_item({"A", "2"}, kCancel, make_instant(3));
  outbox.add_item({"A", "3"}, kState, make_instant(4));
  outbox.add_item({"A", "4"}, kOverride, make_instant(5));
  EXPECT_TRUE(outbox.has_changes());

  const Outbox::Item first_item = outbox.pop_item();
  EXPECT_EQ(first_item.pending_flags, kHeartbeatTime | kCancel);
  outbox.requeue_items({first_item});
  EXPECT_EQ(pop_all_ids(outbox), "2341");
}

TEST(Outbox, DropsCancelsLastWhenFull) {
  Outbox outbox(2);
  outbox.add_item({"A", "1"}, kCancel, make_instant(1));
  outbox.add_item({"A", "2"}, kRegister, make_instant(2));
  outbox.add_item({"A", "3"}, kHeartbeat, make_instant(3));
  outbox.add_item({"A", "4"}, kRegister, make_instant(4));
  EXPECT_EQ(pop_all_ids(outbox), "14");
}

TEST(PeerState, CountsDroppedAndInFlightOverridesAsLag) {
  const core::Instant start_time;
  const core::Instant now = start_time + std::chrono::seconds(5);
  PeerState peer_state(1, start_time);
  peer_state.outbox.add_item({"ORDERS", "dropped"}, kOverride, start_time);
  peer_state.outbox.add_item({"ORDERS", "sent"}, kOverride, now - std::chrono::seconds(2));
  peer_state.priority_call.items.push_back(peer_state.outbox.pop_item());
  EXPECT_EQ(peer_state.get_lag(now), std::chrono::seconds(5));
  peer_state.record_sync();
  EXPECT_EQ(peer_state.get_lag(now), std::chrono::seconds(2));
}

}  // namespace
}  // namespace eurekapeer::replication
