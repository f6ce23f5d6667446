#include "registry/core/replicated_state.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "tests/registry/node_fixture.h"

namespace eurekapeer::test {
namespace {

using core::ReplicatedState;

// Draws each field from at most three values, so that ties are common.
ReplicatedState make_random_state(std::mt19937& random_engine) {
  const auto generate_small_int = [&] { return static_cast<int>(random_engine() % 3); };
  protocol::Instance instance = make_instance("a");
  instance.last_dirty_timestamp = generate_small_int();
  instance.ip = fmt::format("192.0.2.{}", generate_small_int());
  core::AdminState admin_state{{generate_small_int(),
                                static_cast<core::Override::Kind>(generate_small_int()),
                                static_cast<Status>(generate_small_int())}};
  admin_state.edits[std::to_string(generate_small_int())] = {generate_small_int(),
                                                             std::to_string(generate_small_int())};
  return {{protocol::PackedInstance(instance), generate_small_int(), generate_small_int(),
           generate_small_int() == 0},
          merge_admin_states(admin_state, {.clear_timestamp = generate_small_int() / 2}),
          generate_small_int(),
          generate_small_int()};
}

bool is_equivalent(const ReplicatedState& lhs, const ReplicatedState& rhs) {
  return !has_newer_state(lhs, rhs) && !has_newer_state(rhs, lhs) &&
         lhs.last_heartbeat_timestamp == rhs.last_heartbeat_timestamp &&
         lhs.change_timestamp == rhs.change_timestamp &&
         (lhs.registration.is_cancelled || lhs.registration.instance == rhs.registration.instance);
}

TEST(Merge, IsCommutativeAssociativeAndIdempotent) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random_engine(seed);
    std::vector<ReplicatedState> states;
    std::generate_n(std::back_inserter(states), 5,
                    [&] { return make_random_state(random_engine); });
    const ReplicatedState expected =
        std::accumulate(states.begin(), states.end(), states[0],
                        [](const ReplicatedState& lhs, const ReplicatedState& rhs) {
                          return merge_replicated_states(lhs, rhs);
                        });

    states.push_back(states[random_engine() % 5]);
    while (states.size() > 1) {
      std::ranges::shuffle(states, random_engine);
      states.front() = core::merge_replicated_states(states.front(), states.back());
      states.pop_back();
    }
    ASSERT_TRUE(is_equivalent(states.front(), expected)) << "seed " << seed;
  }
}

TEST(ReorderedRegistrations, ResolveToNewerContentForSameAddress) {
  protocol::Instance newer_instance = make_instance("a");
  protocol::Instance older_instance = newer_instance;
  --older_instance.last_dirty_timestamp;
  const core::VersionedRegistration first_registration{protocol::PackedInstance(newer_instance),
                                                       10};
  const core::VersionedRegistration second_registration{protocol::PackedInstance(older_instance),
                                                        20};
  const auto resolved_registration =
      resolve_reordered_registrations(second_registration, first_registration);
  ASSERT_TRUE(resolved_registration);
  EXPECT_EQ(resolved_registration->instance, first_registration.instance);
  EXPECT_TRUE(core::has_newer_state({*resolved_registration}, {second_registration}));

  older_instance.ip = "192.0.2.2";
  EXPECT_FALSE(resolve_reordered_registrations(first_registration,
                                               {protocol::PackedInstance(older_instance), 20}));
}

}  // namespace
}  // namespace eurekapeer::test
