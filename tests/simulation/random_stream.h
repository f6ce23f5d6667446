#pragma once

#include <random>

#include "registry/core/time.h"

namespace eurekapeer::simulation {

// Pseudo-random values, deterministic for a given seed. Draw at most once in an argument list,
// because compilers evaluate arguments in different orders.
class RandomStream {
 public:
  explicit RandomStream(std::uint64_t seed) : random_engine_(seed) {}

  std::uint64_t generate_random() { return random_engine_(); }
  std::size_t generate_index(std::size_t upper_bound) { return random_engine_() % upper_bound; }
  bool sample_percent(unsigned percent) { return generate_index(100) < percent; }
  core::Duration generate_duration(core::Duration max_duration) {
    return core::Duration(random_engine_() % (max_duration.count() + 1));
  }

 private:
  std::mt19937_64 random_engine_;
};

}  // namespace eurekapeer::simulation
