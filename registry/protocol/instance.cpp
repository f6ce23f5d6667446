#include "registry/protocol/instance.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <clocale>
#include <cwctype>
#include <numeric>

#include "registry/base/text.h"
#include "registry/base/unicode.h"

namespace eurekapeer::protocol {

std::string_view to_string(Status status) {
  return kStatusNames.at(static_cast<std::size_t>(status));
}

std::string_view to_string(Action action) {
  return kActionNames.at(static_cast<std::size_t>(action));
}

std::string_view to_string(DataCenter data_center) {
  return kDataCenterNames.at(static_cast<std::size_t>(data_center));
}

std::optional<Status> parse_status(std::string_view text) {
  return from_name<Status>(kStatusNames, text);
}

std::size_t StatusCounts::get_total() const {
  return std::reduce(counts_.begin(), counts_.end());
}

std::string StatusCounts::compute_hash() const {
  std::string hash;
  for (std::size_t i = 0; i < counts_.size(); ++i) {
    if (counts_.at(i) != 0) hash += fmt::format("{}_{}_", kStatusNames.at(i), counts_.at(i));
  }
  return hash;
}

std::string normalize_app_name(std::string_view text) {
  if (std::ranges::none_of(text, unicode::is_multibyte)) return text::to_upper(text);
  static const auto locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  std::u32string code_points = unicode::to_utf32(text);
  if (locale != nullptr) {
    for (char32_t& code_point : code_points) code_point = towupper_l(code_point, locale);
  }
  return text::to_upper(unicode::from_utf32(code_points));
}

bool matches_any_app_pattern(const std::vector<std::string>& patterns, std::string_view app) {
  return std::ranges::any_of(patterns, [app](const std::string& pattern) {
    return pattern == "*" || fnmatch(normalize_app_name(pattern).c_str(),
                                     normalize_app_name(app).c_str(), FNM_NOESCAPE) == 0;
  });
}

}  // namespace eurekapeer::protocol
