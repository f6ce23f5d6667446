#include "registry/node/callers.h"

#include <gmock/gmock.h>

#include "registry/eurekactl/caller_wait_tracker.h"
#include "tests/registry/node_fixture.h"

namespace eurekapeer::test {
namespace {

using ::testing::ElementsAre;

struct CallerTest : ::testing::Test, NodeFixture {
  CallerTest() { run_for(40s); }

  // A null `cookie` simulates a client that does not return cookies.
  void poll_list(const char* address, std::string* cookie) {
    record_request({.login = "client", .address = address});
    const node::ListResult result = node::serve_list(
        node, table, {"client", address},
        {.cursor = cookie != nullptr ? cache::Cursor::from_string(*cookie) : std::nullopt,
         .can_block = true},
        now.steady);
    if (cookie != nullptr && result.cursor) *cookie = result.cursor->to_string();
  }

  void record_request(const node::RequestInfo& request_info) {
    table.record_request(request_info, now.steady);
  }

  protocol::CallerReport get_report(std::string_view filter_name = "all") {
    return node::build_caller_report(node, table, protocol::parse_caller_filter(filter_name),
                                     now.steady);
  }

  // Calls `on_second` once per second with the second's index. Returns the duration of a drain that
  // starts after 100 seconds.
  std::chrono::seconds measure_drain_duration(const std::function<void(int)>& on_second) {
    ctl::CallerWaitTracker caller_wait(std::nullopt);
    for (auto elapsed_time = -100s; elapsed_time < 200s; ++elapsed_time) {
      on_second(static_cast<int>(elapsed_time.count()) + 100);
      run_for(1s);
      if (elapsed_time >= 0s &&
          caller_wait.process_report(get_report("fetching"), elapsed_time, elapsed_time)
              .blockers.empty())
        return elapsed_time;
    }
    return 200s;
  }

  node::CallerTable table{30s, now.steady};
  std::string fast_cookie;
  std::string slow_cookie;
};

TEST_F(CallerTest, DrainWaitsTwoSecondsForCallerWithFastProfile) {
  EXPECT_EQ(measure_drain_duration([&](int) { poll_list("a", &fast_cookie); }), 2s);
}

TEST_F(CallerTest, DrainWaitsForSlowCallerFetchAndLoadBalancerCache) {
  EXPECT_EQ(measure_drain_duration([&](int second) {
              if (second % 30 == 0) poll_list("a", &slow_cookie);
            }),
            20s + 35s);
}

TEST_F(CallerTest, FastPollerDoesNotMaskSlowPollerAtSameAddress) {
  const auto poll_both_clients = [&](int second) {
    if (second % 30 == 5) poll_list("a", &slow_cookie);
    advance_clock(20ms);
    poll_list("a", &fast_cookie);
  };
  EXPECT_GE(measure_drain_duration(poll_both_clients), 25s + 35s);
}

TEST_F(CallerTest, AssumesDefaultIntervalForPollersWithoutCookies) {
  EXPECT_EQ(measure_drain_duration([&](int) { poll_list("a", nullptr); }), 30s + 35s);
}

TEST_F(CallerTest, DrainIgnoresStoppedCaller) {
  EXPECT_EQ(measure_drain_duration([&](int second) {
              if (second < 100) poll_list("a", &fast_cookie);
            }),
            4s);
}

TEST_F(CallerTest, DrainCompletesWhileNewCallersStart) {
  EXPECT_EQ(measure_drain_duration(
                [&](int second) { poll_list(std::to_string(second).c_str(), nullptr); }),
            63s);
}

TEST_F(CallerTest, RetainsPreviousPasswordFlagUntilIdleTimeout) {
  record_request({.login = "client", .address = "a", .uses_previous_password = true});
  for (const std::size_t expected_count : {1, 1, 0}) {
    run_for(30s);
    record_request({.login = "client", .address = "a"});
    EXPECT_EQ(get_report("previous-password").callers.size(), expected_count);
  }
  run_for(node::CallerTable::kRetention + 1s);
  for (int shard_index = 0; shard_index < 64; ++shard_index) table.purge_idle_callers(now.steady);
  EXPECT_TRUE(get_report().callers.empty());
}

TEST_F(CallerTest, ReportsFullTableAndLimitsLoginFailureEntries) {
  const auto flood_table = [&](bool is_login_failure) {
    for (std::size_t i = 0; i < 3000; ++i) {
      record_request({.login = fmt::format("{}{}", is_login_failure, i),
                      .address = "a",
                      .is_login_failure = is_login_failure});
    }
    return get_report();
  };
  EXPECT_EQ(flood_table(true).callers.size(), 512U);
  EXPECT_TRUE(get_report().coverage_gaps.empty());
  EXPECT_EQ(flood_table(false).callers.size(), 2048U);
  EXPECT_EQ(get_report().coverage_gaps.size(), 1U);
}

TEST_F(CallerTest, ListsInstanceWhileItRenewsThroughJavaPeer) {
  register_instance(make_instance("a"), core::WriteSource::java_peer);
  register_instance(make_instance("b"));
  EXPECT_THAT(get_report("java").callers,
              ElementsAre(::testing::Field(&protocol::CallerInfo::instance, "ORDERS/a")));
  run_for(1s);
  send_heartbeat("a");
  node.renew_lease({"ORDERS", "b"}, 0, {}, {core::WriteSource::java_peer});
  EXPECT_THAT(get_report("java").callers,
              ElementsAre(::testing::Field(&protocol::CallerInfo::instance, "ORDERS/b")));
}

TEST(CallerReport, MergesDuplicateCallersAndRoundTripsThroughJson) {
  protocol::CallerReport report{
      {{.address = "a", .last_request_age = 1s, .last_renewal_age = 1s}}, {"x"}, 1ms};
  report.merge_report({{{.address = "b"},
                        {.address = "a",
                         .last_request_age = 2s,
                         .fetch_interval = 1s,
                         .list_age = 2s,
                         .has_cursor = true,
                         .uses_previous_password = true}}});
  const protocol::CallerInfo expected_caller{.address = "a",
                                             .last_request_age = 1s,
                                             .last_renewal_age = 1s,
                                             .fetch_interval = 1s,
                                             .list_age = 2s,
                                             .has_cursor = true,
                                             .uses_previous_password = true};
  const protocol::CallerReport decoded_report =
      protocol::decode_callers(encode_callers(report)).value();
  EXPECT_THAT(decoded_report.callers,
              ElementsAre(expected_caller, protocol::CallerInfo{.address = "b"}));
  EXPECT_THAT(decoded_report.coverage_gaps, ElementsAre("x"));
  EXPECT_EQ(decoded_report.replication_lag, 1ms);
  for (const char* invalid_json :
       {"", "[]", "{}", R"({"gaps":[],"callers":[{"login":1}]})", "[[[[[[]]]]]]"}) {
    EXPECT_FALSE(protocol::decode_callers(invalid_json)) << invalid_json;
  }
}

}  // namespace
}  // namespace eurekapeer::test
