#pragma once

#include "registry/settings/load.h"

namespace eurekapeer::settings {

// Throws Error unless `reloaded_settings` may replace `current_settings` in a running server. A
// file may be empty or truncated, so a missing line must never grant a permission.
void validate_reload(const LoadedSettings& current_settings,
                     const LoadedSettings& reloaded_settings,
                     std::chrono::system_clock::time_point now);

// Returns the keys whose values differ but are read only at startup.
StringList find_keys_requiring_restart(const LoadedSettings& initial_settings,
                                       const LoadedSettings& reloaded_settings);

}  // namespace eurekapeer::settings
