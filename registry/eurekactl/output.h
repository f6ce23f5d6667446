#pragma once

#include <chrono>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace eurekapeer::ctl {

using Json = nlohmann::ordered_json;

// Prints results as text or JSON. Control characters are escaped in both formats.
struct OutputPrinter {
  bool is_json = false;

  // Prints `rows`, an array of objects. The text format shows only the fields in `columns`.
  void print_table(const Json& rows, const std::vector<std::string>& columns) const;

  // Prints `object` with one line per field.
  void print_fields(const Json& object) const;

  // Prints `object` on one line and flushes, for streaming output.
  void print_line(const Json& object, const std::vector<std::string>& columns) const;
};

// Formats `duration` like "1.5s". Returns JSON null if `duration` is unset.
Json format_seconds(std::optional<std::chrono::milliseconds> duration);

// Returns `text` with control characters escaped.
std::string escape_control_characters(std::string_view text);

// Prints `message` to standard error, with URL credentials redacted.
void print_error(const std::string& message);

}  // namespace eurekapeer::ctl
