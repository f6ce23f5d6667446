#pragma once

#include "registry/settings/property.h"
#include "registry/settings/settings.h"

namespace eurekapeer::settings {

// The profiles and cloud platform that determine which documents of a file are active.
struct Activation {
  // If `profiles` is unset, only documents without a profile condition are active.
  std::optional<StringList> profiles;
  std::string platform = "none";

  // Throws Error if the profile expression of `document` is malformed.
  [[nodiscard]] bool is_document_active(const Properties& document) const;
};

// Returns the active profiles in ascending priority. `base_properties` are the properties that
// apply under every profile. Throws Error.
StringList resolve_active_profiles(const Properties& base_properties,
                                   const Properties& all_properties);

// Returns the platform name as used by Spring's `on-cloud-platform`.
std::string detect_cloud_platform(const Properties& all_properties);

}  // namespace eurekapeer::settings
