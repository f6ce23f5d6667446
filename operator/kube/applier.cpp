#include "operator/kube/applier.h"

#include <fmt/format.h>

#include "registry/base/log.h"

namespace eurekapeer::kube {
namespace {

constexpr std::size_t kMaxNormalizedCount = 1000;

// Selectors and string lists, such as arguments, must match exactly: an extra item changes their
// meaning.
bool is_atomic_field(const std::string& field_name, const Json& field_value) {
  return field_name == "selector" ||
         (field_value.is_array() && !field_value.empty() && field_value.front().is_string());
}

}  // namespace

bool contains_desired(const Json& live_object, const Json& desired_object) {
  if (desired_object.is_object()) {
    for (const auto& [field_name, field_value] : desired_object.items()) {
      const Json& live_value = get_field(live_object, {field_name});
      if (is_atomic_field(field_name, field_value) ? live_value != field_value
                                                   : !contains_desired(live_value, field_value))
        return false;
    }
    return true;
  }
  if (desired_object.is_array()) {
    auto iterator = desired_object.begin();
    for (const Json& live_element : live_object) {
      if (iterator != desired_object.end() && contains_desired(live_element, *iterator)) ++iterator;
    }
    return iterator == desired_object.end();
  }
  return live_object == desired_object;
}

std::expected<void, NameConflict> verify_ownership(const Json& live_object,
                                                   const Json& desired_object,
                                                   std::string_view owner_label) {
  const std::string operator_namespace =
      get_string(live_object, {"metadata", "labels", kOperatorNamespaceLabel});
  if (!operator_namespace.empty() &&
      operator_namespace !=
          get_string(desired_object, {"metadata", "labels", kOperatorNamespaceLabel})) {
    return std::unexpected(
        NameConflict{fmt::format("{} {} belongs to the release in namespace {}; use another name, "
                                 "or delete the object if that release is uninstalled",
                                 get_string(desired_object, {"kind"}),
                                 get_key(desired_object).to_string(), operator_namespace),
                     true});
  }
  const Json& owners = get_field(desired_object, {"metadata", "ownerReferences"});
  if (!owners.empty() &&
      contains_desired(get_field(live_object, {"metadata", "ownerReferences"}), owners))
    return {};
  if (get_string(live_object, {"metadata", "labels", owner_label}) ==
      get_string(desired_object, {"metadata", "labels", owner_label})) {
    return {};
  }
  return std::unexpected(NameConflict{
      fmt::format("{} {} already exists and has another owner; delete it, or use another name",
                  get_string(desired_object, {"kind"}), get_key(desired_object).name)});
}

std::expected<Json, NameConflict> Applier::ensure_object(const Kind& kind, Json desired_object) {
  // `desired_fingerprint` reveals fields removed from `desired_object`, which contains_desired()
  // cannot detect.
  const std::string desired_fingerprint = compute_fingerprint(desired_object.dump());
  desired_object["metadata"]["annotations"]["eurekapeer.io/applied"] = desired_fingerprint;
  const auto compute_live_fingerprint = [&](const Json& live_object) {
    return compute_fingerprint(desired_fingerprint + get_field(live_object, {"spec"}).dump() +
                               get_field(live_object, {"data"}).dump());
  };

  if (const std::optional<Json> live_object = api_.get_object(kind, get_key(desired_object))) {
    if (const auto ownership = verify_ownership(*live_object, desired_object, owner_label_);
        !ownership)
      return std::unexpected(ownership.error());
    const bool has_desired_metadata =
        contains_desired((*live_object)["metadata"], desired_object["metadata"]);
    const std::scoped_lock lock(mutex_);
    if (contains_desired(*live_object, desired_object) ||
        (has_desired_metadata &&
         normalized_fingerprints_.contains(compute_live_fingerprint(*live_object))))
      return *live_object;
  }
  base::log_info("Applying {} {}", kind.name, get_key(desired_object).to_string());
  Json live_object = api_.apply_object(kind, desired_object);
  const std::scoped_lock lock(mutex_);
  if (normalized_fingerprints_.size() == kMaxNormalizedCount) normalized_fingerprints_.clear();
  if (!contains_desired(live_object, desired_object))
    normalized_fingerprints_.insert(compute_live_fingerprint(live_object));
  return live_object;
}

}  // namespace eurekapeer::kube
