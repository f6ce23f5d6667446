#pragma once

#include <set>

#include "registry/settings/keys.h"
#include "registry/settings/load.h"

namespace eurekapeer::settings {

// Handles a property that sets no field: records it as ignored, warns or throws Error, according to
// the flags of `key_spec`. If `key_spec` is null, ignores the property unless it resembles a
// misspelled supported key. `placeholder_names` are the names that placeholders reference. Call
// after binding the supported keys.
void handle_unsupported_property(const Property& property, const KeySpec* key_spec,
                                 const std::set<std::string>& placeholder_names,
                                 LoadedSettings& loaded_settings);

}  // namespace eurekapeer::settings
