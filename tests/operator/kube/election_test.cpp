#include "operator/kube/election.h"

#include <gtest/gtest.h>

namespace eurekapeer::kube {
namespace {

using namespace std::chrono_literals;

TEST(Candidate, AcquiresLeaseOnlyAfterUnchangedForItsDuration) {
  ElectionCandidate leader("a", 15s);
  ElectionCandidate follower("b", 15s);
  // The `WallTime` of `leader` is 99,999 h behind that of `follower`, which must not affect lease
  // expiry.
  Json lease = leader.claim_lease(nullptr, Instant(0s), WallTime(0s)).value();
  EXPECT_EQ(lease["renewTime"], "1970-01-01T00:00:00.000000Z");
  EXPECT_FALSE(follower.claim_lease(lease, Instant(100s), WallTime(99'999h)));

  lease = leader.claim_lease(lease, Instant(10s), WallTime(10s)).value();
  EXPECT_FALSE(follower.claim_lease(lease, Instant(110s), {}));
  EXPECT_FALSE(follower.claim_lease(lease, Instant(125s), {}));
  const Json acquired_lease = follower.claim_lease(lease, Instant(126s), {}).value();
  EXPECT_EQ(acquired_lease["holderIdentity"], "b");
  EXPECT_EQ(get_integer(acquired_lease, {"leaseTransitions"}),
            get_integer(lease, {"leaseTransitions"}) + 1);
}

TEST(Candidate, AcquiresReleasedLeaseImmediately) {
  EXPECT_TRUE(ElectionCandidate("b", 15s).claim_lease(
      {{"holderIdentity", ""}, {"leaseDurationSeconds", 15}}, {}, {}));
}

}  // namespace
}  // namespace eurekapeer::kube
