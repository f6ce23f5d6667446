#include <gmock/gmock.h>

#include <deque>
#include <random>

#include "registry/eurekactl/caller_wait_tracker.h"
#include "registry/node/callers.h"
#include "registry/node/link_progress.h"
#include "tests/registry/node_fixture.h"

namespace eurekapeer::test {
namespace {

using protocol::CallerInfo;
using protocol::CallerReport;
using std::chrono::milliseconds;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct DrainWait : ::testing::Test {
  ctl::CallerWaitTracker::Progress process_report(const CallerReport& report,
                                                  milliseconds elapsed_time) {
    return tracker.process_report(protocol::decode_callers(encode_callers(report)), elapsed_time,
                                  elapsed_time);
  }

  static CallerInfo make_link(milliseconds fetch_age, std::optional<milliseconds> list_age) {
    return {.address = "b",
            .last_request_age = fetch_age,
            .list_age = list_age,
            .link = protocol::LinkInfo{
                .id = "1", .process_id = "2", .uptime = 1h, .retention = 15min, .margin = 35s}};
  }

  ctl::CallerWaitTracker tracker{std::nullopt};
};

TEST_F(DrainWait, FailsWhilePeerIsUnreachable) {
  const CallerReport report{.unreachable_peers = {"b:1"}};
  EXPECT_FALSE(process_report(report, 94s).has_failed);
  const auto progress = process_report(report, 95s);
  EXPECT_TRUE(progress.has_failed);
  EXPECT_THAT(progress.blockers, ElementsAre("peer b:1, which is unreachable"));
}

TEST_F(DrainWait, FailsWhilePeerLacksChange) {
  const auto progress = process_report({.replication_lag = 96s, .slowest_peer = "b:1"}, 95s);
  EXPECT_TRUE(progress.has_failed);
  EXPECT_THAT(progress.blockers, ElementsAre("peer b:1, which has not received the change"));
}

TEST_F(DrainWait, FailsWhileNoServerReports) {
  EXPECT_THAT(process_report({.coverage_gaps = {"x"}}, 0s).blockers,
              ElementsAre("unknown callers (x)"));
  EXPECT_TRUE(tracker.process_report(std::unexpected("timeout"), 95s, 95s).has_failed);
}

TEST_F(DrainWait, MeasuresCallersAndGapsFromPeerRecovery) {
  CallerReport report{.callers = {{.address = "a", .list_age = 2s}}, .unreachable_peers = {"b:1"}};
  process_report(report, 89s);
  report.unreachable_peers.clear();
  EXPECT_THAT(process_report(report, 90s).blockers, ElementsAre("a"));
  EXPECT_THAT(process_report({.coverage_gaps = {"x"}}, 184s).blockers,
              ElementsAre("unknown callers (x)"));
  EXPECT_THAT(process_report({.coverage_gaps = {"x"}}, 185s).blockers, IsEmpty());
}

TEST_F(DrainWait, RecognizesUnreachablePeersInReportOfPreviousRelease) {
  const auto report = protocol::decode_callers(
      R"({"gaps":["a:1 does not answer","b:1 does not tell its callers: timeout",)"
      R"("c:1 is a Java server, which does not tell its callers"],"callers":[]})");
  EXPECT_THAT(report.value().unreachable_peers, ElementsAre("a:1", "b:1"));
}

TEST_F(DrainWait, WaitsForCallersAndLoadBalancersOfLink) {
  EXPECT_THAT(process_report({{make_link(0s, 30s)}}, 0s).blockers,
              ElementsAre(HasSubstr("registry b")));
  EXPECT_THAT(process_report({{make_link(0s, 30s)}}, 30s).blockers,
              ElementsAre(HasSubstr("load balancer")));
  EXPECT_FALSE(process_report({{make_link(0s, 30s)}}, 64s).blockers.empty());
  EXPECT_THAT(process_report({{make_link(0s, 30s)}}, 65s).blockers, IsEmpty());
}

TEST_F(DrainWait, FailsWhileDisconnectedLinkRetainsList) {
  EXPECT_FALSE(process_report({{make_link(10s, 11s)}}, 0s).has_failed);
  EXPECT_TRUE(process_report({{make_link(105s, 106s)}}, 95s).has_failed);
}

TEST_F(DrainWait, FailsForLinkWithoutValidHeader) {
  for (const char* header : {"", "[", "1", R"({"linkId":1})", R"({"linkId":"1","keepMs":1e25})"}) {
    EXPECT_TRUE(process_report({{protocol::decode_link_header(header)}}, 0s).has_failed) << header;
  }
}

TEST_F(DrainWait, MergeKeepsOnlyLatestStateOfRunningLinks) {
  const auto merge_links = [](const CallerInfo& first_link, const CallerInfo& second_link) {
    CallerReport report{{first_link}};
    report.merge_report({{second_link}});
    report.erase_stopped_links();
    return report.callers;
  };
  const CallerInfo stale_link = make_link(200s, 201s);
  CallerInfo link = make_link(0s, 1s);
  EXPECT_THAT(merge_links(stale_link, link), ElementsAre(link));
  link.link->process_id = "3";
  EXPECT_THAT(merge_links(stale_link, link), ElementsAre(stale_link, link));
  link.link->uptime = 10s;
  EXPECT_THAT(merge_links(stale_link, link), ElementsAre(link));
  CallerInfo stopped_link = make_link(96s, 97s);
  stopped_link.link->retention = 0s;
  EXPECT_THAT(merge_links(stale_link, stopped_link), IsEmpty());
}

TEST(LinkProgress, ReportsFetchBeforeOldestCallerListAndIgnoresLinks) {
  core::ClockTime now{core::Instant(1h)};
  node::CallerTable table(30s, now.steady);
  node::LinkProgress progress(table, [&] { return now; }, "name", 1);
  const auto poll_link = [&](int second_count) {
    for (int second = 0; second < second_count; ++second) {
      now.steady += 1s;
      progress.begin_fetch();
      progress.finish_fetch(true);
    }
    return protocol::decode_link_header(encode_link_header(progress.build_report(1min)));
  };
  EXPECT_EQ(poll_link(30).list_age, std::nullopt);  // `table` is incomplete after only 30 s.
  table.get_links().record_fetch({.list_age = 1h, .link = protocol::LinkInfo{.id = "1"}},
                                 now.steady);
  EXPECT_EQ(poll_link(10).list_age, 1s);
  now.steady += 500ms;
  table.record_request({.address = "a"}, now.steady);
  table.record_fetch("", "a", {.cursor_gap = 30s}, now.steady);
  const CallerInfo report = poll_link(20);
  EXPECT_EQ(report.list_age, 20500ms);
  EXPECT_EQ(report.estimate_margin(), 35s);
  progress.finish_fetch(false);
  EXPECT_EQ(progress.build_report(1min).list_age, std::nullopt);
}

// `fast_process` and `slow_process` share one address and fetch from up to three peers. The oracle
// uses only the fetch times of `slow_process`.
TEST(SharedAddress, DrainWaitsForSlowProcessUnderRandomSchedules) {
  for (unsigned seed = 0; seed < get_seed_count(60); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::mt19937 random_engine(seed);
    const auto draw_duration = [&](milliseconds max_duration) {
      return milliseconds(random_engine() % max_duration.count());
    };
    const std::size_t peer_count = 1 + seed % 3;
    // If `has_shared_timeline` is false, a cursor's timestamps are valid only on the issuing peer.
    const bool has_shared_timeline = seed % 4 != 0;
    std::deque<NodeFixture> peers;
    std::deque<node::CallerTable> tables;
    for (std::size_t peer_index = 0; peer_index < peer_count; ++peer_index) {
      peers.emplace_back(node::NodeOptions(), peer_index + 1).run_for(2min);
      tables.emplace_back(30s, peers.back().now.steady - 1min);
    }

    struct Process {
      milliseconds interval;
      milliseconds next_fetch_time;
      std::optional<cache::Cursor> cursor;
      std::size_t fetch_count = 0;
    };
    Process fast_process{1s, draw_duration(40s)};
    Process slow_process{has_shared_timeline && seed % 5 == 0 ? 55s : 30s, draw_duration(30s)};
    const milliseconds change_time = slow_process.next_fetch_time + 1ms + draw_duration(300s);
    milliseconds next_report_time = change_time;
    std::optional<milliseconds> slow_refresh_time;
    ctl::CallerWaitTracker tracker(std::nullopt);

    for (milliseconds elapsed_time{};;) {
      const milliseconds next_time =
          std::min({fast_process.next_fetch_time, slow_process.next_fetch_time, next_report_time});
      for (NodeFixture& peer : peers) peer.advance_clock(next_time - elapsed_time);
      elapsed_time = next_time;
      const core::Instant now = peers.front().now.steady;
      for (Process* process : {&slow_process, &fast_process}) {
        if (process->next_fetch_time != elapsed_time) continue;
        const std::size_t peer_index = process->fetch_count++ % peer_count;
        tables[peer_index].record_request({.address = "a"}, now);
        const node::ListResult result =
            node::serve_list(peers[has_shared_timeline ? 0 : peer_index].node, tables[peer_index],
                             {"", "a"}, {.cursor = process->cursor, .can_block = true}, now);
        process->cursor = cache::Cursor::from_string(result.cursor.value().to_string());
        process->next_fetch_time += process->interval + draw_duration(50ms);
        if (process == &slow_process && elapsed_time >= change_time && !slow_refresh_time)
          slow_refresh_time = elapsed_time + 35s;
      }
      if (elapsed_time != next_report_time) continue;
      next_report_time += 1s;
      CallerReport report;
      for (const node::CallerTable& table : tables)
        report.merge_report({table.list_callers(protocol::parse_caller_filter("fetching"), now)});
      const milliseconds change_age = elapsed_time - change_time;
      // The bound is the longest idle timeout (120 s) plus the margin (35 s).
      ASSERT_LT(change_age, 155s);
      if (!tracker.process_report(report, change_age, change_age).blockers.empty()) continue;
      EXPECT_GE(elapsed_time, slow_refresh_time.value_or(milliseconds::max()));
      break;
    }
  }
}

}  // namespace
}  // namespace eurekapeer::test
