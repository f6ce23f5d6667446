#pragma once

#include <string>

#include "registry/settings/load.h"

namespace eurekapeer::settings {

// Formats every key with its default and description, as terminal help or as a Markdown page.
std::string format_key_help();
std::string format_key_reference();

// Lists each effective value with its origin.
std::string format_effective_settings(const LoadedSettings& loaded_settings);

}  // namespace eurekapeer::settings
