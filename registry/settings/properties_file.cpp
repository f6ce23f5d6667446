#include <fmt/format.h>

#include "registry/base/text.h"
#include "registry/base/unicode.h"
#include "registry/settings/file_formats.h"
#include "registry/settings/settings.h"

namespace eurekapeer::settings {
namespace {

bool has_line_continuation(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

std::string unescape_text(std::string_view text, const std::string& origin) {
  const std::u16string code_units = unicode::to_utf16(text);
  std::u16string unescaped_units;
  for (std::size_t i = 0; i < code_units.size(); ++i) {
    const bool is_escaped = code_units[i] == '\\' && i + 1 < code_units.size();
    if (is_escaped) ++i;
    if (!is_escaped) {
      unescaped_units += code_units[i];
    } else if (code_units[i] == 'u') {
      const std::string digits = unicode::from_utf16(code_units.substr(i + 1, 4));
      const auto code_unit = text::to_number<std::uint16_t>(digits, 16);
      if (!code_unit || digits.size() != 4) {
        throw Error(
            origin +
            ": invalid Unicode escape sequence: \\u requires four hex digits; write a literal "
            "backslash as \\\\");
      }
      unescaped_units += static_cast<char16_t>(*code_unit);
      i += 4;
    } else {
      const auto control_index = std::u16string_view(u"tnrf").find(code_units[i]);
      unescaped_units +=
          control_index == std::u16string_view::npos ? code_units[i] : u"\t\n\r\f"[control_index];
    }
  }
  return unicode::from_utf16(unescaped_units);
}

// The key ends at the first `=`, `:` or space that is not escaped.
Property parse_line(std::string_view line, const std::string& origin) {
  if (!unicode::is_valid_utf8(line))
    throw Error(origin + ": the line is not valid UTF-8; convert the file to UTF-8");
  std::size_t key_end_offset = 0;
  while (key_end_offset < line.size() &&
         !std::string_view("=: \t").contains(line.substr(key_end_offset, 1))) {
    key_end_offset += line[key_end_offset] == '\\' ? 2 : 1;
  }
  std::string_view value =
      text::trim_whitespace(line.substr(std::min(key_end_offset, line.size())));
  if (value.starts_with('=') || value.starts_with(':'))
    value = text::trim_whitespace(value.substr(1));
  const std::string value_origin =
      origin + ": value of key " + text::quote_text(line.substr(0, key_end_offset));
  return {unescape_text(line.substr(0, key_end_offset), origin), unescape_text(value, value_origin),
          origin};
}

}  // namespace

std::vector<Properties> parse_properties(std::string_view text, const std::string& file) {
  if (text.contains({"\0", 1}))
    throw Error(file + ": the file is not valid UTF-8; convert it to UTF-8");
  text = text::strip_bom(text);
  int line_number = 0;
  const auto read_line = [&] {
    const auto line_end_offset = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = text.substr(0, line_end_offset);
    text.remove_prefix(std::min(
        line_end_offset + (text.substr(line_end_offset).starts_with("\r\n") ? 2 : 1), text.size()));
    ++line_number;
    return text::trim_whitespace(line);
  };
  std::vector<Properties> documents(1);
  while (!text.empty()) {
    std::string line(read_line());
    if (line == "#---" || line == "!---") documents.emplace_back();
    if (line.empty() || line.starts_with('#') || line.starts_with('!')) continue;
    const std::string origin = fmt::format("{}:{}", file, line_number);
    while (has_line_continuation(line)) {
      line.pop_back();
      line += read_line();
    }
    documents.back().push_back(parse_line(line, origin));
  }
  return documents;
}

}  // namespace eurekapeer::settings
