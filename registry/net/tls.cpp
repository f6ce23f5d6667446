#include "registry/net/tls.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <vector>

namespace eurekapeer::net {
namespace {

template <class T>
using OpenSslPtr = std::unique_ptr<T, void (*)(T*)>;

void require_tls_success(bool is_success, const std::string& error_message) {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  if (is_success) return;
  throw std::runtime_error(reason == nullptr ? error_message : error_message + " (" + reason + ")");
}

OpenSslPtr<BIO> make_memory_bio(const std::string& bytes) {
  return {BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())), BIO_free_all};
}

template <class PemWriter>
std::string to_pem(PemWriter write_pem) {
  const OpenSslPtr<BIO> output_bio(BIO_new(BIO_s_mem()), BIO_free_all);
  write_pem(output_bio.get());
  char* pem_data = nullptr;
  const auto pem_length = BIO_get_mem_data(output_bio.get(), &pem_data);
  return {pem_data, static_cast<std::size_t>(pem_length)};
}

std::vector<OpenSslPtr<X509>> parse_certificates(const std::string& pem,
                                                 const std::string& description) {
  const auto input_bio = make_memory_bio(pem);
  std::vector<OpenSslPtr<X509>> certificates;
  while (X509* certificate = PEM_read_bio_X509(input_bio.get(), nullptr, nullptr, nullptr)) {
    certificates.emplace_back(certificate, X509_free);
  }
  require_tls_success(!certificates.empty(), "no PEM certificate found in " + description);
  return certificates;
}

void install_identity(const TlsConfig& tls, SSL_CTX* context) {
  const auto chain = parse_certificates(tls.certificate, "the certificate");
  require_tls_success(SSL_CTX_use_certificate(context, chain.front().get()) == 1,
                      "invalid certificate");
  for (std::size_t i = 1; i < chain.size(); ++i) {
    require_tls_success(SSL_CTX_add1_chain_cert(context, chain[i].get()) == 1,
                        "invalid certificate chain");
  }
  // With a null password, OpenSSL would prompt on the terminal.
  std::string password = tls.key_password;
  const OpenSslPtr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(make_memory_bio(tls.key).get(), nullptr, nullptr, password.data()),
      EVP_PKEY_free);
  require_tls_success(key != nullptr,
                      password.empty()
                          ? "no unencrypted PEM private key found"
                          : "no PEM private key can be decrypted with the key password");
  require_tls_success(
      SSL_CTX_use_PrivateKey(context, key.get()) == 1 && SSL_CTX_check_private_key(context) == 1,
      "the private key does not match the certificate");
}

void restrict_protocols_and_ciphers(const TlsConfig& tls, SSL_CTX* context) {
  // Each TLS version has a separate cipher list, and is disabled if that list is empty.
  std::string tls12_ciphers;
  std::string tls13_ciphers;
  for (const std::string& cipher : tls.ciphers) {
    const std::string openssl_name = OPENSSL_cipher_name(cipher.c_str());
    (openssl_name.starts_with("TLS_") ? tls13_ciphers : tls12_ciphers) +=
        (openssl_name == "(NONE)" ? cipher : openssl_name) + ":";
  }
  const auto is_protocol_enabled = [&](const char* protocol) {
    return tls.protocols.empty() || std::ranges::contains(tls.protocols, protocol);
  };
  const bool allows_any_cipher = tls.ciphers.empty();
  const bool is_tls12_enabled =
      is_protocol_enabled("TLSv1.2") &&
      (allows_any_cipher || SSL_CTX_set_cipher_list(context, tls12_ciphers.c_str()) == 1);
  const bool is_tls13_enabled =
      is_protocol_enabled("TLSv1.3") &&
      (allows_any_cipher ||
       (!tls13_ciphers.empty() && SSL_CTX_set_ciphersuites(context, tls13_ciphers.c_str()) == 1));
  require_tls_success(is_tls12_enabled || is_tls13_enabled,
                      fmt::format("the protocols and ciphers allow neither TLSv1.2 nor TLSv1.3: "
                                  "protocols [{}], ciphers [{}]",
                                  fmt::join(tls.protocols, ", "), fmt::join(tls.ciphers, ", ")));
  SSL_CTX_set_min_proto_version(context, is_tls12_enabled ? TLS1_2_VERSION : TLS1_3_VERSION);
  if (!is_tls13_enabled) SSL_CTX_set_max_proto_version(context, TLS1_2_VERSION);
}

