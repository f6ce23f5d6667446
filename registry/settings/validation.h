#pragma once

#include "registry/settings/load.h"

// Validation that spans several keys. resolve_auth_settings() and finalize_settings() fill in the
// defaults that depend on other keys, and throw Error.
namespace eurekapeer::settings {

void resolve_auth_settings(Settings& settings);

// Must be called after resolve_auth_settings().
void finalize_settings(LoadedSettings& loaded_settings);

}  // namespace eurekapeer::settings
