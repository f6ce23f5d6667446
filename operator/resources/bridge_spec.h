#pragma once

#include <set>
#include <string>
#include <vector>

#include "operator/kube/object.h"

namespace eurekapeer::inline resources {

inline constexpr kube::Kind kEurekaBridge{"eurekapeer.io/v1alpha1", "EurekaBridge",
                                          "eurekabridges"};

// An EurekaBridge resource. The CRD describes the fields.
struct BridgeSpec {
  kube::ObjectKey key;
  kube::Generation generation;
  std::string cluster;
  std::set<std::string> namespaces;
  std::string address;
  bool should_follow_pods = true;
  std::vector<std::string> imported_apps;
  bool has_selected_namespaces = false;
  std::vector<std::string> pod_labels;
  std::vector<std::string> pod_annotations;
  std::vector<std::string> shared_apps;
  std::string outside_address;

  static BridgeSpec from_object(const kube::Json& resource) {
    const kube::Json& spec = kube::get_field(resource, {"spec"});
    const auto get_string_list = [&](const char* path) {
      return spec.value(kube::Json::json_pointer(path), std::vector<std::string>{});
    };
    const kube::ObjectKey key = kube::get_key(resource);
    return {key,
            kube::Generation::from_object(resource),
            kube::get_string(spec, {"cluster"}),
            spec.value("namespaces", std::set{key.ns}),
            kube::get_string(spec, {"export", "address"}),
            kube::get_bool(spec, {"followPods"}, true),
            get_string_list("/import/apps"),
            kube::get_bool(spec, {"selectedNamespaces"}),
            get_string_list("/export/podLabels"),
            get_string_list("/export/podAnnotations"),
            get_string_list("/sharedApps"),
            kube::get_string(spec, {"export", "outsideAddress"})};
  }

  bool operator==(const BridgeSpec&) const = default;
};

}  // namespace eurekapeer::inline resources
