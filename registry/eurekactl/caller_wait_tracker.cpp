#include "registry/eurekactl/caller_wait_tracker.h"

#include <fmt/format.h>

#include <cassert>

namespace eurekapeer::ctl {
namespace {

std::string format_caller_name(const protocol::CallerInfo& caller) {
  std::string caller_name =
      caller.login.empty() ? caller.address : fmt::format("{} at {}", caller.login, caller.address);
  if (!caller.link) return caller_name;
  if (caller.link->id.empty()) return "the callers of registry " + caller_name;
  return fmt::format("the callers of registry {} (process {})", caller_name,
                     caller.link->process_id);
}

}  // namespace

std::vector<std::string> find_peer_blockers(const protocol::CallerReport& report,
                                            std::chrono::milliseconds change_age) {
  std::vector<std::string> blockers;
  blockers.reserve(report.unreachable_peers.size() + 1);
  for (const std::string& peer : report.unreachable_peers)
    blockers.push_back(fmt::format("peer {}, which is unreachable", peer));
  if (report.replication_lag > change_age) {
    blockers.push_back(
        fmt::format("{}, which has not received the change",
                    report.slowest_peer.empty() ? "a peer" : "peer " + report.slowest_peer));
  }
  return blockers;
}

CallerWaitTracker::Blockers CallerWaitTracker::find_blockers(const protocol::CallerReport& report,
                                                             Duration request_time,
                                                             Duration reply_time) {
  Blockers blockers{.unconfirmed = find_peer_blockers(report, request_time)};
  const bool are_peers_confirmed = blockers.unconfirmed.empty();
  if (!replication_time_) {
    if (!are_peers_confirmed) return blockers;
    replication_time_ = reply_time;
  }
  const Duration replication_age = request_time - *replication_time_;
  for (const protocol::CallerInfo& caller : report.callers) {
    const std::string caller_name = format_caller_name(caller);
    // A link that restarts has a new report entry, but its callers may still cache the stale list.
    if (!caller.link &&
        (!caller.list_age || (is_caller_set_complete_ && !refresh_times_.contains(caller_name))))
      continue;
    std::optional<Duration>& refresh_time = refresh_times_[caller_name];
    if (refresh_time) continue;
    // After `retention`, a link lists no instances. It is removed from the report once its callers
    // have fetched the empty list.
    const bool is_listing_link = caller.link && caller.last_request_age <= caller.link->retention;
    if (caller.list_age && *caller.list_age <= replication_age) {
      refresh_time = reply_time + margin_.value_or(caller.estimate_margin());
    } else if (caller.link && caller.link->id.empty()) {
      blockers.permanent.push_back(caller_name + ", which that registry does not report");
    } else if (is_listing_link && caller.last_request_age > replication_age) {
      blockers.unconfirmed.push_back(caller_name + ", which has not fetched the change");
    } else if (is_listing_link && !caller.list_age) {
      blockers.unconfirmed.push_back(caller_name + ", which started recently or fails to fetch");
    } else {
      blockers.pending.push_back(caller_name);
    }
  }
  for (const auto& [caller_name, refresh_time] : refresh_times_) {
    if (request_time < refresh_time)
      blockers.pending.push_back("the load balancer of " + caller_name);
  }
  const bool have_gaps_expired = replication_age >= protocol::kStockCacheDuration;
  is_caller_set_complete_ |=
      are_peers_confirmed && (report.coverage_gaps.empty() || have_gaps_expired);
  if (!have_gaps_expired) {
    for (const std::string& coverage_gap : report.coverage_gaps)
      blockers.pending.push_back("unknown callers (" + coverage_gap + ")");
  }
  return blockers;
}

CallerWaitTracker::Progress CallerWaitTracker::process_report(
    const std::expected<protocol::CallerReport, std::string>& report, Duration request_time,
    Duration reply_time) {
  assert(request_time <= reply_time);
  Blockers blockers = report
                          ? find_blockers(*report, request_time, reply_time)
                          : Blockers{.unconfirmed = {"the caller report (" + report.error() + ")"}};
  if (blockers.unconfirmed.empty()) last_confirmation_time_ = reply_time;
  const bool has_failed = blockers.unconfirmed.empty()
                              ? blockers.pending.empty() && !blockers.permanent.empty()
                              : request_time - last_confirmation_time_ >= kConfirmationTimeout;
  Progress progress{std::move(blockers.unconfirmed), has_failed};
  progress.blockers.append_range(blockers.permanent);
  progress.blockers.append_range(blockers.pending);
  return progress;
}

}  // namespace eurekapeer::ctl
