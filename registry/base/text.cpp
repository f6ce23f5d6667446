#include "registry/base/text.h"

#include <absl/strings/ascii.h>

#include <absl/strings/match.h>
#include <fmt/format.h>
#include <numeric>

namespace eurekapeer::text {
namespace {

absl::string_view to_absl_view(std::string_view text) {
  return {text.data(), text.size()};
}

}  // namespace

std::vector<std::string_view> split_nonempty(std::string_view text, char separator) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    const auto [token, remaining_text] = split_once(text, separator);
    if (!token.empty()) tokens.push_back(token);
    text = remaining_text;
  }
  return tokens;
}

std::string_view trim_whitespace(std::string_view text) {
  const auto trimmed_text = absl::StripAsciiWhitespace(to_absl_view(text));
  return {trimmed_text.data(), trimmed_text.size()};
}

std::string to_lower(std::string_view text) {
  return absl::AsciiStrToLower(to_absl_view(text));
}

std::string to_upper(std::string_view text) {
  return absl::AsciiStrToUpper(to_absl_view(text));
}

bool is_equal_ignoring_case(std::string_view lhs, std::string_view rhs) {
  return lhs.size() == rhs.size() && absl::EqualsIgnoreCase(to_absl_view(lhs), to_absl_view(rhs));
}

std::size_t compute_edit_distance(std::string_view lhs, std::string_view rhs) {
  std::vector<std::size_t> row(rhs.size() + 1);
  std::ranges::iota(row, 0);
  for (const char character : lhs) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t substitution_cost = diagonal + (character == rhs[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({substitution_cost, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

std::string quote_text(std::string_view text) {
  constexpr std::size_t kMaxQuotedLength = 120;
  return fmt::format("{:?}{}", text.substr(0, kMaxQuotedLength),
                     text.size() > kMaxQuotedLength ? "..." : "");
}

}  // namespace eurekapeer::text
