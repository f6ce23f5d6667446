#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace eurekapeer::net {

// Decompresses exactly one gzip member. Throws std::length_error if the output exceeds `max_bytes`,
// and std::runtime_error if the data is corrupt.
std::string decompress_gzip(std::string_view compressed_data, std::size_t max_bytes);

}  // namespace eurekapeer::net
