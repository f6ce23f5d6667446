#pragma once

#include <algorithm>
#include <span>

#include "registry/http/dashboard/pages.h"

namespace eurekapeer::http::dashboard {

// Returns the current page's URL with `key` set to `value`, and without the `page`, `ask` and
// `done` parameters.
inline std::string build_href_with_parameter(const RequestContext& context, const std::string& key,
                                             std::string value) {
  net::QueryParameters query = context.query;
  std::erase_if(query, [&](const auto& pair) {
    return pair.first == key || pair.first == "page" || pair.first == "ask" || pair.first == "done";
  });
  query.emplace_back(key, std::move(value));
  return build_href(query);
}

// Renders at most `kRowsPerPage` of `items`, selected by the `page` parameter, which is clamped to
// `page_count`.
template <class Item>
Html render_paged_table(const RequestContext& context, const Html& header_cells,
                        const std::vector<Item>& items, const auto& render_row,
                        std::string_view empty_message) {
  constexpr std::size_t kRowsPerPage = 100;
  const std::size_t page_count =
      std::max<std::size_t>((items.size() + kRowsPerPage - 1) / kRowsPerPage, 1);
  const auto page_number = std::clamp<std::size_t>(
      text::to_number<std::size_t>(get_trimmed_parameter(context, "page")).value_or(1), 1,
      page_count);
  const std::size_t first_index = (page_number - 1) * kRowsPerPage;
  Html rows;
  for (const Item& item :
       std::span(items).subspan(first_index, std::min(kRowsPerPage, items.size() - first_index)))
    rows += render_row(item);
  if (page_count == 1) return render_table(header_cells, rows, empty_message);
  const auto render_page_link = [&](bool has_page, std::size_t target_page, const char* label) {
    return has_page
               ? format_html(
                     R"(<a href="{}">{}</a>)",
                     build_href_with_parameter(context, "page", std::to_string(target_page)), label)
               : Html();
  };
  return format_html(R"({}<nav class="pages">{}<span>Page {} of {}</span>{}</nav>)",
                     render_table(header_cells, rows, empty_message),
                     render_page_link(page_number > 1, page_number - 1, "Previous"),
                     format_count(page_number), format_count(page_count),
                     render_page_link(page_number < page_count, page_number + 1, "Next"));
}

}  // namespace eurekapeer::http::dashboard
