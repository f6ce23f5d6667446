#pragma once

#include "tests/simulation/oracle.h"

namespace eurekapeer::simulation {

// One run of a mesh and its clients: a phase of random faults, and then a recovery phase.
class SimulationRun {
 public:
  // If `should_trace` is set, the run prints every peer's state each second.
  SimulationRun(std::uint64_t seed, bool should_trace);

  // Throws InvariantViolation.
  void run_simulation();

  [[nodiscard]] const Oracle& get_oracle() const { return oracle_; }

 private:
  [[nodiscard]] std::size_t get_host_count() const { return mesh_.hosts.size(); }
  SimulatedService& add_service();
  void start_clients();
  void start_consumer(Consumer::Mode mode, RandomStream& random);
  void start_holds();
  void start_links();
  void inject_fault();
  HostSet pick_random_hosts(unsigned percent);
  void set_peers(std::size_t host, HostSet peers);
  void start_all_hosts();
  void run_long_partition();
  void heal_network();
  void wait_until_converged();
  void print_trace() const;

  Scheduler scheduler_;
  Mesh mesh_;
  std::deque<SimulatedService> services_;
  // Holds, views, links and the round-robin consumer use `feature_random_`, so that they do not
  // shift the random sequence of `scheduler_`.
  RandomStream feature_random_;
  std::deque<Consumer> consumers_;
  LinkedRegistries links_{feature_random_};
  Oracle oracle_{scheduler_, mesh_, services_, links_};
  bool has_cookie_per_peer_ = !scheduler_.sample_percent(50);
  bool should_trace_;
  bool has_java_peer_ = scheduler_.sample_percent(30);
  bool has_views_ = feature_random_.sample_percent(40);
  bool is_fault_phase_ = true;
  bool is_churn_enabled_ = true;  // Services start, stop and change.
};

}  // namespace eurekapeer::simulation
