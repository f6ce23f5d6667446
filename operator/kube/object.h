#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace eurekapeer::kube {

using Json = nlohmann::json;
using WallTime = std::chrono::system_clock::time_point;

// The field manager name that identifies the operator's writes.
inline constexpr std::string_view kFieldManager = "eureka-operator";

// A Kubernetes resource type.
struct Kind {
  std::string_view api_version;
  std::string_view name;
  std::string_view plural;
};

inline constexpr Kind kConfigMap{"v1", "ConfigMap", "configmaps"};
inline constexpr Kind kDisruptionBudget{"policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"};
inline constexpr Kind kEndpointSlice{"discovery.k8s.io/v1", "EndpointSlice", "endpointslices"};
inline constexpr Kind kEvent{"v1", "Event", "events"};
inline constexpr Kind kNamespace{"v1", "Namespace", "namespaces"};
inline constexpr Kind kPod{"v1", "Pod", "pods"};
inline constexpr Kind kSecret{"v1", "Secret", "secrets"};
inline constexpr Kind kService{"v1", "Service", "services"};
inline constexpr Kind kServiceAccount{"v1", "ServiceAccount", "serviceaccounts"};
inline constexpr Kind kStatefulSet{"apps/v1", "StatefulSet", "statefulsets"};

struct ObjectKey {
  std::string ns;  // `ns` is empty for a cluster-scoped object.
  std::string name;

  [[nodiscard]] std::string to_string() const { return ns + '/' + name; }

  bool operator==(const ObjectKey&) const = default;
  auto operator<=>(const ObjectKey&) const = default;
};

// The API omits empty fields, so a missing field reads as null, "", 0 or `fallback`. Iterating over
// null yields nothing.
using FieldPath = std::initializer_list<std::string_view>;
const Json& get_field(const Json& object, FieldPath path);
std::string get_string(const Json& object, FieldPath path);
std::int64_t get_integer(const Json& object, FieldPath path);
bool get_bool(const Json& object, FieldPath path, bool fallback = false);

ObjectKey get_key(const Json& object);

// Returns an object with only its apiVersion, kind, namespace and name.
Json make_object(const Kind& kind, const ObjectKey& key);

// Returns an entry for `ownerReferences`.
Json make_owner_reference(const Kind& kind, const std::string& name, const std::string& uid);

// Returns the first 16 hex digits of the SHA-256 of `content`, for change detection.
std::string compute_fingerprint(std::string_view content);

// Parses an RFC 3339 timestamp. Returns nullopt if `timestamp_text` is malformed.
std::optional<WallTime> parse_timestamp(const std::string& timestamp_text);

using StringMap = std::map<std::string, std::string>;

// Returns the `data` of `secret`, with its values decoded from Base64.
StringMap decode_secret_data(const Json& secret);
// Returns `secret` with the values of `secret_data` encoded as Base64.
Json set_secret_data(Json secret, const StringMap& secret_data);

// An object's `metadata.uid` and `metadata.generation`. Neither changes with `status`, so status
// writes do not trigger a reconcile.
struct Generation {
  std::string uid;
  std::int64_t number = 0;

  static Generation from_object(const Json& object);
  bool operator==(const Generation&) const = default;
};

}  // namespace eurekapeer::kube
