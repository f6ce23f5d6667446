#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Builds one gzip member from separately compressed parts. Each part starts with an empty window
// and ends on a byte boundary, so parts can be concatenated in any order, and their checksums
// combined without rereading them. Multiple members would be simpler, but some clients fail to
// decode them.
namespace eurekapeer::cache {

struct Checksum {
  std::uint32_t crc = 0;
  std::uint32_t size = 0;
  std::uint32_t combine_operator = 0;  // zlib's CRC operator for appending `size` bytes.

  static Checksum from_plain_text(std::string_view plain_text);
};

std::string deflate_part(std::string_view plain_text);

class GzipFrame {
 public:
  // `plain_head` and `plain_tail` are short, so they are stored uncompressed. Call
  // encode_header(), then add_checksum() for each part, then encode_trailer().
  std::string encode_header(std::string_view plain_head);
  void add_checksum(const Checksum& part_checksum);
  std::string encode_trailer(std::string_view plain_tail);

 private:
  std::uint32_t crc_ = 0;
  std::uint32_t size_ = 0;
};

}  // namespace eurekapeer::cache
