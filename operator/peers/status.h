#pragma once

#include <optional>
#include <string>
#include <vector>

#include "operator/kube/report.h"
#include "operator/peers/member.h"
#include "operator/resources/peer_set.h"

namespace eurekapeer::peers {

// The state of one set, as observed by one reconcile pass.
struct SetObservation {
  std::optional<SpecError> fault;
  std::vector<Member> mesh_members;  // The pods of all managed sets.

  // Fields for a managed set.
  Json stateful_set;  // `stateful_set` is null if the StatefulSet does not exist.
  std::vector<Member> members;
  std::string revision;        // `revision` is empty if the pass did not apply the ConfigMap.
  bool is_superseded = false;  // An upgrade is about to replace this operator.
  bool is_rotating = false;
  std::optional<kube::WallTime> overlap_end_time;
  // `previous_password_callers` is queried only while `Keyring::is_overlapping()` is true.
  std::optional<protocol::CallerReport> previous_password_callers;

  std::vector<Json> pods;  // `pods` is fetched only while `readyReplicas` is below `spec.replicas`.
  // Client Secret faults, keyed by namespace, or nullopt if the set serves no other namespace.
  std::optional<std::map<std::string, SpecError>> namespace_faults;
  std::string monitor_version;  // The resourceVersion of the set's monitor Secret.

  // Fields for an external set.
  std::vector<std::string> urls;
};

kube::StatusReport build_status_report(const PeerSet& set, const SetObservation& observation);

// Returns whether no change is in progress for `set`, so that the next pass can be delayed.
bool is_set_converged(const PeerSet& set, const SetObservation& observation);

}  // namespace eurekapeer::peers
