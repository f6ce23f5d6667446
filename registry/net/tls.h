#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

struct ssl_ctx_st;

namespace eurekapeer::net {

// The TLS configuration of a client or server. Keys and certificates are PEM text.
struct TlsConfig {
  std::string certificate;  // The certificate chain, which is optional for a client.
  std::string key;
  std::string ca_certificates;  // An empty string selects the system's root CAs.
  std::string key_password;
  // `protocols` and `ciphers` use Java's names. An empty list selects the defaults.
  std::vector<std::string> protocols;
  std::vector<std::string> ciphers;

  struct Validity {
    std::chrono::system_clock::time_point not_before;
    std::chrono::system_clock::time_point not_after;
  };

  // All methods throw std::runtime_error for an invalid key, certificate, protocol or cipher list.

  void configure_context(ssl_ctx_st* context) const;

  // Throws if configure_context() would throw.
  void validate_config() const;

  // Returns the validity period of `certificate`, or nullopt if `certificate` is empty.
  [[nodiscard]] std::optional<Validity> get_validity() const;

  bool operator==(const TlsConfig&) const = default;
};

// The content of a PKCS#12 file.
struct Pkcs12Store {
  TlsConfig tls;          // The key entry, if any, and all certificates as `ca_certificates`.
  std::string key_alias;  // `key_alias` is empty if the store has no named key entry.
};

// Throws std::runtime_error if `store` cannot be parsed or decrypted with `password`.
Pkcs12Store parse_pkcs12(const std::string& store, const std::string& password);

}  // namespace eurekapeer::net
