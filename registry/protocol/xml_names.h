#pragma once

#include <string>
#include <string_view>

// Metadata keys become element names, escaped as by Java's XStream library: `_` is `__`, `$` is
// `_-`, and any other UTF-16 code unit that is invalid in a name is `_.` and four hex digits.
namespace eurekapeer::protocol {

std::string escape_xml_name(std::string_view key);

// An underscore that does not start an escape is kept literally, as other clients do not escape
// names.
std::string unescape_xml_name(std::string_view name);

}  // namespace eurekapeer::protocol
