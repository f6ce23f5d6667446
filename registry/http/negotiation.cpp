#include "registry/http/negotiation.h"

#include <algorithm>
#include <utility>

#include "registry/base/text.h"

namespace eurekapeer::http {
namespace {

using protocol::Format;

// Returns the quality value that `accept_header` assigns to `media_type`, and whether it lists
// `media_type` explicitly.
std::pair<double, bool> get_preference(std::string_view accept_header,
                                       std::string_view media_type) {
  std::pair best_preference(0.0, false);
  for (const auto header_element : text::split_nonempty(accept_header, ',')) {
    const auto media_range = text::trim_whitespace(text::split_once(header_element, ';').first);
    const auto quality_index = header_element.find("q=");
    const double quality =
        quality_index == std::string_view::npos
            ? 1
            : text::to_number<double>(
                  text::trim_whitespace(header_element.substr(quality_index + 2)))
                  .value_or(1);
    if (media_range == media_type) return {quality, true};
    if (media_range == "*/*" || media_range == "application/*")
      best_preference.first = std::max(best_preference.first, quality);
  }
  return best_preference;
}

}  // namespace

std::optional<Format> negotiate_reply_format(const net::Request& request) {
  const std::string accept_header = text::to_lower(request.get_header("Accept"));
  if (accept_header.empty()) return Format::xml;
  const auto xml_preference = get_preference(accept_header, get_content_type(Format::xml));
  const auto json_preference = get_preference(accept_header, get_content_type(Format::json));
  if (std::max(xml_preference, json_preference).first <= 0) return std::nullopt;
  return json_preference > xml_preference ? Format::json : Format::xml;
}

std::optional<protocol::OutputStyle> negotiate_list_style(const net::Request& request) {
  const auto format = request.get_header("Accept").contains("json")
                          ? Format::json
                          : negotiate_reply_format(request);
  if (!format) return std::nullopt;
  return protocol::OutputStyle{
      *format, text::is_equal_ignoring_case(request.get_header("X-Eureka-Accept"), "compact")};
}

bool is_gzip_accepted(const net::Request& request) {
  const std::string_view accept_encoding = request.get_header("Accept-Encoding");
  if (!accept_encoding.contains(";")) return accept_encoding.contains("gzip");
  return get_preference(accept_encoding, "gzip").first > 0;
}

std::optional<Format> get_body_format(const net::Request& request) {
  const std::string media_type = text::to_lower(
      text::trim_whitespace(text::split_once(request.get_header("Content-Type"), ';').first));
  if (media_type.ends_with("json")) return Format::json;
  if (media_type.ends_with("xml")) return Format::xml;
  return std::nullopt;
}

}  // namespace eurekapeer::http
