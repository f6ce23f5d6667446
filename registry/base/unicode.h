#pragma once

#include <string>
#include <string_view>

namespace eurekapeer::unicode {

inline bool is_multibyte(char c) {
  return static_cast<unsigned char>(c) >= 0x80;
}

bool is_valid_utf8(std::string_view utf8);

// These functions convert from and to UTF-8, and skip invalid sequences.
std::u32string to_utf32(std::string_view utf8);
std::string from_utf32(std::u32string_view code_points);
std::u16string to_utf16(std::string_view utf8);
std::string from_utf16(std::u16string_view code_units);

// Returns at most `max_bytes` of valid UTF-8 `text`, truncated at a character boundary.
inline std::string_view truncate_utf8(std::string_view text, std::size_t max_bytes) {
  while (max_bytes > 0 && max_bytes < text.size() && (text[max_bytes] & 0xC0) == 0x80) --max_bytes;
  return text.substr(0, max_bytes);
}

}  // namespace eurekapeer::unicode
