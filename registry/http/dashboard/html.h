#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "registry/core/time.h"
#include "registry/net/url.h"

namespace eurekapeer::http::dashboard {

// Escaped HTML markup. Text can be added only through format_html(), which escapes it.
class Html {
 public:
  Html() = default;

  Html& operator+=(const Html& other) {
    markup_ += other.markup_;
    return *this;
  }

  [[nodiscard]] const std::string& get_markup() const { return markup_; }
  [[nodiscard]] bool empty() const { return markup_.empty(); }

  template <class... Parts>
  friend Html format_html(const char* pattern, const Parts&... parts);

 private:
  static std::string escape_text(std::string_view text);

  template <class Part>
  static auto to_safe_argument(const Part& part) {
    if constexpr (std::is_same_v<Part, Html>) {
      return part.markup_;
    } else if constexpr (std::is_arithmetic_v<Part>) {
      return part;
    } else {
      return escape_text(part);
    }
  }

  std::string markup_;
};

// `pattern` must be trusted markup, with a {} for each of `parts`.
template <class... Parts>
Html format_html(const char* pattern, const Parts&... parts) {
  Html result;
  result.markup_ = fmt::format(fmt::runtime(pattern), Html::to_safe_argument(parts)...);
  return result;
}

// Returns a query-only URL, which works behind any path prefix.
std::string build_href(const net::QueryParameters& query);

// Renders `text` as a link if it is an http(s) URL, and otherwise as plain text.
Html render_link_or_text(const std::string& text);

Html render_badge(std::string_view style, std::string_view label);
Html render_status_badge(protocol::Status status);
Html render_app_link(std::string_view app);
Html render_instance_link(std::string_view app, std::string_view id);
// Renders a navigation link. `is_current` marks the link to the current page.
Html render_tab(std::string_view target, std::string_view label, bool is_current);
Html render_notice(std::string_view title, const Html& text, const Html& action = {});

Html render_relative_time(protocol::Timestamp time,
                          protocol::Timestamp now);  // Example: "3 min ago".
Html render_clock_time(protocol::Timestamp time);    // Example: "03:04:05 UTC".

Html render_header_cells(std::initializer_list<std::string_view> labels);
// Renders `empty_message` instead if `rows` is empty.
Html render_table(const Html& header_cells, const Html& rows, std::string_view empty_message);

std::string format_age(std::optional<core::Duration> duration);
std::string format_count(std::size_t number);          // Example: "10,000".
std::string format_duration(core::Duration duration);  // Example: "3 min".

}  // namespace eurekapeer::http::dashboard
