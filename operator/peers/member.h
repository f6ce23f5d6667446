#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "operator/kube/endpoints.h"
#include "registry/net/client/http_client.h"
#include "registry/protocol/callers.h"
#include "registry/protocol/node_status.h"

namespace eurekapeer::peers {

// The credentials with which the operator calls the pods of one set.
struct PodCredentials {
  net::BasicCredentials login;
  // `tls_name` and `ca_certificates` apply to pods that are called on `kTlsPort`.
  std::string tls_name;
  std::string ca_certificates;
};

// The status that one pod of a set reports.
struct Member {
  // The state of replication to one reachable peer.
  struct ReplicationState {
    std::chrono::milliseconds lag{};
    std::optional<std::chrono::milliseconds> agreement_age;
  };

  kube::Endpoint pod;
  PodCredentials credentials;
  // The error of the status request. If `error` is set, the fields from `id` on keep their
  // defaults.
  std::optional<std::string> error;
  bool is_access_denied = false;  // The status request returned 401 or 403.
  std::string id;
  std::string revision;
  std::string digest;
  std::int64_t instance_count = 0;
  bool is_self_preserving = false;
  bool is_in_restart_wait = false;
  std::map<std::string, ReplicationState> replication_states;  // Keyed by peer id.
  // The last error of each peer, keyed by peer URL. The value is nullopt for a reachable peer.
  std::map<std::string, std::optional<std::string>> peer_errors;
  std::set<std::string> callers;  // The users that have replicated to this pod.
                                  // The linked registries whose apps this pod lists.
  std::vector<protocol::LinkStatus> link_statuses;

  // Parses `reply` from the registry's status route.
  static Member from_reply(const kube::Endpoint& pod, const net::ClientResponse& reply);

  // Returns whether the pod denies access or reports a `revision` other than `current_revision`.
  // Returns false if `current_revision` is empty.
  [[nodiscard]] bool is_stale(const std::string& current_revision) const {
    return !current_revision.empty() &&
           (is_access_denied || (!error && revision != current_revision));
  }
};

// Queries the status of all non-terminating `pods` concurrently.
std::vector<Member> query_members(const std::vector<kube::Endpoint>& pods,
                                  const PodCredentials& credentials);

// Returns the callers that still use a previous password, as reported by the first reachable
// member. Returns nullopt if none is reachable or the request fails.
std::optional<protocol::CallerReport> query_previous_password_callers(
    const std::vector<Member>& members);

}  // namespace eurekapeer::peers
