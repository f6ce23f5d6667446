#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "registry/settings/load.h"

namespace eurekapeer::server {

// Loads the settings, and detects changes to their source files, including key files. Compares file
// contents, which works on any file system and with Kubernetes' symlink swaps.
class SettingsWatcher {
 public:
  explicit SettingsWatcher(settings::PropertySources sources) : sources_(std::move(sources)) {}

  // Throws settings::Error.
  settings::LoadedSettings load_settings();

  // Returns true if the file contents differ from `loaded_contents_` and equal
  // `last_polled_contents_`, so that a partially written file is not loaded.
  bool poll_for_change();

 private:
  using FileContents = std::map<std::filesystem::path, std::optional<std::string>>;

  settings::PropertySources sources_;
  FileContents loaded_contents_;
  FileContents last_polled_contents_;
};

}  // namespace eurekapeer::server
