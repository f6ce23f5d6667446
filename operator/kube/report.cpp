#include "operator/kube/report.h"

#include "registry/base/log.h"
#include "registry/base/time_format.h"

namespace eurekapeer::kube {
namespace {

constexpr std::size_t kMaxMessageLength = 1024;

Json find_condition(const Json& resource, const std::string& condition_type) {
  for (const Json& condition : get_field(resource, {"status", "conditions"})) {
    if (get_string(condition, {"type"}) == condition_type) return condition;
  }
  return nullptr;
}

}  // namespace

Json build_status(const Json& resource, const StatusReport& report, WallTime now) {
  Json status = report.fields;
  status["observedGeneration"] = get_integer(resource, {"metadata", "generation"});
  for (const Condition& condition : report.conditions) {
    const Json previous_condition = find_condition(resource, condition.type);
    const std::string status_text = condition.is_true ? "True" : "False";
    const bool has_transitioned = get_string(previous_condition, {"status"}) != status_text;
    status["conditions"].push_back(
        {{"type", condition.type},
         {"status", status_text},
         {"reason", condition.reason},
         {"message", condition.message.substr(0, kMaxMessageLength)},
         {"observedGeneration", status["observedGeneration"]},
         {"lastTransitionTime", has_transitioned
                                    ? base::format_rfc3339(now)
                                    : get_string(previous_condition, {"lastTransitionTime"})}});
  }
  return status;
}

void publish_status(const Api& api, const Kind& kind, const Json& resource,
                    const StatusReport& report) {
  const Json status = build_status(resource, report, std::chrono::system_clock::now());
  if (status == get_field(resource, {"status"})) return;
  api.apply_status(kind, get_key(resource), status);

  for (const Condition& condition : report.conditions) {
    const std::string message = condition.message.substr(0, kMaxMessageLength);
    if (condition.is_fault &&
        get_string(find_condition(resource, condition.type), {"message"}) != message) {
      emit_warning(api, kind, get_key(resource), get_string(resource, {"metadata", "uid"}),
                   condition.reason, message);
    }
  }
}

void emit_warning(const Api& api, const Kind& kind, const ObjectKey& key, const std::string& uid,
                  const std::string& reason, const std::string& message) {
  base::log_warning("{} {}: {}", kind.name, key.to_string(), message);
  const std::string now = base::format_rfc3339(std::chrono::system_clock::now());
  const Json event{{"metadata", {{"namespace", key.ns}, {"generateName", key.name + '-'}}},
                   {"involvedObject",
                    {{"apiVersion", kind.api_version},
                     {"kind", kind.name},
                     {"namespace", key.ns},
                     {"name", key.name},
                     {"uid", uid}}},
                   {"type", "Warning"},
                   {"reason", reason},
                   {"message", message},
                   {"source", {{"component", kFieldManager}}},
                   {"firstTimestamp", now},
                   {"lastTimestamp", now}};
  try {
    api.create_object(kEvent, event);
  } catch (const ApiError& error) {
    base::log_warning("Cannot record an Event: {}", error.what());
  }
}

}  // namespace eurekapeer::kube
