#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "registry/settings/settings.h"

namespace eurekapeer::http {

// The decoded parameters that a route pattern captured from a path.
struct PathParameters {
  std::string app;  // The app name in upper case.
  std::string id;
};

// Matches `path` against `pattern` by segment. Repeated or trailing slashes and matrix parameters
// are ignored. `{app}` captures one segment. `{id}` captures everything up to the pattern's last
// literal, since several clients leave slashes in ids and VIPs unescaped.
std::optional<PathParameters> match_path(std::string_view pattern, std::string_view path);

// Returns the remainder of `path`, or nullopt if `path` does not start with the segments of
// `prefix`.
std::optional<std::string_view> strip_path_prefix(std::string_view prefix, std::string_view path);

// If `settings` map `path` to a Spring actuator endpoint, returns that endpoint's default path,
// such as `actuator/health/liveness`.
std::optional<std::string> resolve_actuator_path(const settings::Settings& settings,
                                                 std::string_view path);

}  // namespace eurekapeer::http
