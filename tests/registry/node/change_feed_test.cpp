#include <gtest/gtest.h>

#include "tests/registry/node_fixture.h"

namespace eurekapeer::test {
namespace {

TEST(EventLog, RetainsLatestEventsInOrderWithinCountAndByteLimits) {
  for (const auto& [event_bytes, expected_count] : {std::pair(10, 100U), {5000, 20U}}) {
    node::EventLog log(100);
    for (int i = 1; i <= 1000; ++i) {
      log.add_event(node::Event::Type::peer_lost, {}, fmt::format("{:{}}", i, event_bytes));
    }
    const std::vector<node::Event> retained_events = log.get_events_after(0, 1000);
    EXPECT_EQ(retained_events.size(), 1000 - log.get_discarded_count());
    EXPECT_NEAR(retained_events.size(), expected_count, 1);
    for (const node::Event& event : retained_events)
      EXPECT_EQ(std::stoul(event.detail), event.number);
    EXPECT_EQ(log.get_events_after(990, 3).back().number, 993U);
  }
}

}  // namespace
}  // namespace eurekapeer::test
