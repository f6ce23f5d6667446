#pragma once

#include <string>
#include <vector>

#include "registry/protocol/packed.h"

namespace eurekapeer::node {

// One changed field of an instance, by its name in Eureka's JSON. An absent value is empty.
struct Difference {
  std::string field;
  std::string old_value;
  std::string new_value;
};

// Returns at most kMaxDifferenceCount differences, with values truncated to `kMaxValueLength`
// bytes.
std::vector<Difference> compute_differences(const protocol::ListedInstance& previous_instance,
                                            const protocol::ListedInstance& current_instance);

}  // namespace eurekapeer::node
