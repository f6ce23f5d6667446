#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "registry/settings/property.h"

namespace eurekapeer::settings {

// The sources of settings, in ascending priority.
struct PropertySources {
  std::vector<std::filesystem::path> files;
  std::map<std::string, std::string> environment;
  std::vector<std::string> arguments;  // Each argument is --key=value or -Dkey=value.

  // Returns the file's content, or nullopt if it does not exist. For a path that ends in a slash,
  // returns the directory's sorted entries, one per line, with a slash after each subdirectory.
  std::function<std::optional<std::string>(const std::filesystem::path&)> read_path;

  // Returns the path for `location`, which may start with Spring's `file:` or `classpath:`. The
  // class path is the directory of the first settings file, since a Spring project stores settings
  // and resources in one directory.
  [[nodiscard]] std::filesystem::path resolve_location(std::string_view location) const;

  // Returns the file's content. Throws Error if it does not exist.
  [[nodiscard]] std::string read_required_file(const std::filesystem::path& path) const;
};

struct CollectedProperties {
  Properties properties;  // Sorted by ascending priority. Each list is one comma-separated value.
  std::vector<std::string> warnings;
  // Maps each file that was read to whether it ends in a newline.
  std::map<std::filesystem::path, bool> files;
};

// Reads all sources, with their active profiles and their imports. Throws Error.
CollectedProperties collect_properties(const PropertySources& sources);

}  // namespace eurekapeer::settings
