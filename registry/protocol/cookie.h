#pragma once

#include <string_view>

namespace eurekapeer::protocol {

// A response with the full list or a delta sets the caller's cursor in the cookie `kCursorCookie`.
inline constexpr std::string_view kCursorCookie = "eureka-cursor=";

// Returns the cursor cookie's value in a Cookie or Set-Cookie `header`, or an empty view if it is
// absent.
inline std::string_view extract_cursor(std::string_view header) {
  const auto position = header.find(kCursorCookie);
  if (position == std::string_view::npos) return {};
  const std::string_view remaining_text = header.substr(position + kCursorCookie.size());
  return remaining_text.substr(0, remaining_text.find_first_of(";, "));
}

}  // namespace eurekapeer::protocol
