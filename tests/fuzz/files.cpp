#include "operator/kube/rest_config.h"
#include "registry/settings/describe.h"
#include "registry/settings/load.h"
#include "tests/fuzz/targets.h"

namespace eurekapeer::fuzz {

// Parses `input` as a settings file: as properties if it starts with a `!` comment, or else as
// YAML.
bool fuzz_settings_file(std::string_view input) {
  const std::filesystem::path file_name = input.starts_with('!') ? "a.properties" : "a.yml";
  const auto read_file = [&](const std::filesystem::path& path) {
    return path == file_name ? std::optional(std::string(input)) : std::nullopt;
  };
  try {
    return !format_effective_settings(
                settings::load_settings({.files = {file_name}, .read_path = read_file}))
                .empty();
  } catch (const settings::Error&) {
    return false;
  }
}

bool fuzz_kubeconfig(std::string_view input) {
  try {
    const kube::RestConfig config = kube::RestConfig::from_kubeconfig(
        "config", "", [&](const auto& /*path*/) { return std::string(input); });
    require_invariant(!config.server.host.empty(), "the server URL has a host");
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace eurekapeer::fuzz
