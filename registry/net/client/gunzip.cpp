#include "registry/net/client/gunzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

namespace eurekapeer::net {

std::string decompress_gzip(std::string_view compressed_data, std::size_t max_bytes) {
  constexpr int kGzipWindowBits = 16 + MAX_WBITS;
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(compressed_data.data()),
                  .avail_in = static_cast<uInt>(compressed_data.size())};
  if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> stream_guard(&stream, inflateEnd);

  // The last four bytes of `compressed_data` hold the uncompressed size, so `output` is allocated
  // once.
  std::size_t declared_bytes = 0;
  for (std::size_t i = 1; i <= 4 && i <= compressed_data.size(); ++i) {
    declared_bytes = declared_bytes << 8 |
                     static_cast<unsigned char>(compressed_data[compressed_data.size() - i]);
  }
  std::string output;
  output.reserve(std::min(declared_bytes, max_bytes));
  std::array<char, 1 << 16> buffer{};
  int result = Z_OK;
  while (result == Z_OK) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    result = inflate(&stream, Z_NO_FLUSH);
    output.append(buffer.data(), buffer.size() - stream.avail_out);
    if (output.size() > max_bytes)
      throw std::length_error("decompressed size exceeds " + std::to_string(max_bytes) + " bytes");
  }
  if (result != Z_STREAM_END || stream.avail_in != 0) {
    throw std::runtime_error("corrupt gzip data at byte " + std::to_string(stream.total_in) +
                             " of " + std::to_string(compressed_data.size()));
  }
  return output;
}

}  // namespace eurekapeer::net
