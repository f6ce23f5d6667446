#pragma once

#include <chrono>
#include <nlohmann/json.hpp>
#include <optional>

#include "registry/protocol/instance.h"

// JSON helpers for the /eurekapeer routes. A duration is encoded as milliseconds, or null.
namespace eurekapeer::protocol {

inline nlohmann::ordered_json to_json_milliseconds(
    std::optional<std::chrono::milliseconds> duration) {
  return duration ? nlohmann::ordered_json(duration->count()) : nullptr;
}

// Rejects non-integers: nlohmann::json would cast a number such as 1e25 to an integer, which is
// undefined behaviour.
inline std::optional<std::int64_t> get_integer_field(const nlohmann::ordered_json& object,
                                                     const char* field_name) {
  const auto iterator = object.find(field_name);
  if (iterator == object.end() || iterator->is_null()) return std::nullopt;
  if (!iterator->is_number_integer()) {
    throw MalformedInput(std::string("field '") + field_name + "' is not an integer: its type is " +
                         (iterator->is_number() ? "float" : iterator->type_name()));
  }
  return iterator->get<std::int64_t>();
}

inline std::size_t get_count_field(const nlohmann::ordered_json& object, const char* field_name) {
  return static_cast<std::size_t>(get_integer_field(object, field_name).value_or(0));
}

inline std::optional<std::chrono::milliseconds> get_duration_field(
    const nlohmann::ordered_json& object, const char* field_name) {
  return get_integer_field(object, field_name).transform([](auto milliseconds) {
    return std::chrono::milliseconds(milliseconds);
  });
}

// Replaces invalid UTF-8, which text from clients may contain.
inline std::string serialize_json(const nlohmann::ordered_json& json, int indent = -1) {
  return json.dump(indent, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

}  // namespace eurekapeer::protocol
