#include "tests/simulation/simulation_run.h"

#include <fmt/format.h>

namespace eurekapeer::simulation {
namespace {

constexpr Duration kFaultPhaseDuration = 90s;
// `kLongPartitionDuration` exceeds `kDeltaRetention`, `kAdminStateRetention` and the tombstone TTL.
constexpr Duration kLongPartitionDuration = 400s;
constexpr Duration kRecoveryPhaseDuration = 100s;

const node::NodeOptions kOptions{.core = {.expected_interval = kRenewalInterval,
                                          .self_preservation_timeout = 60s,
                                          .eviction_interval = 2s,
                                          .delta_retention = kDeltaRetention,
                                          .admin_state_retention = kAdminStateRetention},
                                 .replication = {.queue_size = 8, .start_timeout = 3s}};

}  // namespace

SimulationRun::SimulationRun(std::uint64_t seed, bool should_trace)
    : scheduler_(seed),
      mesh_(scheduler_, 3 + scheduler_.generate_index(5), kOptions),
      feature_random_(~seed),
      should_trace_(should_trace) {}

void SimulationRun::run_simulation() {
  for (Host& host : mesh_.hosts) {
    host.clock_error = scheduler_.generate_duration(
        std::array<Duration, 3>{50ms, 1min, 1h}.at(scheduler_.generate_index(3)));
  }
  // In some runs, one host's clock joins the mesh timeline late.
  if (scheduler_.sample_percent(30))
    mesh_.partition_hosts({scheduler_.generate_index(get_host_count())});
  if (feature_random_.sample_percent(30)) start_links();
  start_all_hosts();
  scheduler_.run_for(1s);
  start_clients();
  // A copy from a Java peer turns each hold in its stale list into a new hold.
  if (!has_java_peer_ && feature_random_.sample_percent(50)) start_holds();
  scheduler_.schedule_periodic(1s, [this] {
    if (should_trace_) print_trace();
    oracle_.check_invariants();
  });
  scheduler_.schedule_periodic(4s, [this] { inject_fault(); });
  scheduler_.run_for(kFaultPhaseDuration);
  is_fault_phase_ = false;
  if (scheduler_.sample_percent(10)) run_long_partition();

  heal_network();
  wait_until_converged();
  oracle_.convergence_time = scheduler_.get_current_time();
  scheduler_.run_for(kRecoveryPhaseDuration);
  oracle_.check_final_state(consumers_);
}

SimulatedService& SimulationRun::add_service() {
  return services_.emplace_back(scheduler_, mesh_, static_cast<int>(services_.size()));
}

void SimulationRun::start_clients() {
  const std::size_t service_count = 3 + scheduler_.generate_index(10);
  while (services_.size() < service_count) {
    SimulatedService& service = add_service();
    service.uses_java = has_java_peer_ && services_.size() > 1 && scheduler_.sample_percent(30);
    // An instance of the outside network is not sent to a Java peer.
    if (has_views_ && feature_random_.sample_percent(60)) {
      service.instance.metadata[std::string(protocol::kNetworkKey)] =
          has_java_peer_ || feature_random_.sample_percent(60) ? "any" : "outside";
    }
    service.start_service();
    scheduler_.schedule_periodic(kRenewalInterval, [&service] { service.send_heartbeat(); });
  }
  // The first service never changes: with no heartbeats at all, self-preservation would never end.
  scheduler_.schedule_periodic(1s, [this, service_count] {
    if (is_churn_enabled_)
      services_[1 + scheduler_.generate_index(service_count - 1)].perform_random_action();
  });
  // In some runs, one service crash-loops with a new id each time.
  scheduler_.schedule_periodic(kRenewalInterval,
                               [this, has_crash_loop = scheduler_.sample_percent(20)] {
                                 if (!is_fault_phase_ || !has_crash_loop) return;
                                 add_service().start_service();
                                 services_.back().is_running = false;
                               });
  using enum Consumer::Mode;
  start_consumer(no_cookies, scheduler_);
  start_consumer(has_cookie_per_peer_ ? cookie_per_peer : shared_cookie, scheduler_);
  start_consumer(round_robin, feature_random_);
  // Java sends no heartbeat times, so each of its updates starts a new lease, however late it is.
  mesh_.on_java_update = [this](const std::string& id) {
    for (SimulatedService& service : services_) {
      if (service.instance.id == id) service.last_java_update_time = scheduler_.get_current_time();
    }
  };
}

void SimulationRun::start_consumer(Consumer::Mode mode, RandomStream& random) {
  ViewRule view_rule;
  if (has_views_) {
    if (feature_random_.sample_percent(50)) view_rule.apps = {"APP-1", "APP-2", "APP-3"};
    view_rule.is_outside = feature_random_.sample_percent(40);
  }
  Consumer& consumer = consumers_.emplace_back(mode, std::move(view_rule), random);
  scheduler_.schedule_periodic(consumer.get_poll_interval(), random, [this, &consumer] {
    const Host* host = consumer.poll_list(scheduler_.get_current_time(), mesh_, is_churn_enabled_);
    if (host != nullptr && consumer.has_shared_cookie()) oracle_.check_cache(consumer, *host);
  });
}

void SimulationRun::start_holds() {
  scheduler_.schedule_periodic(3s, feature_random_, [this] {
    if (is_churn_enabled_)
      services_[feature_random_.generate_index(services_.size())].set_or_release_hold(
          feature_random_);
  });
}

void SimulationRun::start_links() {
  mesh_.on_start = LinkedRegistries::configure_links;
  scheduler_.schedule_periodic(2s, feature_random_, [this] {
    if (is_churn_enabled_) links_.change_random_instance();
  });
  for (std::size_t host = 0; host < get_host_count(); ++host) {
    scheduler_.schedule_periodic(3s, feature_random_, [this, host] {
      if (mesh_.find_responsive_node(host) != nullptr) links_.fetch_links(mesh_.hosts[host]);
    });
  }
}

void SimulationRun::inject_fault() {
  if (!is_fault_phase_) return;
  const std::size_t host = scheduler_.generate_index(get_host_count());
  NetworkFaults& faults = mesh_.faults;
  switch (scheduler_.generate_index(11)) {
    case 0: return mesh_.kill_host(host);
    case 1:
    case 2: return mesh_.start_host(host);
    case 3: return mesh_.pause_host(host, scheduler_.generate_duration(40s));
    case 4: return mesh_.suspend_host(host, scheduler_.generate_duration(40s));
    case 5: return set_peers(host, pick_random_hosts(60));
    case 6: return faults.blocked_routes.clear();
    case 7:
    case 8: {
      const bool is_bidirectional = scheduler_.sample_percent(50);
      return mesh_.partition_hosts(pick_random_hosts(40), is_bidirectional);
    }
    default:
      faults.loss_percent = scheduler_.generate_index(30);
      faults.duplication_percent = scheduler_.generate_index(30);
      faults.max_delay = std::max(faults.max_delay, scheduler_.generate_duration(2s));
  }
}

HostSet SimulationRun::pick_random_hosts(unsigned percent) {
  HostSet selected_hosts;
  for (std::size_t host = 0; host < get_host_count(); ++host) {
    if (scheduler_.sample_percent(percent)) selected_hosts.insert(host);
  }
  return selected_hosts;
}

void SimulationRun::set_peers(std::size_t host, HostSet peers) {
  if (has_java_peer_) peers.insert(kJavaHost);
  mesh_.set_peers(host, std::move(peers));
}

void SimulationRun::start_all_hosts() {
  for (std::size_t host = 0; host < get_host_count(); ++host) {
    set_peers(host, pick_random_hosts(100));
    if (mesh_.hosts[host].node == nullptr) mesh_.start_host(host);
  }
}

void SimulationRun::run_long_partition() {
  start_all_hosts();
  HostSet partitioned_hosts = pick_random_hosts(40);
  partitioned_hosts.insert(0);
  partitioned_hosts.erase(1);
  mesh_.partition_hosts(partitioned_hosts);
  for (SimulatedService& service : services_) service.server_switch_percent = 5;
  oracle_.is_partitioned = true;
  scheduler_.run_for(kLongPartitionDuration);
}

// Restores a full mesh, or a tree in which only one end of each edge can call the other.
void SimulationRun::heal_network() {
  is_churn_enabled_ = false;
  mesh_.faults = {};
  start_all_hosts();
  if (scheduler_.sample_percent(30)) {
    for (std::size_t host = 0; host < get_host_count(); ++host) {
      set_peers(host, {host == 0 ? 0 : scheduler_.generate_index((host + 1) / 2)});
    }
  }
  for (std::size_t host = 0; host < get_host_count(); ++host) {
    while (mesh_.find_responsive_node(host) == nullptr) scheduler_.run_for(1s);
  }
}

void SimulationRun::wait_until_converged() {
  const auto get_digest = [](const Host& host) {
    return inspect_node(*host.node).store.get_table().get_digest();
  };
  const auto is_converged = [&](const Host& host) {
    return host.node->get_status().is_ready && get_digest(host) == get_digest(mesh_.hosts[0]);
  };
  const Duration elapsed_time = scheduler_.run_until(
      [&] { return std::ranges::all_of(mesh_.hosts, is_converged); }, Oracle::kConvergenceTimeout);
  oracle_.require_invariant(elapsed_time < Oracle::kConvergenceTimeout,
                            "peers did not converge after the network was restored");
  scheduler_.run_for(Oracle::kConvergenceTimeout - elapsed_time);
  oracle_.is_partitioned = false;
}

// Prints one line per service: its stage at each host, or x for cancelled and e for evicted, then
// the last digits of its HLC timestamp, and o for an override.
void SimulationRun::print_trace() const {
  const auto print_row = [this](const std::string& title, const auto& format_cell) {
    fmt::print("{:<14}", title);
    for (const Host& host : mesh_.hosts) fmt::print("{:<12}", host.node ? format_cell(host) : "");
    fmt::print("\n");
  };
  print_row(fmt::format("== {} s", scheduler_.get_current_time().time_since_epoch() / 1s),
            [this](const Host& host) {
              const core::Store& store = inspect_node(*host.node).store;
              const Duration clock_time(
                  store.get_hybrid_clock().to_timestamp(store.get_current_time().steady));
              return fmt::format("#{}{}{} {}", host.process_id,
                                 inspect_node(*host.node).is_ready() ? "" : "?",
                                 scheduler_.get_current_time() < host.pause_end_time ? "z" : "",
                                 clock_time / 1s % 10'000);
            });
  for (const SimulatedService& service : services_) {
    print_row(service.instance.id + (service.is_running ? "" : " down"), [&](const Host& host) {
      const core::RegistryEntry* entry =
          inspect_node(*host.node).store.get_table().find(service.get_key());
      if (entry == nullptr) return std::string("-");
      const char removal_symbol = entry->is_evicted() ? 'e' : 'x';
      return fmt::format(
          "{} {}{}",
          entry->is_listed() ? "folsSHEF"[static_cast<int>(entry->get_stage())] : removal_symbol,
          Duration(entry->timestamp) / 1s % 10'000,
          entry->get_override().kind == core::Override::Kind::set ? "o" : "");
    });
  }
}

}  // namespace eurekapeer::simulation
