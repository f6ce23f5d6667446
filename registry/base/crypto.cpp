#include "registry/base/crypto.h"

#include <absl/strings/escaping.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <array>
#include <stdexcept>
#include <vector>

namespace eurekapeer::base {
namespace {

using Digest = std::array<unsigned char, 32>;

template <class Bytes>
std::string to_hex(const Bytes& bytes) {
  return absl::BytesToHexString(std::string(bytes.begin(), bytes.end()));
}

void require_success(const char* function_name, bool is_success) {
  if (!is_success) throw std::runtime_error(std::string("OpenSSL failed in ") + function_name);
}

}  // namespace

std::string generate_token(std::size_t byte_count) {
  std::vector<unsigned char> token(byte_count);
  require_success("RAND_bytes", RAND_bytes(token.data(), static_cast<int>(byte_count)) == 1);
  return to_hex(token);
}

std::string compute_sha256(std::string_view data) {
  Digest digest{};
  require_success("EVP_Digest", EVP_Digest(data.data(), data.size(), digest.data(), nullptr,
                                           EVP_sha256(), nullptr) == 1);
  return to_hex(digest);
}

std::string compute_hmac_sha256(std::string_view key, std::string_view data) {
  Digest digest{};
  require_success("EVP_Q_mac",
                  EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, key.data(), key.size(),
                            reinterpret_cast<const unsigned char*>(data.data()), data.size(),
                            digest.data(), digest.size(), nullptr) != nullptr);
  return to_hex(digest);
}

bool is_equal_constant_time(std::string_view lhs, std::string_view rhs) {
  return lhs.size() == rhs.size() && CRYPTO_memcmp(lhs.data(), rhs.data(), lhs.size()) == 0;
}

}  // namespace eurekapeer::base
