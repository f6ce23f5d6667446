#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// String helpers for std::string_view, which Debian's build of Abseil does not accept.
namespace eurekapeer::text {

// Returns the parts of `text` before and after the first `separator`, or {`text`, ""} if there is
// no separator.
inline std::pair<std::string_view, std::string_view> split_once(std::string_view text,
                                                                char separator) {
  const auto position = text.find(separator);
  if (position == std::string_view::npos) return {text, {}};
  return {text.substr(0, position), text.substr(position + 1)};
}

// Splits `text` at each `separator`, omitting empty tokens.
std::vector<std::string_view> split_nonempty(std::string_view text, char separator);

std::string_view trim_whitespace(std::string_view text);

inline std::string_view strip_bom(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

// `to_lower`, `to_upper` and `is_equal_ignoring_case` fold the case of ASCII letters only.
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool is_equal_ignoring_case(std::string_view lhs, std::string_view rhs);

// Returns nullopt unless all of `text` is a number within the range of `Number`.
template <class Number, class... Base>
std::optional<Number> to_number(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

// Returns the Levenshtein distance between `lhs` and `rhs`.
std::size_t compute_edit_distance(std::string_view lhs, std::string_view rhs);

// Quotes and escapes untrusted `text` for an error message or a log line, truncated to
// `kMaxQuotedLength` (120) bytes.
std::string quote_text(std::string_view text);

// Lets a hash map with string keys be searched by string_view.
struct StringHash : std::hash<std::string_view> {
  using is_transparent = void;
};

}  // namespace eurekapeer::text
