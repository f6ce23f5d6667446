#include "registry/settings/key_files.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "registry/base/text.h"

namespace eurekapeer::settings {
namespace {

std::string describe_location(const std::string& location, std::string_view setting_name) {
  if (!is_inline_pem(location)) return location;
  return fmt::format("the inline value of {} (or of an equivalent setting)", setting_name);
}

// As in Spring, `location` is either a file name or the inline content.
std::string read_key_material(const PropertySources& sources, const std::string& location,
                              std::string_view setting_name) {
  std::string content = location;
  if (location.starts_with("base64:")) {
    if (!absl::Base64Unescape(location.substr(7), &content))
      throw Error("invalid Base64 in " + describe_location(location, setting_name));
  } else if (!location.empty() && !is_inline_pem(location)) {
    content = sources.read_required_file(sources.resolve_location(location));
  }
  return content;
}

template <class Function>
auto call_with_error_context(std::string_view context, Function function) {
  try {
    return function();
  } catch (const std::runtime_error& error) {
    throw Error(fmt::format("{}: {}", context, error.what()));
  }
}

net::Pkcs12Store load_key_store(const PropertySources& sources, const KeyStore& store,
                                std::string_view setting_name) {
  if (store.file.empty()) return {};
  const std::string content = read_key_material(sources, store.file, setting_name);
  return call_with_error_context(describe_location(store.file, setting_name),
                                 [&] { return net::parse_pkcs12(content, store.password); });
}

std::string join_pem(std::initializer_list<std::string> parts) {
  std::string joined_pem;
  for (const std::string& part : parts) joined_pem += part.empty() ? "" : part + "\n";
  return joined_pem;
}

}  // namespace

bool is_inline_pem(std::string_view value) {
  return value.starts_with("base64:") || value.contains("-----BEGIN");
}

void load_key_files(const PropertySources& sources, LoadedSettings& loaded_settings) {
  const Settings& settings = loaded_settings.settings;
  net::TlsConfig& server_tls = loaded_settings.server_keys;
  if (const auto& tls = settings.tls; tls.is_enabled != false) {
    const auto [store_tls, alias] = load_key_store(
        sources, tls.certificate_file.empty() ? tls.key_store : KeyStore(), "server.ssl.key-store");
    server_tls =
        tls.certificate_file.empty()
            ? store_tls
            : net::TlsConfig{
                  .certificate = read_key_material(sources, tls.certificate_file,
                                                   "eurekapeer.tls.certificate-file"),
                  .key = read_key_material(sources, tls.key_file, "eurekapeer.tls.key-file"),
                  .key_password = tls.key_password};
    if (!tls.alias.empty() && !alias.empty() && !text::is_equal_ignoring_case(tls.alias, alias)) {
      loaded_settings.warnings.push_back(
          fmt::format("the key store's first key {} is used instead of the configured alias {}; "
                      "export that key to a separate key store",
                      text::quote_text(alias), text::quote_text(tls.alias)));
    }
    server_tls.ca_certificates = join_pem(
        {read_key_material(sources, tls.ca_file, "eurekapeer.tls.ca-file"),
         load_key_store(sources, tls.trust_store, "server.ssl.trust-store").tls.ca_certificates});
    server_tls.protocols = tls.protocols;
    server_tls.ciphers = tls.ciphers;
    if (settings.has_server_keys() && server_tls.key.empty()) {
      throw Error(describe_location(tls.key_file + tls.key_store.file, "server.ssl.key-store") +
                  " has no private key");
    }
    if (server_tls != net::TlsConfig{})
      call_with_error_context("invalid server TLS settings", [&] { server_tls.validate_config(); });
  }

  const auto& peers = settings.peers;
  const KeyStore key_store = peers.should_use_stores ? peers.key_store : KeyStore();
  const KeyStore trust_store = peers.should_use_stores ? peers.trust_store : KeyStore();
  net::TlsConfig& client_tls = loaded_settings.client_keys;
  client_tls = key_store.file.empty()
                   ? net::TlsConfig{.certificate = server_tls.certificate,
                                    .key = server_tls.key,
                                    .key_password = server_tls.key_password}
                   : load_key_store(sources, key_store, "eureka.client.tls.key-store").tls;
  client_tls.ca_certificates = join_pem(
      {server_tls.ca_certificates, peers.ca_certificates,
       load_key_store(sources, trust_store, "eureka.client.tls.trust-store").tls.ca_certificates,
       load_key_store(sources, settings.regions.trust_store,
                      "eureka.server.remote-region-trust-store")
           .tls.ca_certificates});
  if (client_tls != net::TlsConfig{})
    call_with_error_context("invalid TLS settings for peers",
                            [&] { client_tls.validate_config(); });
}

}  // namespace eurekapeer::settings
