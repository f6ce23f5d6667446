#pragma once

#include <gmock/gmock.h>

#include "registry/settings/load.h"

namespace eurekapeer::settings {

using StringMap = std::map<std::string, std::string>;

// Loads settings from in-memory `files`. The last file in name order is passed as --config.
inline LoadedSettings load_from_memory(const StringMap& files, const StringMap& environment = {},
                                       const StringList& arguments = {}) {
  PropertySources sources{{}, environment, arguments, [&](const std::filesystem::path& path) {
                            const auto iterator = files.find(path.lexically_normal());
                            return iterator != files.end() ? std::optional(iterator->second)
                                                           : std::nullopt;
                          }};
  if (!files.empty()) sources.files.emplace_back(files.rbegin()->first);
  return load_settings(sources);
}

}  // namespace eurekapeer::settings
