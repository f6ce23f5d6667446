#include "operator/kube/object.h"

#include <absl/strings/escaping.h>
#include <absl/time/time.h>
#include <fmt/chrono.h>

#include "registry/base/crypto.h"

namespace eurekapeer::kube {

const Json& get_field(const Json& object, FieldPath path) {
  static const Json null_value;
  const Json* current_node = &object;
  for (const std::string_view field_name : path) {
    const auto iterator = current_node->find(field_name);
    if (iterator == current_node->end()) return null_value;
    current_node = &*iterator;
  }
  return *current_node;
}

std::string get_string(const Json& object, FieldPath path) {
  const Json& value = get_field(object, path);
  return value.is_string() ? value.get<std::string>() : "";
}

std::int64_t get_integer(const Json& object, FieldPath path) {
  const Json& value = get_field(object, path);
  return value.is_number_integer() ? value.get<std::int64_t>() : 0;
}

bool get_bool(const Json& object, FieldPath path, bool fallback) {
  const Json& value = get_field(object, path);
  return value.is_boolean() ? value.get<bool>() : fallback;
}

ObjectKey get_key(const Json& object) {
  return {get_string(object, {"metadata", "namespace"}), get_string(object, {"metadata", "name"})};
}

Json make_object(const Kind& kind, const ObjectKey& key) {
  return {{"apiVersion", kind.api_version},
          {"kind", kind.name},
          {"metadata", {{"namespace", key.ns}, {"name", key.name}}}};
}

Json make_owner_reference(const Kind& kind, const std::string& name, const std::string& uid) {
  return {{"apiVersion", kind.api_version}, {"kind", kind.name}, {"name", name}, {"uid", uid}};
}

std::string compute_fingerprint(std::string_view content) {
  return base::compute_sha256(content).substr(0, 16);
}

std::optional<WallTime> parse_timestamp(const std::string& timestamp_text) {
  absl::Time parsed_time;
  if (!absl::ParseTime(absl::RFC3339_full, timestamp_text, &parsed_time, nullptr))
    return std::nullopt;
  return absl::ToChronoTime(parsed_time);
}

StringMap decode_secret_data(const Json& secret) {
  StringMap secret_data;
  for (const auto& [key, value] : get_field(secret, {"data"}).items()) {
    absl::Base64Unescape(value.get<std::string>(), &secret_data[key]);
  }
  return secret_data;
}

Json set_secret_data(Json secret, const StringMap& secret_data) {
  secret["data"] = Json::object();
  for (const auto& [key, value] : secret_data) secret["data"][key] = absl::Base64Escape(value);
  return secret;
}

Generation Generation::from_object(const Json& object) {
  return {get_string(object, {"metadata", "uid"}),
          kube::get_integer(object, {"metadata", "generation"})};
}

}  // namespace eurekapeer::kube
