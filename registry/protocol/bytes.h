#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "registry/protocol/instance.h"

// A compact binary encoding: numbers are little-endian base-128 varints, and text is
// length-prefixed.
namespace eurekapeer::protocol {

class ByteWriter {
 public:
  explicit ByteWriter(std::string& output) : output_(output) {}

  template <class Number>
  void write_number(Number value) {
    auto bits = static_cast<std::uint64_t>(value);
    for (; bits >= 0x80; bits >>= 7) output_ += static_cast<char>(bits | 0x80);
    output_ += static_cast<char>(bits);
  }

  void write_text(std::string_view value) {
    write_number(value.size());
    output_ += value;
  }

 private:
  std::string& output_;
};

// Throws MalformedInput on truncated input or an out-of-range number.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : remaining_bytes_(bytes) {}

  template <class Number = std::uint64_t>
  Number read_number(Number max_value = std::numeric_limits<Number>::max()) {
    std::uint64_t bits = 0;
    for (int shift = 0; shift < 64 && !remaining_bytes_.empty(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(remaining_bytes_.front());
      remaining_bytes_.remove_prefix(1);
      bits |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte >= 0x80) continue;
      if (bits > static_cast<std::uint64_t>(max_value)) break;
      return static_cast<Number>(bits);
    }
    throw MalformedInput("varint is truncated or out of range: the maximum is " +
                         std::to_string(static_cast<std::uint64_t>(max_value)));
  }

  [[nodiscard]] bool empty() const { return remaining_bytes_.empty(); }

  // Reads a count of elements that each occupy at least one byte, and throws if the count exceeds
  // `remaining_bytes_.size()`.
  std::size_t read_count() {
    const auto element_count = read_number<std::size_t>();
    if (element_count > remaining_bytes_.size()) {
      throw MalformedInput("truncated input: length prefix exceeds the remaining bytes: " +
                           std::to_string(element_count) + " > " +
                           std::to_string(remaining_bytes_.size()));
    }
    return element_count;
  }

  std::string_view read_text() {
    const std::size_t byte_count = read_count();
    const std::string_view text_bytes = remaining_bytes_.substr(0, byte_count);
    remaining_bytes_.remove_prefix(byte_count);
    return text_bytes;
  }

 private:
  std::string_view remaining_bytes_;
};

}  // namespace eurekapeer::protocol
