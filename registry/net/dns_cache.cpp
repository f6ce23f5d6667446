#include "registry/net/dns_cache.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "registry/net/dns.h"

namespace eurekapeer::net {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::seconds kCacheTtl{5};

// The maximum wait for a lookup while stale addresses are cached.
constexpr std::chrono::milliseconds kRefreshTimeout{200};

}  // namespace

struct DnsCache::SharedState {
  std::string host;
  bool is_host_name = true;
  NxdomainPolicy policy{};
  std::mutex mutex;
  std::condition_variable_any lookup_finished;
  std::vector<std::string> addresses;
  SteadyClock::time_point lookup_start_time;
  bool is_lookup_running = false;

  void run_lookup() {
    const auto resolved_addresses = resolve_host(host);
    const std::scoped_lock lock(mutex);
    const bool is_usable = resolved_addresses && (!resolved_addresses->empty() ||
                                                  policy == NxdomainPolicy::drop_addresses);
    // DNS may reorder the same addresses, which must not cause a switch to another server.
    if (is_usable && !std::ranges::is_permutation(*resolved_addresses, addresses))
      addresses = *resolved_addresses;
    is_lookup_running = false;
    lookup_finished.notify_all();
  }
};

DnsCache::DnsCache(std::string host, NxdomainPolicy policy)
    : state_(std::make_shared<SharedState>()) {
  state_->policy = policy;
  state_->is_host_name = !is_ip_address(host);
  if (!state_->is_host_name) state_->addresses = {host};
  state_->host = std::move(host);
}

std::vector<std::string> DnsCache::resolve_addresses(const std::stop_token& stop_token) {
  SharedState& shared_state = *state_;
  std::unique_lock lock(shared_state.mutex);
  const bool is_stale = shared_state.addresses.empty() ||
                        SteadyClock::now() - shared_state.lookup_start_time > kCacheTtl;
  if (is_stale) start_lookup();
  const auto deadline = shared_state.addresses.empty()
                            ? SteadyClock::time_point::max()
                            : shared_state.lookup_start_time + kRefreshTimeout;
  shared_state.lookup_finished.wait_until(lock, stop_token, deadline,
                                          [&] { return !shared_state.is_lookup_running; });
  return shared_state.addresses;
}

void DnsCache::refresh_addresses(const std::stop_token& stop_token) {
  std::unique_lock lock(state_->mutex);
  start_lookup();
  state_->lookup_finished.wait(lock, stop_token, [this] { return !state_->is_lookup_running; });
}

std::vector<std::string> DnsCache::get_cached_addresses() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->addresses;
}

// The caller must hold `state_->mutex`. getaddrinfo cannot be interrupted, so its thread is
// detached.
void DnsCache::start_lookup() {
  if (!state_->is_host_name || state_->is_lookup_running) return;
  std::thread(&SharedState::run_lookup, state_).detach();
  state_->is_lookup_running = true;
  state_->lookup_start_time = SteadyClock::now();
}

void DnsCache::deprioritize_address(const std::string& address) {
  const std::scoped_lock lock(state_->mutex);
  if (std::erase(state_->addresses, address) > 0) state_->addresses.push_back(address);
}

}  // namespace eurekapeer::net
