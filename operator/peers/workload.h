#pragma once

#include <string>
#include <vector>

#include "operator/resources/peer_set.h"

// Builds the workload objects of a set. The builders are deterministic, so a pass over an unchanged
// spec writes nothing.
namespace eurekapeer::peers {

struct Image {
  std::string name;
  std::string pull_policy = "IfNotPresent";
  std::vector<std::string> pull_secrets;
};

Json build_client_service(const PeerSet& set);
Json build_peer_service(const PeerSet& set);
Json build_disruption_budget(const PeerSet& set);
Json build_stateful_set(const PeerSet& set, const Image& image);

// Returns the label selector for the pods of `set`, in kubectl's syntax.
std::string format_pod_selector(const PeerSet& set);

}  // namespace eurekapeer::peers
