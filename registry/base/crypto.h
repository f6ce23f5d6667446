#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace eurekapeer::base {

// `generate_token`, `compute_sha256` and `compute_hmac_sha256` return lower-case hex.
std::string generate_token(std::size_t byte_count);
std::string compute_sha256(std::string_view data);
std::string compute_hmac_sha256(std::string_view key, std::string_view data);

// Compares `lhs` and `rhs` in a time that does not depend on the index of the first difference.
bool is_equal_constant_time(std::string_view lhs, std::string_view rhs);

}  // namespace eurekapeer::base
