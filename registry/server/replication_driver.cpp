#include "registry/server/replication_driver.h"

#include <ranges>

#include "registry/base/log.h"
#include "registry/net/dns.h"

namespace eurekapeer::server {
namespace {

using namespace std::chrono_literals;

constexpr auto kTickInterval = 100ms;

// The delay after an incomplete run_tick(), which lets waiting requests acquire the node's mutex.
constexpr auto kYieldDuration = 200us;

// The overhead of one call equals that of about 12 writes, so under heavy write load,
// kCallRoundRate limits the rate of poll_calls() rounds, which increases the batch size.
constexpr base::TokenBucket<std::chrono::steady_clock::time_point>::Rate kCallRoundRate{4ms, 25};

}  // namespace

ReplicationDriver::ReplicationDriver(node::Node& node, LoadedSettingsPtr loaded_settings)
    : node_(node),
      loaded_settings_(std::move(loaded_settings)),
      pending_calls_waiter_(node.get_call_notifier(), [this] { runner_.interrupt_wait(); }),
      runner_([this] { return run_iteration(); }),
      resolver_([this] { return resolve_peers(); }) {}

ReplicationDriver::~ReplicationDriver() {
  stop_source_.request_stop();
  runner_.stop_thread();
  pending_calls_waiter_.disarm_callback();
}

void ReplicationDriver::apply_settings(LoadedSettingsPtr loaded_settings) {
  loaded_settings_.set_value(std::move(loaded_settings));
  resolver_.interrupt_wait();
}

void ReplicationDriver::wait_until_drained(SteadyClock::time_point deadline) {
  while (!node_.is_drained() && SteadyClock::now() < deadline) std::this_thread::sleep_for(5ms);
}

protocol::CallerReport ReplicationDriver::query_callers(const protocol::CallerFilter& filter) {
  protocol::CallerReport report;
  std::vector<std::future<protocol::CallerReport>> report_futures;
  for (const protocol::PeerStatus& peer : node_.get_status().peers) {
    if (peer.kind == protocol::PeerKind::native) {
      const replication::Peer target_peer{peer.url, peer.address, peer.is_mesh_member,
                                          peer.authority};
      report_futures.push_back(transport_.query_callers(target_peer, filter));
    } else if (peer.kind == protocol::PeerKind::java) {
      report.coverage_gaps.push_back(peer.authority +
                                     " is a Java server, which does not report its callers");
    } else if (peer.is_distinct()) {
      report.coverage_gaps.push_back(peer.authority + " is not responding");
    }
  }
  for (auto& report_future : report_futures) report.merge_report(report_future.get());
  return report;
}

ReplicationDriver::SteadyClock::duration ReplicationDriver::run_iteration() {
  if (SteadyClock::now() >= next_tick_time_) tick_node();
  pending_calls_waiter_.arm_callback();
  const auto calls = node_.poll_calls();
  for (const replication::PeerCall& call : calls) {
    transport_.send_call(call,
                         [this, id = call.id, peer = call.peer](replication::PeerResponse reply) {
                           node_.finish_call(id, peer, std::move(reply));
                         });
  }
  if (!calls.empty()) call_round_bucket_.try_acquire_token(kCallRoundRate, SteadyClock::now());
  std::this_thread::sleep_for(
      call_round_bucket_.get_wait_duration(kCallRoundRate, SteadyClock::now()));
  return next_tick_time_ - SteadyClock::now();
}

void ReplicationDriver::tick_node() {
  const auto [is_done, log_lines] = node_.run_tick();
  next_tick_time_ = SteadyClock::now() + (is_done ? kTickInterval : kYieldDuration);
  for (const node::LogLine& line : log_lines) {
    const auto level = line.is_warning ? base::LogLevel::warning : base::LogLevel::info;
    line.is_audit ? base::write_audit_log(level, line.text) : base::write_log(level, line.text);
  }
}

std::chrono::milliseconds ReplicationDriver::resolve_peers() {
  const LoadedSettingsPtr loaded_settings = loaded_settings_.get();
  std::map<std::string, net::DnsCache> dns_caches;
  for (const settings::PeerGroup& group : loaded_settings->settings.peers.groups) {
    for (const net::Url& url : group.urls) {
      if (auto cache_entry = dns_caches_.extract(url.host))
        dns_caches.insert(std::move(cache_entry));
      // Keep a peer's addresses when its name stops resolving.
      dns_caches.try_emplace(url.host, url.host, net::DnsCache::NxdomainPolicy::keep_addresses);
    }
  }
  dns_caches_ = std::move(dns_caches);
  // DNS can be slow, so literal and cached addresses are published before the lookup. The first run
  // skips this publish_peers() call, since an incomplete peer list could be interpreted as having
  // no peer to copy from.
  if (std::exchange(has_published_peers_, true)) publish_peers(loaded_settings);
  for (auto& [host, dns_cache] : dns_caches_) dns_cache.refresh_addresses(stop_source_.get_token());
  if (!stop_source_.stop_requested()) publish_peers(loaded_settings);
  return loaded_settings->settings.peers.resolve_interval;
}

void ReplicationDriver::publish_peers(const LoadedSettingsPtr& loaded_settings) {
  Transport::Targets targets;
  for (const settings::PeerGroup& group : loaded_settings->settings.peers.groups) {
    for (const net::Url& url : group.urls) {
      auto addresses = net::select_host_addresses(dns_caches_.at(url.host).get_cached_addresses());
      if (addresses.empty()) addresses.emplace_back();
      for (const std::string& address : addresses) {
        const net::Url endpoint{.host = address.empty() ? url.host : address, .port = url.port};
        Transport::Target& target = targets[{url.to_string(), address, group.is_mesh(),
                                             endpoint.format_authority(), group.network}];
        target = {url, group.ca_certificates};
        if (!group.tls_name.empty()) target.url.host = group.tls_name;
      }
    }
  }
  const auto peers = std::ranges::to<std::set<replication::Peer>>(std::views::keys(targets));
  transport_.set_targets(std::move(targets), loaded_settings);
  node_.set_peers(peers);
}

}  // namespace eurekapeer::server
