// Tests of callers that switch between peers. Instances are only replaced one for one, so Eureka's
// hash never reveals a stale cache.

#include <gtest/gtest.h>

#include "tests/polling_client.h"
#include "tests/simulation/fleet.h"

namespace eurekapeer::simulation {
namespace {

struct MovingCaller : testing::Test, Fleet {
  MovingCaller() : Fleet(3) {
    add_clients(100);
    scheduler.run_for(4min);
  }

  void replace_client(std::size_t host) {
    cancel_client(host, clients.at(replaced_count++));
    add_client({.host = host});
  }

  void poll_registry_each_second(std::size_t host, int poll_count, std::size_t cookie_store = 0) {
    for (int i = 0; i < poll_count; ++i) {
      scheduler.run_for(1s);
      poll_host(host, cookie_store);
    }
  }

  void poll_host(std::size_t host, std::size_t cookie_store = 0) {
    caller.poll_node(
        get_node(host), [] { return test::PollingClient::Delivery::delivered; }, cookie_store);
  }

  void expect_current_cache(std::size_t host) {
    test::ClientCache expected_cache;
    expected_cache.replace_instances(read_list(get_node(host)));
    const auto get_keys = [](const test::ClientCache& cache) {
      return std::ranges::to<std::vector>(cache.instances | std::views::keys);
    };
    EXPECT_EQ(get_keys(caller.cache), get_keys(expected_cache));
  }

  // Polls once a second under 20 writes a second at all hosts, and returns the mean delta size.
  // `select_host` maps the second to a host, or to `std::nullopt` to skip that poll.
  double measure_delta_size(const std::function<std::optional<std::size_t>(int)>& select_host) {
    std::vector<double> delta_sizes;
    for (int second = 0; second < 40; ++second) {
      for (int write_index = 0; write_index < 10; ++write_index) {
        scheduler.run_for(100ms - 1ms);
        replace_client(scheduler.generate_index(3));
        scheduler.run_for(1ms);
      }
      const std::optional<std::size_t> host = select_host(second);
      if (!host) continue;
      poll_host(*host);
      if (second >= 5) delta_sizes.push_back(static_cast<double>(caller.last_delta_size));
    }
    return std::ranges::fold_left(delta_sizes, 0.0, std::plus()) /
           static_cast<double>(delta_sizes.size());
  }

  test::PollingClient caller;
  std::size_t replaced_count = 0;
};

// `kMaxStickyDeltaSize` covers 3 replies of 20 writes each, plus 25% for the rounding of
// `tail_start_time`.
constexpr double kMaxStickyDeltaSize = 3 * 20 * 1.25;

TEST_F(MovingCaller, GetsSmallDeltasFromAnyAgreeingPeer) {
  EXPECT_LE(measure_delta_size([](int second) { return second % 3; }), kMaxStickyDeltaSize);
  EXPECT_EQ(caller.full_fetch_count, 1);
}

TEST_F(MovingCaller, GetsOnlyMissedChangesAfterPause) {
  const auto skip_every_tenth_poll = [](int second) {
    return second % 10 == 9 ? std::nullopt : std::optional<std::size_t>(0);
  };
  EXPECT_LE(measure_delta_size(skip_every_tenth_poll), kMaxStickyDeltaSize * 10 / 9);
  EXPECT_EQ(caller.full_fetch_count, 1);
}

TEST_F(MovingCaller, NeedsNoFullFetchFromRestartedPeer) {
  poll_registry_each_second(0, 5);
  replace_client(0);
  scheduler.run_for(100ms);
  mesh.start_host(0);
  poll_registry_each_second(0, 5);
  expect_current_cache(0);
  EXPECT_EQ(caller.full_fetch_count, 1);
}

TEST_F(MovingCaller, DropsWriteThatOnlyCrashedPeerHad) {
  poll_registry_each_second(0, 5);
  mesh.partition_hosts({0});
  edit_metadata(0, clients.at(0), {{"weight", "0"}});
  poll_registry_each_second(0, 1);
  mesh.kill_host(0);
  poll_registry_each_second(1, 1);
  EXPECT_EQ(caller.cache.instances.at(protocol::InstanceKey(clients.at(0).get_key())).metadata,
            protocol::Metadata());
}

// The caller's peer misses a rollout for longer than `delta_retention` (3 min), and then crashes.
struct CallerOfIsolatedPeer : MovingCaller {
  CallerOfIsolatedPeer() {
    poll_registry_each_second(1, 5, 1);
    mesh.partition_hosts({0});
    for (int i = 0; i < 3; ++i) {
      replace_client(1);
      clients.at(i).is_running = true;  // Host 0 still lists the client, so the hashes match.
    }
    poll_registry_each_second(0, 190);
    EXPECT_EQ(read_list(get_node(0)).hash, read_list(get_node(1)).hash);
    EXPECT_TRUE(read_list(get_node(1), cache::ListScope::delta).instances.empty());
    mesh.kill_host(0);
  }
};

TEST_F(CallerOfIsolatedPeer, CorrectsCacheByCursor) {
  poll_registry_each_second(1, 1);
  expect_current_cache(1);
}

TEST_F(CallerOfIsolatedPeer, CorrectsCacheByOldCookieOfNextHost) {
  poll_registry_each_second(1, 1, 1);
  expect_current_cache(1);
}

TEST_F(CallerOfIsolatedPeer, CorrectsCacheWithoutCookie) {
  caller.clear_cookies();
  poll_registry_each_second(1, 1);
  expect_current_cache(1);
}

}  // namespace
}  // namespace eurekapeer::simulation
