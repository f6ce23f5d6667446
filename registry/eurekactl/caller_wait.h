#pragma once

#include <expected>
#include <stop_token>

#include "registry/eurekactl/commands.h"

// Functions that wait for a change to propagate. Errors name the unconfirmed peers and callers.
namespace eurekapeer::ctl {

// Blocks until all callers have applied the change, or until a stop is requested on `stop_token`.
std::expected<void, std::string> wait_for_callers(const ServerGroup& servers,
                                                  std::optional<std::chrono::seconds> margin,
                                                  const std::stop_token& stop_token = {});

// Blocks until all peers have the change, and then for `duration`. Fails if the peers take longer
// than max(`duration`, kMinReplicationTimeout).
std::expected<void, std::string> wait_for_duration(const ServerGroup& servers,
                                                   std::chrono::seconds duration);

}  // namespace eurekapeer::ctl
