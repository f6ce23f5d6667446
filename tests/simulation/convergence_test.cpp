// Checks the guarantees of docs/replication.md under many random fault sequences. The environment
// variables FIRST_SEED and SEEDS select the runs; a single run prints every peer's state each
// second.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <ranges>

#include "tests/simulation/failed_seeds.h"
#include "tests/simulation/simulation_run.h"

namespace eurekapeer::simulation {
namespace {

std::uint64_t read_env_integer(const char* variable_name, std::uint64_t default_value) {
  const char* variable_value = std::getenv(variable_name);
  return variable_value != nullptr ? std::stoull(variable_value) : default_value;
}

void run_seeds(const std::ranges::sized_range auto& seeds, bool should_trace) {
  std::map<Oracle::Anomaly, std::uint64_t> run_counts;
  for (const std::uint64_t seed : seeds) {
    SimulationRun run(seed, should_trace);
    try {
      run.run_simulation();
    } catch (const InvariantViolation& violation) {
      ADD_FAILURE() << violation.what() << "; replay with FIRST_SEED=" << seed << " SEEDS=1";
    }
    for (const Oracle::Anomaly anomaly : run.get_oracle().tolerated_anomalies)
      ++run_counts[anomaly];
  }
  using enum Oracle::Anomaly;
  fmt::print(
      "Of {} runs, {} had writes reversed by clocks that had not been compared, {} had writes "
      "reversed by message delay, and {} had a cached write that no running server received.\n",
      static_cast<std::uint64_t>(std::ranges::size(seeds)), run_counts[clock_offset],
      run_counts[message_delay], run_counts[lost_write]);
}

TEST(Mesh, MaintainsInvariantsUnderRandomFaults) {
  const std::uint64_t first_seed = read_env_integer("FIRST_SEED", 1);
  const std::uint64_t seed_count = read_env_integer("SEEDS", 1000);
  run_seeds(std::views::iota(first_seed, first_seed + seed_count), seed_count == 1);
}

TEST(FailedSeeds, MaintainInvariants) {
  run_seeds(kFailedSeeds, false);
}

}  // namespace
}  // namespace eurekapeer::simulation
