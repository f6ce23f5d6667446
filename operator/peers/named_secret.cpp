#include "operator/peers/named_secret.h"

#include <fmt/format.h>

#include "registry/base/text.h"
#include "registry/base/unicode.h"
#include "registry/net/tls.h"

namespace eurekapeer::peers {
namespace {

SpecResult<void> validate_tls_config(const std::string& secret_name, std::string_view key_names,
                                     const net::TlsConfig& tls) try {
  tls.validate_config();
  return {};
} catch (const std::runtime_error& error) {
  return make_secret_error(secret_name,
                           fmt::format("has an invalid {}: {}", key_names, error.what()));
}

}  // namespace

std::unexpected<SpecError> make_secret_error(std::string_view secret_name,
                                             std::string_view detail) {
  return make_spec_error("SecretUnusable", fmt::format("Secret {} {}", secret_name, detail));
}

SpecResult<Properties> read_named_secret(const kube::Api& api, const kube::ObjectKey& key) {
  const Json secret = api.get_object(kube::kSecret, key).value_or(nullptr);
  if (kube::get_string(secret, {"metadata", "labels", "eurekapeer.io/use"}) != "true")
    return make_secret_error(key.name, "must exist and have the label eurekapeer.io/use=true");
  Properties secret_data = kube::decode_secret_data(secret);
  for (auto& [data_key, value] : secret_data) value = std::string(text::trim_whitespace(value));
  return secret_data;
}

SpecResult<void> validate_utf8(const std::string& secret_name, const Properties& values) {
  for (const auto& [key, value] : values) {
    if (!unicode::is_valid_utf8(value))
      return make_secret_error(secret_name, "has invalid UTF-8 in key " + key);
  }
  return {};
}

SpecResult<void> validate_ca_certificates(const std::string& secret_name, const std::string& pem) {
  return validate_utf8(secret_name, {{"ca.crt", pem}}).and_then([&] {
    return validate_tls_config(secret_name, "ca.crt", {.ca_certificates = pem});
  });
}

SpecResult<std::string> read_ca_certificates(const kube::Api& api, const PeerSet& set) {
  const std::string secret_name = set.get_tls_secret_name();
  if (secret_name.empty()) return "";
  auto secret = read_named_secret(api, {set.key.ns, secret_name});
  if (!secret) return std::unexpected(secret.error());
  Properties& secret_data = *secret;
  const net::TlsConfig tls{secret_data["tls.crt"], secret_data["tls.key"],
                           secret_data[secret_data["ca.crt"].empty() ? "tls.crt" : "ca.crt"]};
  if (tls.key.empty())
    return make_secret_error(secret_name, "must have the keys tls.crt and tls.key");
  return validate_tls_config(secret_name, "tls.crt, tls.key or ca.crt", tls).transform([&] {
    return tls.ca_certificates;
  });
}

}  // namespace eurekapeer::peers
