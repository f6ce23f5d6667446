#include "registry/settings/reload.h"

#include <fmt/format.h>

#include <set>

namespace eurekapeer::settings {
namespace {

void require_explicit_value(const LoadedSettings& reloaded_settings, const std::string& key) {
  const auto iterator = reloaded_settings.effective_values.find(key);
  if (iterator != reloaded_settings.effective_values.end() && iterator->second.is_explicit) return;
  throw Error(
      fmt::format("omitting {} would grant more permissions, and may indicate a truncated file; "
                  "set the key explicitly, or restart the server",
                  key));
}

void validate_user_change(const std::string& user_name, const User* previous_user, const User& user,
                          const LoadedSettings& reloaded_settings) {
  const std::string prefix = "eurekapeer.auth.users." + user_name + ".";
  if (previous_user != nullptr && !previous_user->view_filter.can_read_all_apps())
    require_explicit_value(reloaded_settings, prefix + "reads");
  if (previous_user != nullptr && previous_user->network == protocol::NetworkScope::outside)
    require_explicit_value(reloaded_settings, prefix + "network");
  if (user.role != Role::client) return;
  if (previous_user == nullptr || previous_user->role < Role::client)
    require_explicit_value(reloaded_settings, prefix + "role");
  if (previous_user == nullptr || previous_user->role < Role::client ||
      previous_user->apps != user.apps) {
    require_explicit_value(reloaded_settings, prefix + "apps");
  }
  if (previous_user != nullptr && previous_user->max_instances)
    require_explicit_value(reloaded_settings, prefix + "max-instances");
  if (previous_user != nullptr && previous_user->max_bytes)
    require_explicit_value(reloaded_settings, prefix + "max-bytes");
}

}  // namespace

void validate_reload(const LoadedSettings& current_settings,
                     const LoadedSettings& reloaded_settings,
                     std::chrono::system_clock::time_point now) {
  const auto& [current_values, reloaded_values] =
      std::tie(current_settings.settings, reloaded_settings.settings);
  if (reloaded_values.auth.is_open_by_default && !current_values.auth.is_open_by_default) {
    throw Error(
        "the new settings would disable authentication on the current address; to allow that, set "
        "eurekapeer.auth.anonymous=write");
  }
  for (const auto& [user_name, user] : reloaded_values.auth.users) {
    const auto previous_user = current_values.auth.users.find(user_name);
    validate_user_change(
        user_name,
        previous_user != current_values.auth.users.end() ? &previous_user->second : nullptr, user,
        reloaded_settings);
  }
  if (current_values.tls.is_tls_only)
    require_explicit_value(reloaded_settings, "eurekapeer.tls.only");
  if (!current_values.auth.confined_users.empty())
    require_explicit_value(reloaded_settings, "eurekapeer.auth.confined");
  if (reloaded_values.tls.client_auth < current_values.tls.client_auth)
    require_explicit_value(reloaded_settings, "server.ssl.client-auth");
  for (const auto& [path, has_final_newline] : reloaded_settings.files) {
    const auto previous_file = current_settings.files.find(path);
    if (has_final_newline || previous_file == current_settings.files.end() ||
        !previous_file->second || current_values.auth.users == reloaded_values.auth.users)
      continue;
    throw Error(path.string() +
                " has no final newline and may be truncated; if it is complete, add a newline");
  }
  if (reloaded_settings.server_keys.certificate != current_settings.server_keys.certificate) {
    if (const auto result = check_certificate_expiry(reloaded_settings, now); !result)
      throw Error(result.error());
  }
}

StringList find_keys_requiring_restart(const LoadedSettings& initial_settings,
                                       const LoadedSettings& reloaded_settings) {
  std::set<std::string> restart_keys;
  for (const auto& [lhs, rhs] : {std::pair(&initial_settings, &reloaded_settings),
                                 std::pair(&reloaded_settings, &initial_settings)}) {
    for (const auto& [key, effective_value] : lhs->effective_values) {
      const auto iterator = rhs->effective_values.find(key);
      const bool is_equal = iterator != rhs->effective_values.end() &&
                            iterator->second.value == effective_value.value;
      if (!is_equal && !is_live(key)) restart_keys.insert(key);
    }
  }
  if (reloaded_settings.settings.has_server_keys() != initial_settings.settings.has_server_keys())
    restart_keys.insert("TLS");
  // The default `server.address` depends on `auth.is_open_by_default`.
  if (reloaded_settings.settings.address != initial_settings.settings.address)
    restart_keys.insert("server.address");
  return {restart_keys.begin(), restart_keys.end()};
}

}  // namespace eurekapeer::settings
