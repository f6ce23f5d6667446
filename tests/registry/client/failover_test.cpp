#include "registry/client/failover.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace eurekapeer::client {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

struct FailoverTest : testing::Test {
  Failover::Instant now;
  Failover failover{3, [this] { return now; }};
};

TEST_F(FailoverTest, PrefersLastSuccessfulServer) {
  EXPECT_THAT(failover.get_server_order(), ElementsAre(0, 1, 2));
  failover.record_success(1);
  EXPECT_THAT(failover.get_server_order(), ElementsAre(1, 2, 0));
}

TEST_F(FailoverTest, TriesAFailedServerLastUntilItsQuarantineEnds) {
  failover.record_failure(1);
  now += Failover::kQuarantineDuration - 1s;
  EXPECT_THAT(failover.get_server_order(), ElementsAre(0, 2, 1));
  now += 1s;
  EXPECT_THAT(failover.get_server_order(), ElementsAre(0, 1, 2));
}

TEST_F(FailoverTest, StillTriesAllWhenAllHaveFailed) {
  for (const std::size_t server_index : {2, 0, 1}) {
    failover.record_failure(server_index);
    now += 1s;
  }
  EXPECT_THAT(failover.get_server_order(), ElementsAre(2, 0, 1));
  failover.record_success(1);
  EXPECT_THAT(failover.get_server_order(), ElementsAre(1, 2, 0));
}

}  // namespace
}  // namespace eurekapeer::client
