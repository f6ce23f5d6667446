#include "registry/server/settings_watcher.h"

#include <fmt/format.h>

#include <expected>
#include <set>
#include <system_error>

#include "registry/base/process.h"

namespace eurekapeer::server {
namespace {

std::string list_directory(const std::filesystem::path& directory) {
  std::set<std::string> lines;
  for (const auto& directory_entry : std::filesystem::directory_iterator(directory / ".")) {
    lines.insert(directory_entry.path().filename().string() +
                 (directory_entry.is_directory() ? "/\n" : "\n"));
  }
  return fmt::to_string(fmt::join(lines, ""));
}

// Returns nullopt if `path` does not exist.
std::expected<std::optional<std::string>, std::string> read_path_if_present(
    const std::filesystem::path& path) {
  std::error_code error;
  if (!exists(path, error) && !error) return std::nullopt;
  try {
    return path.has_filename() ? base::read_file(path) : list_directory(path);
  } catch (const std::system_error& read_error) {
    return std::unexpected(read_error.what());
  }
}

}  // namespace

settings::LoadedSettings SettingsWatcher::load_settings() {
  // Files that a failed load did not read remain watched.
  loaded_contents_ = last_polled_contents_;
  sources_.read_path = [this](const std::filesystem::path& path) {
    auto& content = loaded_contents_[path];  // Watches `path` even if the read fails.
    auto result = read_path_if_present(path);
    if (!result) throw settings::Error(result.error());
    return content = *std::move(result);
  };
  return settings::load_settings(sources_);
}

bool SettingsWatcher::poll_for_change() {
  FileContents current_contents;
  for (const auto& [path, content] : loaded_contents_) {
    current_contents[path] = read_path_if_present(path).value_or(std::nullopt);
  }
  return std::exchange(last_polled_contents_, current_contents) == current_contents &&
         current_contents != loaded_contents_;
}

}  // namespace eurekapeer::server
