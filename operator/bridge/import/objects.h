#pragma once

#include <string>
#include <vector>

#include "operator/bridge/self_registered.h"
#include "operator/resources/bridge_spec.h"

namespace eurekapeer::bridge {

// The annotation that stores the app name on an imported Service, whose `metadata.name` may differ.
inline constexpr std::string_view kImportedAppAnnotation = "eurekapeer.io/app";

// Returns `app` in lower case if that is a valid Service name. Otherwise returns a sanitized name
// with a hash suffix, so that names stay unique.
std::string make_service_name(const std::string& app);

// The Kubernetes objects that represent one app. Their `ownerReferences` name the EurekaBridge, so
// deleting the EurekaBridge deletes the objects.
struct AppImport {
  kube::Json service;
  std::vector<kube::Json> slices;
  std::vector<std::string> skipped_addresses;  // Addresses that Kubernetes forbids.
};

AppImport build_import(const BridgeSpec& bridge, const std::string& app,
                       const std::vector<SelfRegisteredInstance>& instances);

}  // namespace eurekapeer::bridge
