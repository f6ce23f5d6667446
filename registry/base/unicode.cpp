#include "registry/base/unicode.h"

#include <simdjson.h>

#include <boost/locale/encoding_utf.hpp>

namespace eurekapeer::unicode {

using boost::locale::conv::utf_to_utf;

bool is_valid_utf8(std::string_view utf8) {
  return simdjson::validate_utf8(utf8);
}

std::u32string to_utf32(std::string_view utf8) {
  return utf_to_utf<char32_t>(utf8.begin(), utf8.end());
}

std::string from_utf32(std::u32string_view code_points) {
  return utf_to_utf<char>(code_points.begin(), code_points.end());
}

std::u16string to_utf16(std::string_view utf8) {
  return utf_to_utf<char16_t>(utf8.begin(), utf8.end());
}

std::string from_utf16(std::u16string_view code_units) {
  return utf_to_utf<char>(code_units.begin(), code_units.end());
}

}  // namespace eurekapeer::unicode
