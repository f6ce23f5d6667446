#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "registry/settings/property.h"

// Parsers for Spring's two file formats. A file is a series of documents, each optionally specific
// to a profile. List items are named `key[0]` and so on. `file` is used in error messages. The
// parsers throw Error.
namespace eurekapeer::settings {

std::vector<Properties> parse_yaml(const std::string& text, const std::string& file);
std::vector<Properties> parse_properties(std::string_view text, const std::string& file);

// Replaces the items of each list in `properties` with one comma-separated property at the index of
// the first item.
Properties join_lists(const Properties& properties);

}  // namespace eurekapeer::settings
