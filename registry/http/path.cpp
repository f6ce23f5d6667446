#include "registry/http/path.h"

#include "registry/base/text.h"
#include "registry/net/url.h"
#include "registry/protocol/instance.h"

namespace eurekapeer::http {
namespace {

std::string_view trim_slashes(std::string_view path) {
  while (path.starts_with('/')) path.remove_prefix(1);
  while (path.ends_with('/')) path.remove_suffix(1);
  return path;
}

std::string_view strip_matrix_parameters(std::string_view segment) {
  return text::split_once(segment, ';').first;
}

std::string_view pop_first_segment(std::string_view& path) {
  const auto [segment, remainder] = text::split_once(trim_slashes(path), '/');
  path = remainder;
  return strip_matrix_parameters(segment);
}

std::string_view pop_last_segment(std::string_view& path) {
  path = trim_slashes(path);
  const std::string_view segment = path.substr(path.rfind('/') + 1);
  path.remove_suffix(segment.size());
  return strip_matrix_parameters(segment);
}

}  // namespace

std::optional<PathParameters> match_path(std::string_view pattern, std::string_view path) {
  std::string_view app;
  std::string_view id;
  while (!pattern.empty()) {
    const std::string_view pattern_segment = pop_first_segment(pattern);
    if (pattern_segment == "{id}") {
      if (!pattern.empty() && pop_last_segment(path) != std::exchange(pattern, {}))
        return std::nullopt;
      id = strip_matrix_parameters(trim_slashes(std::exchange(path, {})));
      if (id.empty()) return std::nullopt;
    } else if (pattern_segment == "{app}") {
      app = pop_first_segment(path);
      if (app.empty()) return std::nullopt;
    } else if (pop_first_segment(path) != pattern_segment) {
      return std::nullopt;
    }
  }
  if (!trim_slashes(path).empty()) return std::nullopt;
  return PathParameters{protocol::normalize_app_name(net::percent_decode(app)),
                        net::percent_decode(id)};
}

std::optional<std::string_view> strip_path_prefix(std::string_view prefix, std::string_view path) {
  for (prefix = trim_slashes(prefix); !prefix.empty();) {
    if (pop_first_segment(prefix) != pop_first_segment(path)) return std::nullopt;
  }
  return path;
}

std::optional<std::string> resolve_actuator_path(const settings::Settings& settings,
                                                 std::string_view path) {
  const auto& management = settings.management;
  for (const std::string_view root :
       std::array<std::string_view, 3>{settings.context_path, management.context_path, ""}) {
    const auto relative_path = strip_path_prefix(root, path);
    if (!relative_path) continue;
    if (match_path("livez", *relative_path)) return "actuator/health/liveness";
    if (match_path("readyz", *relative_path)) return "actuator/health/readiness";
    for (const std::string_view base_path :
         std::array<std::string_view, 3>{management.base_path, "actuator", ""}) {
      const auto endpoint = strip_path_prefix(base_path, *relative_path);
      for (const char* default_name : {"health", "info", "prometheus"}) {
        const auto mapping_iterator = management.paths.find(default_name);
        auto remainder = endpoint ? strip_path_prefix(default_name, *endpoint) : std::nullopt;
        if (endpoint && !remainder && mapping_iterator != management.paths.end() &&
            !trim_slashes(mapping_iterator->second).empty()) {
          remainder = strip_path_prefix(mapping_iterator->second, *endpoint);
        }
        if (remainder)
          return std::string("actuator/").append(default_name).append("/").append(*remainder);
      }
    }
  }
  return std::nullopt;
}

}  // namespace eurekapeer::http
