#pragma once

#include <array>
#include <cstdint>

namespace eurekapeer::simulation {

// Seeds that have failed. Add each newly failing seed. A change to the number of messages alters a
// seed's run, so also add a scenario test for the cause.
inline constexpr auto kFailedSeeds = std::to_array<std::uint64_t>({
    64,     // The clock reading in a restarted peer's reply to a priority call was ignored.
    5455,   // An expired hold applied again when its evicted instance registered.
    83943,  // A suspension detected late expired the leases of renewing clients.
});

}  // namespace eurekapeer::simulation
