#pragma once

#include <set>
#include <string>

#include "registry/settings/property.h"
#include "registry/settings/settings.h"

namespace eurekapeer::settings {

// Returns the value of `property` with each ${name} or ${name:default} expanded. Throws Error if a
// name is unset, or if another tool should have substituted or decrypted the value. If `warnings`
// is not null, appends those errors to it instead and leaves the text unchanged, as in Spring.
std::string expand_placeholders(const Property& property, const Properties& all_properties,
                                StringList* warnings = nullptr);

// Returns the normalized names that the placeholders in `all_properties` reference.
std::set<std::string> collect_placeholder_names(const Properties& all_properties);

// Returns whether `value` has the form $NAME, $(NAME), %NAME%, {{name}} or similar. Spring treats
// these as literals, but they were probably meant to be substituted by a script.
bool is_template_variable(std::string_view value);

}  // namespace eurekapeer::settings
