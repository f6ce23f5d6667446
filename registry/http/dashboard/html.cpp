#include "registry/http/dashboard/html.h"

#include <absl/strings/str_replace.h>

#include "registry/base/text.h"
#include "registry/base/time_format.h"

namespace eurekapeer::http::dashboard {

using namespace std::chrono_literals;

std::string Html::escape_text(std::string_view text) {
  return absl::StrReplaceAll(
      std::string(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string build_href(const net::QueryParameters& query) {
  std::string link;
  for (const auto& [name, value] : query) {
    if (!value.empty())
      link += fmt::format("{}{}={}", link.empty() ? '?' : '&', name, net::percent_encode(value));
  }
  return link.empty() ? "?view=overview" : link;
}

Html render_link_or_text(const std::string& text) {
  const std::string lowercase_text = text::to_lower(text);
  if (!lowercase_text.starts_with("http://") && !lowercase_text.starts_with("https://"))
    return format_html("{}", text);
  return format_html(R"(<a href="{0}" rel="noopener noreferrer">{0}</a>)", text);
}

Html render_badge(std::string_view style, std::string_view label) {
  return format_html(R"(<span class="badge {}">{}</span> )", style, label);
}

Html render_status_badge(protocol::Status status) {
  return render_badge(to_string(status), to_string(status));
}

Html render_app_link(std::string_view app) {
  return format_html(R"(<a href="{}">{}</a>)", build_href({{"app", std::string(app)}}), app);
}

Html render_instance_link(std::string_view app, std::string_view id) {
  return format_html(R"(<a href="{}">{}</a>)",
                     build_href({{"app", std::string(app)}, {"id", std::string(id)}}), id);
}

Html render_relative_time(protocol::Timestamp time, protocol::Timestamp now) {
  return format_html(
      R"(<time datetime="{0}" title="{0}">{1} ago</time>)", base::format_rfc3339(time, 3),
      format_duration(std::chrono::milliseconds(std::max<protocol::Timestamp>(now - time, 0))));
}

Html render_clock_time(protocol::Timestamp time) {
  const std::string timestamp_text = base::format_rfc3339(time, 3);
  return format_html(R"(<time datetime="{0}" title="{0}">{1} UTC</time>)", timestamp_text,
                     timestamp_text.substr(timestamp_text.find('T') + 1, 8));
}

Html render_tab(std::string_view target, std::string_view label, bool is_current) {
  return format_html(R"(<a href="{}" aria-current="{}">{}</a>)", target, is_current, label);
}

Html render_notice(std::string_view title, const Html& text, const Html& action) {
  return format_html(R"(<section class="notice"><h2>{}</h2><p>{}</p>{}</section>)", title, text,
                     action);
}

Html render_header_cells(std::initializer_list<std::string_view> labels) {
  Html cells;
  for (const std::string_view label : labels) cells += format_html("<th>{}</th>", label);
  return cells;
}

Html render_table(const Html& header_cells, const Html& rows, std::string_view empty_message) {
  if (rows.empty()) return format_html(R"(<p class="quiet">{}</p>)", empty_message);
  return format_html("<table><thead><tr>{}</tr></thead><tbody>{}</tbody></table>", header_cells,
                     rows);
}

std::string format_age(std::optional<core::Duration> duration) {
  return duration ? format_duration(*duration) + " ago" : "–";
}

std::string format_count(std::size_t number) {
  return fmt::to_string(fmt::group_digits(number));
}

std::string format_duration(core::Duration duration) {
  if (duration < 2min) return fmt::format("{} s", duration / 1s);
  if (duration < 2h) return fmt::format("{} min", duration / 1min);
  return duration < 48h ? fmt::format("{} h", duration / 1h)
                        : fmt::format("{} days", duration / 24h);
}

}  // namespace eurekapeer::http::dashboard
