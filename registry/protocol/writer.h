#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace eurekapeer::protocol {

enum class Format : std::uint8_t { xml, json };

// The encoding of a response. The compact form has fewer fields and, in XML, no indentation.
struct OutputStyle {
  Format format = Format::xml;
  bool is_compact = false;

  bool operator==(const OutputStyle&) const = default;
};

constexpr std::string_view get_content_type(Format format) {
  return format == Format::json ? "application/json" : "application/xml";
}

// Appends a tree to a string as JSON or XML, following Eureka's conventions. It keeps no stack of
// open elements, so a document can be written in separate chunks.
class DocumentWriter {
 public:
  // `depth` is the number of elements that are open at this writer's start position.
  DocumentWriter(std::string& output, OutputStyle style, int depth = 0);

  [[nodiscard]] OutputStyle get_style() const { return style_; }
  [[nodiscard]] bool is_json() const { return style_.format == Format::json; }

  // Declares that the next element has a preceding sibling in another chunk.
  void resume_after_sibling() { has_previous_sibling_ = true; }

  // `open_document` and `close_document` delimit JSON's anonymous root object. Both are no-ops in
  // XML.
  void open_document();
  void close_document();

  void open_element(std::string_view name);
  void close_element(std::string_view name);

  // JSON wraps repeated elements in an array; XML repeats them without a wrapper.
  void open_list(std::string_view name);
  void close_list();
  void open_item(std::string_view name);

  // Opens element `name` with `java_class` as its `class` attribute.
  void open_object_with_class(std::string_view name, std::string_view java_class);
  void write_empty_with_class(std::string_view name, std::string_view java_class);

  void write_text(std::string_view name, std::string_view value);
  void write_optional_text(std::string_view name, std::string_view value);
  void write_number(std::string_view name, std::int64_t value);
  void write_boolean(std::string_view name, bool value);
  void write_port(std::string_view name, std::uint16_t number, bool is_enabled);

  // Writes a field whose `key` is user input and is escaped, unlike a `name` parameter.
  void write_map_entry(std::string_view key, std::string_view value);

 private:
  void begin_field(std::string_view name);  // Writes up to a JSON value, or an XML tag's `>`.
  void write_scalar(std::string_view name, std::string_view literal);
  void write_end_tag(std::string_view name);
  void write_separator();
  void write_json_string(std::string_view value);
  void write_xml_text(std::string_view value);

  std::string& output_;
  OutputStyle style_;
  int depth_;
  bool has_previous_sibling_ = false;
};

}  // namespace eurekapeer::protocol
