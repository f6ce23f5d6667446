#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "registry/protocol/limits.h"
#include "registry/protocol/writer.h"

namespace eurekapeer::protocol {

// A value in a parsed document, following Eureka's mapping of XML to JSON: an attribute is a field
// named `@name`, and an array is a repeated field. The mapping lets one decoder handle both
// formats.
class DocumentNode {
 public:
  using Visitor = std::function<void(std::string_view name, const DocumentNode& value)>;

  // Parses `body` and passes its root object to `on_document`. The object is valid only during that
  // call. Throws MalformedInput.
  static void parse_document(std::string_view body, Format format, const InputLimits& limits,
                             const std::function<void(const DocumentNode&)>& on_document);

  [[nodiscard]] virtual Format get_format() const = 0;
  [[nodiscard]] virtual bool is_null() const = 0;

  // Returns a scalar as text, including numbers and booleans. Returns nullopt for a JSON object.
  [[nodiscard]] virtual std::optional<std::string_view> get_text() const = 0;

  virtual void for_each_field(const Visitor& visitor) const = 0;

  // Returns whether the node is an element of a JSON array.
  [[nodiscard]] virtual bool is_array_item() const { return false; }

  // Visits each field once, as text. A JSON array or object is passed as serialised JSON.
  virtual void for_each_text(
      const std::function<void(std::string_view name, std::string_view text)>& visitor) const = 0;

 protected:
  ~DocumentNode() = default;
};

// Calls `visitor` for each non-null field of `node`.
template <class FieldVisitor>
void for_each_value(const DocumentNode& node, FieldVisitor visitor) {
  node.for_each_field([&visitor](std::string_view name, const DocumentNode& value) {
    if (!value.is_null()) visitor(name, value);
  });
}

}  // namespace eurekapeer::protocol
