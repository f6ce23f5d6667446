#include "registry/settings/validation.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <nlohmann/json.hpp>

#include "registry/base/text.h"
#include "registry/net/dns.h"
#include "registry/protocol/event_names.h"
#include "registry/protocol/instance.h"
#include "registry/settings/links.h"
#include "registry/settings/peer_groups.h"
#include "registry/settings/property.h"

namespace eurekapeer::settings {
namespace {

// Spring marks a password's encoding with a prefix.
void decode_password(std::string& password, const std::string& user) {
  if (password.starts_with("{noop}")) password.erase(0, 6);
  for (const auto* scheme : {"{bcrypt}", "{pbkdf2", "{scrypt", "{argon2", "{sha256}", "{SHA-",
                             "{MD4}", "{MD5}", "{ldap}", "$2a$", "$2b$", "$2y$"}) {
    if (password.starts_with(scheme)) {
      throw Error(
          fmt::format("the password of {} is a hash; specify it as plain text, for example through "
                      "a ${{VARIABLE}}",
                      text::quote_text(user)));
    }
  }
}

bool is_key_set(const LoadedSettings& loaded_settings, const std::string& key) {
  const auto iterator = loaded_settings.effective_values.find(key);
  return iterator != loaded_settings.effective_values.end() && !iterator->second.origin.empty();
}

void restrict_to_loopback_if_open(LoadedSettings& loaded_settings, bool has_peers) {
  Settings& settings = loaded_settings.settings;
  if (!settings.auth.is_open_by_default) return;
  constexpr auto kRemedyHint =
      "spring.security.user.password, or allow anonymous writes with "
      "eurekapeer.auth.anonymous=write";
  // If one of these keys is set without a password, Spring generates a random password, so the
  // Spring server required a login.
  for (const char* key :
       {"spring.security.user.name", "spring.security.user.password", "security.user.name"}) {
    if (!is_key_set(loaded_settings, key)) continue;
    throw Error(fmt::format("{}: {} is set, but the password is empty. Set {}",
                            loaded_settings.effective_values.at(key).origin, key, kRemedyHint));
  }
  if (settings.address.empty()) {
    settings.address = "localhost";
    loaded_settings.warnings.push_back(
        fmt::format("no password is set, so this server listens on loopback only, and {} on other "
                    "hosts cannot connect. To accept remote connections, set {}",
                    has_peers ? "peers and clients" : "clients", kRemedyHint));
  } else if (!net::is_loopback(settings.address)) {
    throw Error(fmt::format("server.address is {}, and no password is set. Set {}",
                            text::quote_text(settings.address), kRemedyHint));
  }
  StringList& hosts = settings.auth.hosts;
  hosts.insert(hosts.end(),
               {settings.self.host_name, settings.address, net::get_local_host_name()});
  for (const PeerGroup& group : settings.peers.groups) {
    if (group.kind == PeerGroup::Kind::login) continue;
    if (!group.tls_name.empty()) hosts.push_back(group.tls_name);
    for (const net::Url& url : group.urls) hosts.push_back(url.host);
  }
}

void validate_tls(Settings& settings) {
  auto& tls = settings.tls;
  if (tls.is_enabled != false && !tls.bundle.empty()) {
    const auto bundle = std::ranges::find(
        tls.bundles, normalize_name(tls.bundle),
        [](const auto& bundle_entry) { return normalize_name(bundle_entry.first); });
    if (bundle == tls.bundles.end()) {
      throw Error(
          fmt::format("server.ssl.bundle is {}, but spring.ssl.bundle defines no such bundle",
                      text::quote_text(tls.bundle)));
    }
    static_cast<KeySet&>(tls) = bundle->second;
  }
  const bool is_tls_required =
      tls.is_required == true || settings.management.is_tls_enabled == true ||
      (tls.is_enabled != false && (tls.is_enabled == true || tls.port || !tls.bundle.empty() ||
                                   tls.client_auth != net::ClientAuthMode::none));
  if (is_tls_required && !settings.has_server_keys()) {
    throw Error(
        "TLS requires eurekapeer.tls.certificate-file, server.ssl.key-store or "
        "server.ssl.bundle with a certificate and a private key");
  }
  if (tls.is_enabled == false) return;
  if (tls.certificate_file.empty() != tls.key_file.empty()) {
    throw Error("eurekapeer.tls.certificate-file and eurekapeer.tls.key-file must be set together");
  }
  const bool requests_client_certificates = tls.client_auth != net::ClientAuthMode::none;
  if (requests_client_certificates && tls.ca_file.empty() && tls.trust_store.file.empty()) {
    throw Error("server.ssl.client-auth requires eurekapeer.tls.ca-file or server.ssl.trust-store");
  }
}

void validate_webhooks(const Settings& settings) {
  for (const auto& [webhook_name, webhook] : settings.webhooks) {
    const auto throw_error = [&, &webhook_name = webhook_name](std::string_view key,
                                                               const std::string& message) {
      throw Error(fmt::format("eurekapeer.webhooks.{}.{} {}", webhook_name, key, message));
    };
    if (!webhook.url) throw_error("url", "is not set");
    for (const std::string& event_name : webhook.events) {
      if (std::ranges::contains(protocol::get_event_names(), event_name)) continue;
      throw_error("events", fmt::format("contains unknown event type {}; expected one of {}",
                                        text::quote_text(event_name),
                                        fmt::join(protocol::get_event_names(), ", ")));
    }
    const std::string sample_body = absl::StrReplaceAll(
        webhook.body_template,
        {{"{{events}}", "[]"}, {"{{count}}", "0"}, {"{{text}}", "a"}, {"{{markup}}", "a"}});
    if (sample_body.contains("{{") || !nlohmann::json::accept(sample_body)) {
      throw_error("template",
                  "must be valid JSON, with {{events}} or {{count}} as values, and {{text}} or "
                  "{{markup}} inside strings");
    }
  }
}

void resolve_management_settings(Settings& settings) {
  auto& management = settings.management;
  if (management.port > UINT16_MAX)
    throw Error(
        fmt::format("management.server.port must be at most 65535, not {}", *management.port));
  // In Spring, `management.server.port=-1` disables the management endpoints. This server serves
  // the endpoints on `server.port` instead.
  if (management.port < 0 || management.port == settings.port) management.port.reset();
  if (management.address.empty()) management.address = settings.address;
  if (!management.is_tls_enabled)
    management.is_tls_enabled = settings.has_server_keys() && !settings.tls.port;
}

void warn_about_port_and_zones(LoadedSettings& loaded_settings) {
  const Settings& settings = loaded_settings.settings;
  if (!settings.self.spring_name.empty() && !is_key_set(loaded_settings, "server.port")) {
    loaded_settings.warnings.emplace_back(
        "server.port is not set, so the default 8761 applies instead of Spring's 8080; set it to "
        "the port that clients use");
  }
  warn_about_unused_zones(settings, loaded_settings.warnings);
}

}  // namespace

void resolve_auth_settings(Settings& settings) {
  auto& auth = settings.auth;
  if (!auth.admin.password.empty() && !auth.users.emplace(auth.admin_name, auth.admin).second) {
    throw Error(fmt::format(
        "user {} is defined by both spring.security.user.name and eurekapeer.auth.users",
        text::quote_text(auth.admin_name)));
  }
  for (auto& [user_name, user] : auth.users) {
    decode_password(user.password, user_name);
    decode_password(user.previous_password, user_name);
    if (user.password.empty()) {
      throw Error(fmt::format("eurekapeer.auth.users.{}.password is not set", user_name));
    }
    user.view_filter = {user.readable_apps, user.network};
    user.is_confined = protocol::matches_any_app_pattern(auth.confined_users, user_name);
    if (user_name.contains(":"))
      throw Error("eurekapeer.auth.users: a user name must not contain a colon; found one after " +
                  text::quote_text(text::split_once(user_name, ':').first));
  }
  auth.is_open_by_default = !auth.anonymous && auth.users.empty();
  if (!auth.anonymous)
    auth.anonymous = auth.is_open_by_default ? AnonymousAccess::write : AnonymousAccess::none;
}

void finalize_settings(LoadedSettings& loaded_settings) {
  Settings& settings = loaded_settings.settings;
  assert(settings.auth.anonymous.has_value());  // Set by resolve_auth_settings().
  std::vector<PeerGroup> selected_groups = select_peer_groups(settings);
  validate_webhooks(settings);
  restrict_to_loopback_if_open(loaded_settings, !selected_groups.empty());
  validate_tls(settings);
  resolve_management_settings(settings);
  warn_about_port_and_zones(loaded_settings);
  // `peers.groups` is assigned last, because `auth.hosts` and warn_about_unused_zones() also cover
  // the unselected zones.
  settings.peers.groups = std::move(selected_groups);

  settings.node.cache.should_merge_regions = !settings.regions.is_fallback_disabled;
  if (settings.cache.is_read_only)
    settings.node.cache.stale_period = settings.cache.update_interval;

  std::string& context_path = settings.context_path;
  context_path = fmt::format("/{}", fmt::join(text::split_nonempty(context_path, '/'), "/"));
  if (context_path == "/") context_path.clear();

  std::size_t& header_bytes = settings.limits.server.max_header_bytes;
  header_bytes = std::max(header_bytes, settings.limits.spring_header_bytes.value_or(0));

  settings.log_level = text::to_lower(settings.log_level);
  if (!std::ranges::contains(StringList{"debug", "info", "warn", "error"}, settings.log_level)) {
    throw Error("eurekapeer.log-level must be debug, info, warn or error, not " +
                text::quote_text(settings.log_level));
  }
  if (std::ranges::any_of(settings.peers.groups, &PeerGroup::is_mesh) &&
      settings.peers.mesh_secret.empty()) {
    throw Error("eurekapeer.mesh.urls requires eurekapeer.mesh.secret");
  }
  resolve_links(settings);
  if (!settings.self.is_enabled) {
    settings.self.is_enabled =
        !settings.self.spring_name.empty() &&
        std::ranges::contains(settings.peers.groups, PeerGroup::Kind::zone, &PeerGroup::kind);
  }
}

}  // namespace eurekapeer::settings
