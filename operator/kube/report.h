#pragma once

#include <string>
#include <vector>

#include "operator/kube/api.h"
#include "operator/kube/object.h"

namespace eurekapeer::kube {

struct Condition {
  std::string type;
  bool is_true = false;
  std::string reason;  // A CamelCase identifier, such as `CannotWatch`.
  std::string message;
  bool is_fault = false;  // If true, user action is required and a warning Event is emitted.

  bool operator==(const Condition&) const = default;
};

// The status fields and conditions that a controller reports for a resource.
struct StatusReport {
  Json fields = Json::object();
  std::vector<Condition> conditions;

  bool operator==(const StatusReport&) const = default;
};

// Returns the new status of `resource`. A condition's lastTransitionTime changes only with its
// status.
Json build_status(const Json& resource, const StatusReport& report, WallTime now);

// Writes the status if it has changed, and emits a warning for each `is_fault` condition whose
// message changed.
void publish_status(const Api& api, const Kind& kind, const Json& resource,
                    const StatusReport& report);

// Logs `message`, and records it as a warning Event on the object, on a best-effort basis.
void emit_warning(const Api& api, const Kind& kind, const ObjectKey& key, const std::string& uid,
                  const std::string& reason, const std::string& message);

}  // namespace eurekapeer::kube
