#pragma once

#include <map>
#include <vector>

#include "operator/kube/applier.h"
#include "operator/kube/delaying_queue.h"
#include "operator/resources/peer_set.h"

namespace eurekapeer::peers {

// Maintains the client Secrets of other namespaces. The Secrets cannot be watched, and there may be
// hundreds, so a pass writes the changed Secrets and rechecks at most 2 * `kMaxChecksPerPass`
// unchanged Secrets. Not thread-safe.
class SecretDistributor {
 public:
  explicit SecretDistributor(kube::Applier& applier) : applier_(applier) {}

  // Returns the write faults, keyed by namespace. Throws if the API server is unavailable.
  std::map<std::string, SpecError> distribute_secrets(const std::vector<Json>& secrets,
                                                      kube::Instant now);

 private:
  struct WriteAttempt {
    std::string fingerprint;
    kube::Instant attempt_time;
    SpecResult<void> result;
  };

  SpecResult<void> write_secret(const Json& secret);

  kube::Applier& applier_;
  std::map<kube::ObjectKey, WriteAttempt> attempts_;  // The last attempt for each Secret.
};

}  // namespace eurekapeer::peers
