#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace eurekapeer::settings {

// An unparsed key-value pair from a settings source.
struct Property {
  std::string name;
  std::string value;
  std::string origin;  // The source location, such as "application.yml:12".
  bool is_from_environment = false;
  bool is_converted_by_yaml = false;  // Spring would read a different value, such as 83 for 0123.
};

using Properties = std::vector<Property>;

// Returns `name` in lower case without separators, so that all of Spring's relaxed spellings are
// equal.
std::string normalize_name(std::string_view name);

// If `name` starts with any relaxed spelling of `prefix`, returns the text after the next
// separator.
std::optional<std::string_view> strip_key_prefix(std::string_view name, std::string_view prefix);

// Matches `property` against `key`, which may have one `<placeholder>`. Returns the text that
// matched the placeholder, or nullopt on a mismatch.
std::optional<std::string> match_key(const Property& property, std::string_view key);

// Returns the last (effective) property that matches `name`, or null.
const Property* find_last(const Properties& properties, std::string_view name);

}  // namespace eurekapeer::settings
