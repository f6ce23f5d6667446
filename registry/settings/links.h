#pragma once

#include "registry/settings/settings.h"

namespace eurekapeer::settings {

// Validates the links, peer groups and declared instances, and adds a link for each remote region.
// Throws Error.
void resolve_links(Settings& settings);

}  // namespace eurekapeer::settings
