#include "registry/base/log.h"
#include "registry/base/process.h"
#include "registry/server/command_line.h"
#include "registry/server/server.h"
#include "registry/server/settings_watcher.h"
#include "registry/settings/describe.h"

namespace {

using namespace eurekapeer;
using namespace std::chrono_literals;

constexpr int kInvalidSettingsExitCode = 2;

void log_settings_warnings(const settings::LoadedSettings& loaded_settings) {
  for (const std::string& warning : loaded_settings.warnings) base::log_warning("{}", warning);
  if (loaded_settings.ignored_keys.empty()) return;
  base::log_info("ignoring settings that have no effect: {}",
                 fmt::join(loaded_settings.ignored_keys, ", "));
}

void run_server(server::SettingsWatcher& watcher, settings::LoadedSettings loaded_settings) {
  server::Server server(std::move(loaded_settings));
  std::atomic<bool> is_reload_requested = false;
  const base::PeriodicTask reloader([&] {
    try {
      if (watcher.poll_for_change() || is_reload_requested.exchange(false))
        server.reload_settings(watcher.load_settings());
    } catch (const std::runtime_error& error) {
      base::log_error("reload failed, keeping the previous settings: {}", error.what());
    }
    return 100ms;
  });
  base::wait_for_stop_signal([&] { is_reload_requested = true; });
  base::log_info("stopping");
  server.stop_serving();
}

}  // namespace

int main(int argc, char** argv) {
  base::initialize_process();
  const auto command_line = server::parse_command_line(argc, argv, settings::format_key_help());
  if (!command_line) return command_line.error();
  if (command_line->should_print_reference) {
    fmt::print("{}", settings::format_key_reference());
    return 0;
  }

  try {
    settings::PropertySources sources{.environment = base::get_environment(),
                                      .arguments = command_line->property_arguments};
    for (const std::filesystem::path file : command_line->config_paths) {
      sources.files.push_back(is_directory(file) ? file / "" : file);
    }
    server::SettingsWatcher watcher(std::move(sources));
    settings::LoadedSettings loaded_settings = watcher.load_settings();
    log_settings_warnings(loaded_settings);
    if (const auto expiry_check =
            check_certificate_expiry(loaded_settings, std::chrono::system_clock::now());
        !expiry_check) {
      if (command_line->is_check_only) throw settings::Error(expiry_check.error());
      base::log_warning("{}", expiry_check.error());
    }
    if (command_line->is_check_only) {
      fmt::print("{}", format_effective_settings(loaded_settings));
    } else {
      run_server(watcher, std::move(loaded_settings));
    }
    return 0;
  } catch (const settings::Error& error) {
    base::log_error("{}", error.what());
    return kInvalidSettingsExitCode;
  } catch (const std::exception& error) {
    base::log_error("{}", error.what());
    return 1;
  }
}
