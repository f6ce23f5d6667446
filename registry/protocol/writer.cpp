#include "registry/protocol/writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "registry/protocol/xml_names.h"

namespace eurekapeer::protocol {
namespace {

bool is_control(char c) {
  return static_cast<unsigned char>(c) < 0x20;
}

// Appends `text` to `output`. At each character that matches `is_special`, `escape_prefix` writes
// the escape sequence and returns the number of bytes consumed.
template <class IsSpecial, class Escape>
void append_escaped(std::string& output, std::string_view text, IsSpecial is_special,
                    Escape escape_prefix) {
  while (!text.empty()) {
    const auto run_length =
        static_cast<std::size_t>(std::ranges::find_if(text, is_special) - text.begin());
    output += text.substr(0, run_length);
    text.remove_prefix(run_length);
    if (!text.empty()) text.remove_prefix(escape_prefix(text));
  }
}

}  // namespace

DocumentWriter::DocumentWriter(std::string& output, OutputStyle style, int depth)
    : output_(output), style_(style), depth_(depth) {}

void DocumentWriter::open_document() {
  if (is_json()) open_item({});
}

void DocumentWriter::close_document() {
  if (is_json()) close_element({});
}

void DocumentWriter::open_element(std::string_view name) {
  begin_field(name);
  output_ += is_json() ? '{' : '>';
  ++depth_;
  has_previous_sibling_ = false;
}

void DocumentWriter::close_element(std::string_view name) {
  --depth_;
  if (is_json()) {
    output_ += '}';
  } else {
    if (!style_.is_compact)
      output_.append(1, '\n').append(2 * static_cast<std::size_t>(depth_), ' ');
    write_end_tag(name);
  }
  has_previous_sibling_ = true;
}

void DocumentWriter::open_list(std::string_view name) {
  if (!is_json()) return;
  begin_field(name);
  output_ += '[';
  has_previous_sibling_ = false;
}

void DocumentWriter::close_list() {
  if (is_json()) output_ += ']';
  has_previous_sibling_ = true;
}

void DocumentWriter::open_item(std::string_view name) {
  if (!is_json()) return open_element(name);
  write_separator();
  output_ += '{';
  has_previous_sibling_ = false;
}

void DocumentWriter::open_object_with_class(std::string_view name, std::string_view java_class) {
  if (is_json()) {
    open_element(name);
    write_text("@class", java_class);
  } else {
    begin_field(name);
    output_.append(" class=\"").append(java_class).append("\">");
    ++depth_;
  }
}

void DocumentWriter::write_empty_with_class(std::string_view name, std::string_view java_class) {
  open_object_with_class(name, java_class);
  if (is_json()) return close_element(name);
  output_.pop_back();
  output_ += "/>";
  --depth_;
}

void DocumentWriter::write_text(std::string_view name, std::string_view value) {
  begin_field(name);
  if (is_json()) return write_json_string(value);
  output_ += '>';
  write_xml_text(value);
  write_end_tag(name);
}

void DocumentWriter::write_optional_text(std::string_view name, std::string_view value) {
  if (!value.empty()) write_text(name, value);
}

void DocumentWriter::write_number(std::string_view name, std::int64_t value) {
  write_scalar(name, fmt::format_int(value).c_str());
}

void DocumentWriter::write_boolean(std::string_view name, bool value) {
  write_scalar(name, value ? "true" : "false");
}

void DocumentWriter::write_port(std::string_view name, std::uint16_t number, bool is_enabled) {
  const fmt::format_int digits(number);
  const std::string_view enabled_text = is_enabled ? "true" : "false";
  begin_field(name);
  if (is_json()) {
    output_.append(R"({"$":)")
        .append(digits.c_str())
        .append(R"(,"@enabled":")")
        .append(enabled_text) += "\"}";
  } else {
    output_.append(" enabled=\"").append(enabled_text).append("\">").append(digits.c_str());
    write_end_tag(name);
  }
}

void DocumentWriter::write_map_entry(std::string_view key, std::string_view value) {
  if (is_json()) {
    write_separator();
    write_json_string(key);
    output_ += ':';
    write_json_string(value);
  } else if (!key.empty()) {
    write_text(escape_xml_name(key), value);
  }
}

void DocumentWriter::begin_field(std::string_view name) {
  write_separator();
  output_ += is_json() ? '"' : '<';
  output_ += name;
  if (is_json()) output_ += "\":";
}

void DocumentWriter::write_scalar(std::string_view name, std::string_view literal) {
  begin_field(name);
  if (!is_json()) output_ += '>';
  output_ += literal;
  if (!is_json()) write_end_tag(name);
}

void DocumentWriter::write_end_tag(std::string_view name) {
  output_.append("</").append(name) += '>';
}

void DocumentWriter::write_separator() {
  if (is_json()) {
    if (has_previous_sibling_) output_ += ',';
  } else if (depth_ > 0 && !style_.is_compact) {
    output_.append(1, '\n').append(2 * static_cast<std::size_t>(depth_), ' ');
  }
  has_previous_sibling_ = true;
}

void DocumentWriter::write_json_string(std::string_view value) {
  output_ += '"';
  append_escaped(
      output_, value, [](char c) { return is_control(c) || c == '"' || c == '\\'; },
      [this](std::string_view remaining_text) {
        const char c = remaining_text.front();
        output_ += is_control(c) ? fmt::format("\\u{:04x}", int{c}) : std::string{'\\', c};
        return 1;
      });
  output_ += '"';
}

// XML cannot represent most control characters, U+FFFE or U+FFFF, even escaped, so they are
// omitted.
void DocumentWriter::write_xml_text(std::string_view value) {
  const auto is_special = [](char c) {
    return is_control(c) || c == '&' || c == '<' || c == '>' || c == '"' || c == '\'' ||
           c == '\xEF';
  };
  append_escaped(output_, value, is_special, [this](std::string_view remaining_text) {
    if (remaining_text.starts_with("\xEF\xBF\xBE") || remaining_text.starts_with("\xEF\xBF\xBF"))
      return 3;
    switch (const char c = remaining_text.front()) {
      case '&': output_ += "&amp;"; break;
      case '<': output_ += "&lt;"; break;
      case '>': output_ += "&gt;"; break;
      case '"': output_ += "&quot;"; break;
      case '\'': output_ += "&apos;"; break;
      case '\r': output_ += "&#xd;"; break;
      default:
        if (!is_control(c) || c == '\n' || c == '\t') output_ += c;
    }
    return 1;
  });
}

}  // namespace eurekapeer::protocol
