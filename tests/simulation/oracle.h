#pragma once

#include <deque>
#include <stdexcept>

#include "tests/simulation/linked_registries.h"

namespace eurekapeer::simulation {

struct InvariantViolation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Checks each server's list against the services' actual state. Throws InvariantViolation.
class Oracle {
 public:
  // The maximum time for connected peers to converge.
  static constexpr Duration kConvergenceTimeout = 15s;

  // Deviations that the harness's own records prove unavoidable, case by case.
  enum class Anomaly {
    clock_offset,   // See WriteHistory::WriteOrder.
    message_delay,  // See WriteHistory::WriteOrder.
    lost_write,     // A consumer without a shared cookie caches a write that no server has.
  };

  Oracle(const Scheduler& scheduler, const Mesh& mesh, std::deque<SimulatedService>& services,
         const LinkedRegistries& links)
      : scheduler_(scheduler), mesh_(mesh), services_(services), links_(links) {}

  // Checks that the cache of `consumer` equals the list of `host` in content.
  void check_cache(const Consumer& consumer, const Host& host);

  // Checks the invariants that must always be true. Call each second.
  void check_invariants();

  // Checks the invariants that apply after all faults have ended and the leases of stopped services
  // have expired.
  void check_final_state(const std::deque<Consumer>& consumers);

  void require_invariant(bool is_satisfied, std::string_view message,
                         const SimulatedService* service = nullptr) const;

  std::optional<Instant> convergence_time;  // The end of the convergence period.
  bool is_partitioned = false;              // Every host has detected an unreachable peer.

  std::set<Anomaly> tolerated_anomalies;

 private:
  // The last observed state of one service in one process.
  struct Observation {
    std::optional<Instant> last_listed_time;
    std::optional<Instant> expired_hold_time;  // When a hold was last observed active past its TTL.
    // The inputs of the last check_values(), which need not be repeated while they are unchanged.
    core::RecordPtr record;
    core::Override override;
    core::Hold hold;
    int request_count = 0;
  };

  void record_evictions(const Host& host);
  void check_instance(const Host& host, SimulatedService& service, Observation& observation);
  void check_absence(const Host& host, SimulatedService& service, const core::RegistryEntry* entry,
                     const Observation& observation);
  void check_values(const Host& host, SimulatedService& service, const core::RegistryEntry& entry);
  void check_value(WriteHistory& history, const Host& host, std::string_view observed_value,
                   std::string_view value_name, const SimulatedService& service);
  void check_hold_expiry(const Host& host, const SimulatedService& service,
                         Observation& observation) const;
  bool accept_order(WriteHistory::WriteOrder order);
  void check_lists();
  [[nodiscard]] bool has_lost_write(const protocol::Instance& cached_instance,
                                    const core::Record* served_record) const;
  void check_java_peer(const SimulatedService& service) const;

  const Scheduler& scheduler_;
  const Mesh& mesh_;
  std::deque<SimulatedService>& services_;
  const LinkedRegistries& links_;
  std::map<int, std::vector<Observation>> observations_;  // Keyed by process id and service index.
  std::map<int, std::uint64_t> processed_revisions_;
  Instant last_lists_equal_time_;
};

}  // namespace eurekapeer::simulation