std::chrono::system_clock::time_point to_time_point(const ASN1_TIME* time) {
  std::tm calendar_time{};
  ASN1_TIME_to_tm(time, &calendar_time);
  // Some certificates expire in the year 9999, which overflows system_clock.
  return std::chrono::system_clock::from_time_t(
      std::clamp<std::time_t>(timegm(&calendar_time), 0, 9'000'000'000));
}

}  // namespace

Pkcs12Store parse_pkcs12(const std::string& store, const std::string& password) {
  // Java 8's keytool encrypts with RC2, which OpenSSL 3 offers only in the legacy provider.
  static const auto* const legacy_provider = OSSL_PROVIDER_try_load(nullptr, "legacy", 1);
  ERR_clear_error();

  const OpenSslPtr<PKCS12> pkcs12(d2i_PKCS12_bio(make_memory_bio(store).get(), nullptr),
                                  PKCS12_free);
  require_tls_success(pkcs12 != nullptr,
                      "not a PKCS#12 store; convert a JKS store with keytool -importkeystore "
                      "-deststoretype pkcs12");
  EVP_PKEY* private_key = nullptr;
  X509* leaf_certificate = nullptr;
  STACK_OF(X509)* chain_certificates = nullptr;
  const bool is_decrypted = PKCS12_parse(pkcs12.get(), password.c_str(), &private_key,
                                         &leaf_certificate, &chain_certificates) == 1;
  const bool is_password_valid =
      is_decrypted || PKCS12_verify_mac(pkcs12.get(), password.c_str(), -1) == 1;
  require_tls_success(is_password_valid,
                      "cannot open the PKCS#12 store: incorrect password or corrupt file");
  require_tls_success(
      is_decrypted,
      legacy_provider == nullptr
          ? "the PKCS#12 store uses a legacy cipher, and OpenSSL's legacy provider is not "
            "installed; export the store again with a current keytool"
          : "cannot decrypt the PKCS#12 store: the key password must equal the store password");
  const unsigned char* alias_bytes =
      leaf_certificate != nullptr ? X509_alias_get0(leaf_certificate, nullptr) : nullptr;
  std::string key_alias = alias_bytes != nullptr ? reinterpret_cast<const char*>(alias_bytes) : "";

  TlsConfig tls;
  tls.ca_certificates = to_pem([&](BIO* output_bio) {
    if (leaf_certificate != nullptr) PEM_write_bio_X509(output_bio, leaf_certificate);
    for (int i = 0; i < sk_X509_num(chain_certificates); ++i)
      PEM_write_bio_X509(output_bio, sk_X509_value(chain_certificates, i));
  });
  if (private_key != nullptr && leaf_certificate != nullptr) {
    tls.certificate = tls.ca_certificates;
    tls.key = to_pem([&](BIO* output_bio) {
      PEM_write_bio_PrivateKey(output_bio, private_key, nullptr, nullptr, 0, nullptr, nullptr);
    });
  }
  EVP_PKEY_free(private_key);
  X509_free(leaf_certificate);
  sk_X509_pop_free(chain_certificates, X509_free);
  return {std::move(tls), std::move(key_alias)};
}

void TlsConfig::configure_context(SSL_CTX* context) const {
  restrict_protocols_and_ciphers(*this, context);
  if (!certificate.empty() || !key.empty()) install_identity(*this, context);
  if (ca_certificates.empty()) return;
  X509_STORE* store = X509_STORE_new();
  SSL_CTX_set_cert_store(context, store);
  // As in a Java trust store, any listed certificate is trusted, root or not.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  for (const auto& ca_certificate : parse_certificates(ca_certificates, "the CA certificates")) {
    X509_STORE_add_cert(store, ca_certificate.get());
  }
}

std::optional<TlsConfig::Validity> TlsConfig::get_validity() const {
  if (certificate.empty()) return std::nullopt;
  const auto chain = parse_certificates(certificate, "the certificate");
  return Validity{to_time_point(X509_get0_notBefore(chain.front().get())),
                  to_time_point(X509_get0_notAfter(chain.front().get()))};
}

void TlsConfig::validate_config() const {
  const OpenSslPtr<SSL_CTX> context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  configure_context(context.get());
}

}  // namespace eurekapeer::net
