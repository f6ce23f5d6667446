#include "registry/eurekactl/caller_wait.h"

#include <fmt/format.h>
#include <unistd.h>

#include <span>
#include <thread>

#include "registry/client/status.h"
#include "registry/eurekactl/caller_wait_tracker.h"

namespace eurekapeer::ctl {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using ReportResult = std::expected<protocol::CallerReport, std::string>;
using ReportHandler = std::function<CallerWaitTracker::Progress(
    const ReportResult&, milliseconds request_time, milliseconds reply_time)>;

constexpr auto kMinReplicationTimeout = 5s;

enum class PollOutcome { finished, unsupported };

void run_countdown(std::chrono::seconds duration, const std::stop_token& stop_token = {}) {
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  for (auto remaining_duration = duration; remaining_duration > 0s && !stop_token.stop_requested();
       --remaining_duration) {
    if (is_terminal || remaining_duration == duration || remaining_duration % 10s == 0s) {
      fmt::print(stderr, "Out of service. Waiting for callers' caches: {} s left {}",
                 remaining_duration.count(), is_terminal ? '\r' : '\n');
    }
    std::this_thread::sleep_for(1s);
  }
  if (is_terminal) fmt::print(stderr, "\x1b[K");
}

std::string format_blockers(const std::vector<std::string>& blockers) {
  constexpr std::size_t kMaxPrintedBlockerCount = 5;
  const std::span printed_blockers(blockers.data(),
                                   std::min(blockers.size(), kMaxPrintedBlockerCount));
  std::string line = fmt::to_string(fmt::join(printed_blockers, "; "));
  if (blockers.size() > kMaxPrintedBlockerCount)
    line += fmt::format("; and {} more", blockers.size() - kMaxPrintedBlockerCount);
  return escape_control_characters(line);
}

client::CallResult<protocol::CallerReport> fetch_permitted_report(
    const ServerGroup& servers, const std::stop_token& stop_token) {
  auto response = client::fetch_callers(servers.urls, servers.options, "fetching", stop_token);
  if (response || response.error().status != 403) return response;
  return client::fetch_caller_summary(servers.urls, servers.options, stop_token);
}

// A stock server replies to an unknown route with 404, or with its security filter's status.
bool is_route_unsupported(const client::CallError& error) {
  return error.status >= 200 && error.status < 500 && error.status != 408 && error.status != 429;
}

// Passes reports to `handle_report` until it returns no `blockers` or sets `has_failed`.
std::expected<PollOutcome, std::string> poll_reports(const ServerGroup& servers,
                                                     const ReportHandler& handle_report,
                                                     const std::stop_token& stop_token = {}) {
  const auto get_elapsed_time = [start_time = std::chrono::steady_clock::now()] {
    return std::chrono::duration_cast<milliseconds>(std::chrono::steady_clock::now() - start_time);
  };
  std::vector<std::string> printed_blockers;
  bool has_report = false;
  for (milliseconds last_print_time = -1h; !stop_token.stop_requested();) {
    const milliseconds request_time = get_elapsed_time();
    auto response = fetch_permitted_report(servers, stop_token);
    if (!response && !has_report && is_route_unsupported(response.error()))
      return PollOutcome::unsupported;
    has_report |= response.has_value();
    const milliseconds reply_time = get_elapsed_time();
    const auto [blockers, has_failed] =
        handle_report(std::move(response).transform_error(
                          [](const client::CallError& error) { return error.message; }),
                      request_time, reply_time);
    if (blockers.empty()) break;
    if (has_failed) return std::unexpected(format_blockers(blockers));
    if (blockers != printed_blockers && reply_time - last_print_time >= 2s) {
      fmt::print(stderr, "Out of service. Waiting for {}\n", format_blockers(blockers));
      printed_blockers = blockers;
      last_print_time = reply_time;
    }
    // A report on many callers is expensive, so the poll interval is three times the request
    // latency. The 3 s maximum applies when the server waited for an unreachable peer.
    std::this_thread::sleep_for(
        std::clamp<milliseconds>(3 * (reply_time - request_time), 200ms, 3s));
  }
  return PollOutcome::finished;
}

}  // namespace

std::expected<void, std::string> wait_for_callers(const ServerGroup& servers,
                                                  std::optional<std::chrono::seconds> margin,
                                                  const std::stop_token& stop_token) {
  CallerWaitTracker tracker(margin);
  return poll_reports(servers, std::bind_front(&CallerWaitTracker::process_report, &tracker),
                      stop_token)
      .transform([&](PollOutcome outcome) {
        if (outcome == PollOutcome::unsupported)
          run_countdown(protocol::kStockCacheDuration, stop_token);
      });
}

std::expected<void, std::string> wait_for_duration(const ServerGroup& servers,
                                                   std::chrono::seconds duration) {
  const auto check_peers = [&](const ReportResult& report, milliseconds request_time,
                               milliseconds /*reply_time*/) {
    return CallerWaitTracker::Progress{
        report ? find_peer_blockers(*report, request_time) : std::vector{report.error()},
        request_time >= std::max(duration, kMinReplicationTimeout)};
  };
  return poll_reports(servers, check_peers).transform([&](PollOutcome /*outcome*/) {
    run_countdown(duration);
  });
}

}  // namespace eurekapeer::ctl
