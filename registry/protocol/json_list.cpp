#include "registry/protocol/json_list.h"

#include <fmt/format.h>
#include <simdjson.h>

#include "registry/protocol/instance.h"

namespace eurekapeer::protocol {
namespace {

namespace ondemand = simdjson::ondemand;
using ondemand::json_type;

// Earlier Java server versions write a single object instead of a one-element array.
void for_each_object(ondemand::value value, const std::function<void(ondemand::object)>& visitor) {
  const json_type value_type = value.type();
  if (value_type == json_type::object) visitor(value.get_object());
  if (value_type != json_type::array) return;
  for (ondemand::value array_element : value.get_array()) {
    if (array_element.type().value() == json_type::object) visitor(array_element.get_object());
  }
}

}  // namespace

void read_json_list(std::string_view json, const DocumentNode::Visitor& on_field,
                    const std::function<void(const DocumentNode&)>& on_instance) try {
  const auto read_instance = [&](ondemand::object instance) {
    DocumentNode::parse_document(instance.raw_json().value(), Format::json, {}, on_instance);
  };
  const auto read_application = [&](ondemand::object application) {
    for (ondemand::field field : application) {
      if (field.key() == "instance") for_each_object(field.value(), read_instance);
    }
  };
  const auto read_list = [&](ondemand::object list) {
    for (ondemand::field field : list) {
      const std::string_view field_name = field.unescaped_key();
      const json_type value_type = field.value().type();
      if (field_name == "application") {
        for_each_object(field.value(), read_application);
      } else if (value_type == json_type::string || value_type == json_type::number) {
        DocumentNode::parse_document(
            field.value().raw_json_token(), Format::json, {},
            [&](const DocumentNode& value) { on_field(field_name, value); });
      }
    }
  };
  const simdjson::padded_string padded_json(json);
  ondemand::parser parser;
  ondemand::document document = parser.iterate(padded_json);
  // Iterating to the end of the document detects truncation.
  for (ondemand::field field : document.get_object()) {
    if (field.key() == "applications") read_list(field.value().get_object());
  }
} catch (const simdjson::simdjson_error& error) {
  throw MalformedInput(fmt::format("invalid JSON: {}", error.what()));
}

}  // namespace eurekapeer::protocol
