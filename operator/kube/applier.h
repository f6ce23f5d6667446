#pragma once

#include <expected>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "operator/kube/api.h"
#include "operator/kube/object.h"

namespace eurekapeer::kube {

// The label on objects outside the operator's namespace. Its value is the namespace of the managing
// operator.
inline constexpr std::string_view kOperatorNamespaceLabel = "eurekapeer.io/kept-by";

// An object with the required name exists and has another owner.
struct NameConflict {
  std::string message;
  bool is_other_release = false;  // The operator of another release manages the object.
};

// Returns whether `live_object` contains all of `desired_object`. Extra fields, such as defaults,
// are allowed.
bool contains_desired(const Json& live_object, const Json& desired_object);

// Fails unless `live_object` matches `desired_object` in `owner_label` or in `ownerReferences`, and
// is not managed by another namespace's operator.
std::expected<void, NameConflict> verify_ownership(const Json& live_object,
                                                   const Json& desired_object,
                                                   std::string_view owner_label);

// Applies desired objects, and skips the write if the live object already matches. Thread-safe.
class Applier {
 public:
  Applier(const Api& api, std::string_view owner_label) : api_(api), owner_label_(owner_label) {}

  // Applies `desired_object` unless the cluster already matches it, and returns the live object.
  // Fails without writing if verify_ownership() fails. Throws ApiError if a request fails.
  std::expected<Json, NameConflict> ensure_object(const Kind& kind, Json desired_object);

 private:
  const Api& api_;
  std::string_view owner_label_;

  std::mutex mutex_;
  // Fingerprints of live objects whose values the server normalized, such as 0.5 to 500m.
  std::set<std::string> normalized_fingerprints_;
};

}  // namespace eurekapeer::kube
