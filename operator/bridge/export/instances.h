#pragma once

#include <chrono>
#include <expected>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "operator/bridge/export/endpoints.h"
#include "operator/bridge/export/options.h"
#include "operator/bridge/self_registered.h"
#include "operator/kube/endpoints.h"

namespace eurekapeer::bridge {

// Settings shared by all instances that one bridge writes.
struct ExportPolicy {
  // Distinguishes this bridge's instances from those of any other bridge, in any cluster.
  std::string bridge_id;
  std::chrono::seconds renewal_interval = std::chrono::minutes(5);
  protocol::Status terminating_status = protocol::Status::out_of_service;
  std::string owner;  // The login that may drain the instances, in addition to the bridge's login.
  bool has_views = true;  // True if the registry can filter its lists per caller.

  bool operator==(const ExportPolicy&) const = default;
};

// The Eureka instances that represent one Service.
struct ServiceExport {
  // Maps one endpoint to the instance through which callers reach it.
  struct EndpointMapping {
    std::string address;
    std::string name;
    protocol::InstanceKey instance;  // The instance id is empty if the endpoint is not listed.
  };

  std::vector<protocol::Instance> instances;

  std::vector<EndpointMapping> endpoints;
  // A configuration error that does not prevent listing the Service.
  std::optional<std::string> warning;
};

// Computes the instances for `service`. Fails if `service` has no address of kind
// `options.address`.
std::expected<ServiceExport, std::string> build_export(const Service& service,
                                                       const ExportOptions& options,
                                                       const ServiceInputs& service_inputs,
                                                       const ExportPolicy& policy);

// Returns every instance id that could route to a ready endpoint of `service`, under any export
// options.
std::set<std::string> compute_ready_ids(const Service& service, const ServiceInputs& service_inputs,
                                        const std::string& bridge_id);

// Returns the Service that `instance` represents, or nullopt unless the metadata of `instance`
// contains `bridge_id`.
std::optional<kube::ObjectKey> find_source_service(const protocol::Instance& instance,
                                                   const std::string& bridge_id);

// Returns the hash of the fields that the bridge wrote. The hash excludes the registry's timestamps
// and defaults, and an admin's override and metadata.
std::string get_fingerprint(const protocol::Instance& instance);

}  // namespace eurekapeer::bridge
