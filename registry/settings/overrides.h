#pragma once

#include "registry/settings/sources.h"

namespace eurekapeer::settings {

// Returns the properties that take precedence over all files, in Spring's order: the environment,
// Java's -D options, SPRING_APPLICATION_JSON and the command line. Throws Error.
CollectedProperties collect_overrides(const PropertySources& sources);

}  // namespace eurekapeer::settings
