#pragma once

#include "registry/settings/load.h"

namespace eurekapeer::settings {

// Loads `server_keys` and `client_keys` from the files specified in `loaded_settings.settings`.
// Throws Error.
void load_key_files(const PropertySources& sources, LoadedSettings& loaded_settings);

// Returns whether `value` is an inline key or certificate rather than a file name.
bool is_inline_pem(std::string_view value);

}  // namespace eurekapeer::settings
