#include "registry/protocol/xml_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "registry/base/text.h"
#include "registry/base/unicode.h"

namespace eurekapeer::protocol {
namespace {

// Returns whether `code_unit` is in `kRanges`, a subset of the letters of XML 1.0's fourth edition,
// which Go and Expat enforce.
bool is_letter(char16_t code_unit) {
  static constexpr auto kRanges = std::to_array<std::pair<char16_t, char16_t>>(
      {{'a', 'z'},     {'A', 'Z'},       {0xC0, 0xD6},     {0xD8, 0xF6},     {0xF8, 0x131},
       {0x134, 0x13E}, {0x141, 0x148},   {0x14A, 0x17E},   {0x391, 0x3A1},   {0x3A3, 0x3CE},
       {0x401, 0x40C}, {0x40E, 0x44F},   {0x451, 0x45C},   {0x5D0, 0x5EA},   {0x621, 0x63A},
       {0x641, 0x64A}, {0x3041, 0x3094}, {0x30A1, 0x30FA}, {0x4E00, 0x9FA5}, {0xAC00, 0xD7A3}});
  return std::ranges::any_of(kRanges, [code_unit](const auto& range) {
    return range.first <= code_unit && code_unit <= range.second;
  });
}

bool is_name_continuation(char16_t code_unit) {
  return (code_unit >= '0' && code_unit <= '9') || code_unit == '-' || code_unit == '.';
}

}  // namespace

std::string escape_xml_name(std::string_view key) {
  std::u16string escaped_name;
  for (const char16_t code_unit : unicode::to_utf16(key)) {
    if (code_unit == '_' || code_unit == '$') {
      escaped_name += code_unit == '_' ? u"__" : u"_-";
    } else if ((!escaped_name.empty() && is_name_continuation(code_unit)) || is_letter(code_unit)) {
      escaped_name += code_unit;
    } else {
      escaped_name += unicode::to_utf16(fmt::format("_.{:04x}", static_cast<unsigned>(code_unit)));
    }
  }
  return unicode::from_utf16(escaped_name);
}

std::string unescape_xml_name(std::string_view name) {
  if (!name.contains("_")) return std::string(name);
  const std::u16string code_units = unicode::to_utf16(name);
  std::u16string key;
  for (std::u16string_view remaining_units = code_units; !remaining_units.empty();) {
    const auto escaped_unit =
        remaining_units.starts_with(u"_.") && remaining_units.size() >= 6
            ? text::to_number<std::uint16_t>(unicode::from_utf16(remaining_units.substr(2, 4)), 16)
            : std::nullopt;
    if (escaped_unit) {
      key += static_cast<char16_t>(*escaped_unit);
      remaining_units.remove_prefix(6);
    } else if (remaining_units.starts_with(u"__") || remaining_units.starts_with(u"_-")) {
      key += remaining_units[1] == '_' ? u'_' : u'$';
      remaining_units.remove_prefix(2);
    } else {
      key += remaining_units.front();
      remaining_units.remove_prefix(1);
    }
  }
  return unicode::from_utf16(key);
}

}  // namespace eurekapeer::protocol
