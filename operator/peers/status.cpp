#include "operator/peers/status.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "operator/peers/secrets.h"
#include "operator/peers/workload.h"
#include "registry/base/time_format.h"

namespace eurekapeer::peers {
namespace {

using kube::Condition;
using kube::get_integer;

// Under continuous writes two digests are rarely equal at the same instant, so a match within
// `kMaxAgreementAge` is sufficient.
constexpr std::chrono::seconds kMaxAgreementAge{30};

// Returns whether `stateful_set` matches the spec of `set`, as a condition with no `type`.
Condition compute_rollout_condition(const PeerSet& set, const Json& stateful_set) {
  const Json& status = kube::get_field(stateful_set, {"status"});
  const std::int64_t ready_count = get_integer(status, {"readyReplicas"});
  const std::string message =
      fmt::format("{} of {} peers are ready", ready_count, set.get_replica_count());
  if (get_integer(status, {"replicas"}) != set.get_replica_count())
    return {.reason = "Scaling", .message = message};
  if (get_integer(status, {"observedGeneration"}) <
          get_integer(stateful_set, {"metadata", "generation"}) ||
      get_integer(status, {"updatedReplicas"}) != set.get_replica_count()) {
    return {.reason = "Updating", .message = message};
  }
  if (ready_count != set.get_replica_count()) return {.reason = "Starting", .message = message};
  return {.is_true = true, .reason = "PeersReady", .message = message};
}

Condition make_false_condition(const char* reason, std::string message) {
  return {.reason = reason, .message = std::move(message)};
}

// Returns the scheduler's or the kubelet's reason why `pod` is not running, if any.
std::optional<Condition> find_pod_failure(const Json& pod) {
  const auto make_condition = [&](const Json& cause) {
    return Condition{
        .reason = kube::get_string(cause, {"reason"}),
        .message = kube::get_key(pod).name + ": " + kube::get_string(cause, {"message"})};
  };
  for (const Json& condition : kube::get_field(pod, {"status", "conditions"})) {
    if (kube::get_string(condition, {"reason"}) == "Unschedulable")
      return make_condition(condition);
  }
  for (const Json& container : kube::get_field(pod, {"status", "containerStatuses"})) {
    // The waiting state ContainerCreating has no `message`, and is not a failure.
    const Json& waiting_state = kube::get_field(container, {"state", "waiting"});
    if (waiting_state.contains("reason") && waiting_state.contains("message"))
      return make_condition(waiting_state);
  }
  return std::nullopt;
}

Condition compute_serving_condition(const PeerSet& set, const SetObservation& observation) {
  for (const Json& pod : observation.pods) {
    if (auto failure = find_pod_failure(pod)) return *failure;
  }
  Condition rollout_condition = compute_rollout_condition(set, observation.stateful_set);
  if (!rollout_condition.is_true ||
      std::ranges::none_of(observation.members, &Member::is_in_restart_wait))
    return rollout_condition;
  return make_false_condition("RestartWait",
                              "The peers started with an empty registry, and withhold their lists "
                              "while clients register again");
}

Condition compute_distribution_condition(const std::map<std::string, SpecError>& namespace_faults) {
  if (namespace_faults.empty())
    return {"NamespacesServed", true, "SecretsWritten",
            "Every served namespace has its client Secret"};
  const auto& [ns, fault] = *namespace_faults.begin();
  return {"NamespacesServed", false, fault.reason,
          fmt::format("The client Secret is missing in {} namespaces, including {}: {}",
                      namespace_faults.size(), ns, fault.message),
          fault.reason != "NameTaken"};  // NameTaken already emits an Event as the reason of Ready.
}

Condition compute_convergence_condition(const SetObservation& observation) {
  if (observation.members.empty()) return make_false_condition("NoPeers", "No peer is running");
  for (const Member& member : observation.members) {
    if (member.is_stale(observation.revision)) {
      return make_false_condition("SettingsPending",
                                  member.pod.name + " has not loaded the current settings yet");
    }
    if (member.error) {
      return make_false_condition(
          "Unreachable", fmt::format("{} is unreachable: {}", member.pod.name, *member.error));
    }
  }
  for (const Member& source : observation.members) {
    for (const Member& target : observation.mesh_members) {
      if (source.id == target.id || target.error) continue;
      const auto link = source.replication_states.find(target.id);
      if (link == source.replication_states.end()) {
        return make_false_condition(
            "Partitioned",
            fmt::format("{} cannot reach {}; check the network and its NetworkPolicies",
                        source.pod.name, target.pod.name));
      }
      const auto& agreement_age = link->second.agreement_age;
      if (source.digest != target.digest && (!agreement_age || *agreement_age > kMaxAgreementAge)) {
        return make_false_condition("Diverged", fmt::format("{} and {} list different instances",
                                                            source.pod.name, target.pod.name));
      }
    }
  }
  return {.is_true = true,
          .reason = "PeersAgree",
          .message = "All peers are connected and list the same instances"};
}

// Returns the status of each link, preferring that of a peer which reports an error.
std::map<std::string, protocol::LinkStatus> aggregate_link_statuses(
    const SetObservation& observation) {
  std::map<std::string, protocol::LinkStatus> status_by_link_name;
  for (const Member& member : observation.members) {
    for (const protocol::LinkStatus& link : member.link_statuses) {
      protocol::LinkStatus& worst_status =
          status_by_link_name.try_emplace(link.name, link).first->second;
      if (!worst_status.error && link.error) worst_status = link;
    }
  }
  return status_by_link_name;
}

// Links do not affect the Ready condition; otherwise an outage of one cluster would block every
// upgrade in the other.
void report_links(kube::StatusReport& report, const PeerSet& set,
                  const SetObservation& observation) {
  auto status_by_link_name = aggregate_link_statuses(observation);
  for (const Json& link_spec : kube::get_field(set.spec, {"links"})) {
    const std::string link_name = kube::get_string(link_spec, {"name"});
    status_by_link_name.try_emplace(link_name, link_name,
                                    "no peer has loaded the link's settings yet");
  }
  if (status_by_link_name.empty()) return;
  Condition linked_condition{"Linked", true, "LinksAnswer",
                             "All links are reachable from all peers"};
  std::size_t up_count = 0;
  for (const auto& [link_name, link] : status_by_link_name) {
    report.fields["links"].push_back(
        {{"name", link_name}, {"up", !link.error}, {"instances", link.instance_count}});
    up_count += link.error ? 0 : 1;
    if (!link.error || !linked_condition.is_true) continue;
    linked_condition = {"Linked", false, "LinkDown",
                        fmt::format("Link {} is down: {}", link_name, *link.error),
                        link.last_fetch_age.has_value()};
  }
  report.fields["linksUp"] = fmt::format("{}/{}", up_count, status_by_link_name.size());
  report.conditions.push_back(std::move(linked_condition));
}

Json serialize_member(const Member& member) {
  Json peer{
      {"name", member.pod.name}, {"address", member.pod.address}, {"reachable", !member.error}};
  if (member.error) return peer;
  std::chrono::milliseconds lag{};
  for (const auto& [id, link] : member.replication_states) lag = std::max(lag, link.lag);
  peer["instances"] = member.instance_count;
  peer["selfPreservation"] = member.is_self_preserving;
  // `lagSeconds` is truncated to whole seconds; otherwise a healthy set's status would change on
  // every pass.
  peer["lagSeconds"] = duration_cast<std::chrono::seconds>(lag).count();
  return peer;
}

Json serialize_caller_report(const protocol::CallerReport& report) {
  constexpr int kMaxReportedCallerCount = 20;
  Json callers = Json::array();
  for (const protocol::CallerInfo& caller :
       report.callers | std::views::take(kMaxReportedCallerCount)) {
    callers.push_back({{"login", caller.login}, {"address", caller.address}});
  }
  return {{"count", report.callers.size()},
          {"complete", report.coverage_gaps.empty()},
          {"callers", callers}};
}

// Fails if some pod cannot reach the external `url`.
std::expected<void, std::string> check_reachability(const std::string& url,
                                                    const SetObservation& observation) {
  for (const Member& member : observation.mesh_members) {
    const auto iterator = member.peer_errors.find(url);
    const std::optional<std::string> error =
        iterator == member.peer_errors.end() ? "no request sent yet" : iterator->second;
    if (!member.error && error)
      return std::unexpected(fmt::format("{} cannot reach {}: {}", member.pod.name, url, *error));
  }
  return {};
}

// The operator does not call external servers itself, so only a peer can report their reachability.
bool has_reachable_member(const SetObservation& observation) {
  return std::ranges::any_of(observation.mesh_members,
                             [](const Member& member) { return !member.error; });
}

Condition compute_reachability_condition(const SetObservation& observation) {
  if (observation.urls.empty())
    return make_false_condition("NoEndpoints", "The Service has no ready endpoint");
  if (!has_reachable_member(observation)) {
    return {.is_true = true,
            .reason = "Unchecked",
            .message = "Reachability is unknown: no managed peer reports a status"};
  }
  for (const std::string& url : observation.urls) {
    if (const auto reachability = check_reachability(url, observation); !reachability)
      return make_false_condition("Unreachable", reachability.error());
  }
  return {.is_true = true,
          .reason = "Reachable",
          .message = "The external servers are reachable from all responding peers"};
}

Condition compute_replication_condition(const PeerSet& set, const SetObservation& observation) {
  if (!has_reachable_member(observation))
    return make_false_condition("NoPeers", "No managed peer of the mesh is reachable");
  if (Condition outbound_condition = compute_reachability_condition(observation);
      !outbound_condition.is_true)
    return outbound_condition;
  const auto has_inbound_replication = [&](const Member& member) {
    return member.callers.contains(make_external_user_name(set));
  };
  if (std::ranges::none_of(observation.mesh_members, has_inbound_replication)) {
    return make_false_condition(
        "OneWay",
        fmt::format(
            "The external servers receive replication but have sent no replication requests. "
            "Add the `uri` of Secret {}-peer to their service URLs",
            set.key.name));
  }
  return {
      .is_true = true, .reason = "BothWays", .message = "Writes are replicated in both directions"};
}

std::vector<Condition> compute_conditions(const PeerSet& set, const SetObservation& observation) {
  Condition ready_condition = set.is_external() ? compute_reachability_condition(observation)
                                                : compute_serving_condition(set, observation);
  if (observation.fault)
    ready_condition = {.reason = observation.fault->reason,
                       .message = observation.fault->message,
                       .is_fault = true};
  // `is_superseded` takes precedence over a fault, which the upgraded operator may resolve with its
  // own settings and permissions.
  if (observation.is_superseded)
    ready_condition =
        make_false_condition("Updating", "Waiting for the upgraded operator to acquire leadership");
  if (set.is_paused())
    ready_condition = {
        .is_true = ready_condition.is_true, .reason = "Paused", .message = "spec.paused is set"};
  ready_condition.type = "Ready";
  Condition converged_condition = set.is_external()
                                      ? compute_replication_condition(set, observation)
                                      : compute_convergence_condition(observation);
  converged_condition.type = "Converged";
  const bool is_stalled = ready_condition.is_fault && !observation.fault->is_transient;
  // Helm, Flux and other kstatus users wait while Reconciling is true, and fail when Stalled is
  // true.
  return {ready_condition,
          {"Reconciling", !ready_condition.is_true && !is_stalled && !set.is_paused(),
           ready_condition.reason, ready_condition.message},
          {"Stalled", is_stalled, ready_condition.reason, ready_condition.message},
          converged_condition};
}

Json build_external_fields(const SetObservation& observation) {
  Json fields = Json::object();
  const bool is_reachability_known = has_reachable_member(observation);
  std::size_t reachable_count = 0;
  for (const std::string& url : observation.urls) {
    const bool is_reachable = check_reachability(url, observation).has_value();
    Json& peer = fields["peers"].emplace_back(Json{{"name", url}});
    if (is_reachability_known) peer["reachable"] = is_reachable;
    reachable_count += is_reachable ? 1 : 0;
    fields.emplace("url", url);
  }
  fields["ready"] =
      fmt::format("{}/{}", is_reachability_known ? std::to_string(reachable_count) : "?",
                  observation.urls.size());
  return fields;
}

}  // namespace

kube::StatusReport build_status_report(const PeerSet& set, const SetObservation& observation) {
  kube::StatusReport report{.conditions = compute_conditions(set, observation)};
  if (set.is_external()) {
    report.fields = build_external_fields(observation);
    return report;
  }
  if (observation.namespace_faults)
    report.conditions.push_back(compute_distribution_condition(*observation.namespace_faults));
  report_links(report, set, observation);
  if (observation.is_rotating)
    report.fields["passwords"] = "Rotating: the peers are loading the new passwords";
  if (observation.overlap_end_time) {
    report.fields["passwords"] = "The previous passwords are valid until " +
                                 base::format_rfc3339(*observation.overlap_end_time);
    if (observation.previous_password_callers) {
      report.fields["previousPasswords"] =
          serialize_caller_report(*observation.previous_password_callers);
    }
  }
  const bool is_rolled_out = compute_rollout_condition(set, observation.stateful_set).is_true;
  std::int64_t instance_count = 0;
  bool is_self_preserving = false;
  for (const Member& member : observation.members) {
    report.fields["peers"].push_back(serialize_member(member));
    instance_count = std::max(instance_count, member.instance_count);
    is_self_preserving |= member.is_self_preserving;
  }
  const std::int64_t ready_replicas =
      get_integer(observation.stateful_set, {"status", "readyReplicas"});
  report.fields.update(
      {{"replicas", get_integer(observation.stateful_set, {"status", "replicas"})},
       {"readyReplicas", ready_replicas},
       {"ready", fmt::format("{}/{}", ready_replicas, set.get_replica_count())},
       {"selector", format_pod_selector(set)},
       {"url", set.get_url().to_string()},
       {"instances", instance_count},
       {"selfPreservation", is_self_preserving},
       {"established", set.is_established || (is_rolled_out && set.get_replica_count() > 0)}});
  return report;
}

bool is_set_converged(const PeerSet& set, const SetObservation& observation) {
  if (observation.fault && observation.fault->is_transient) return false;
  if (set.is_external())
    return observation.fault || observation.mesh_members.empty() ||
           compute_replication_condition(set, observation).is_true;
  if (observation.stateful_set.is_null() || set.is_paused()) return true;
  if (!compute_serving_condition(set, observation).is_true) return false;
  if (std::ranges::any_of(aggregate_link_statuses(observation),
                          [](const auto& link) { return link.second.error.has_value(); }))
    return false;
  // A set that has just become ready has not yet delivered `established` to its pods.
  return set.get_replica_count() == 0 ||
         (set.is_established && compute_convergence_condition(observation).is_true);
}

}  // namespace eurekapeer::peers
