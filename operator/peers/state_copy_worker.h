#pragma once

#include <optional>
#include <string>

#include "operator/kube/api.h"
#include "operator/kube/delaying_queue.h"
#include "operator/resources/peer_set.h"
#include "registry/base/periodic_task.h"
#include "registry/net/client/http_client.h"

namespace eurekapeer::peers {

inline constexpr const char* kStateFile = "state.json";

// Returns the key of the state ConfigMap. It has no owner and outlives the sets, as the passwords
// Secret does.
kube::ObjectKey make_state_key(const std::string& ns, const std::string& cluster);

// The Service from which a mesh's saved state is read. A pod's address is not used, since it may be
// reassigned.
struct StateSource {
  net::Url url;  // The server's root URL, with a login.
  std::string address;
  std::string ca_certificates;

  bool operator==(const StateSource&) const = default;
};

// Copies a mesh's saved state into its ConfigMap, which peers read at startup. Not thread-safe.
class StateCopier {
 public:
  StateCopier(const kube::Api& api, kube::ObjectKey cluster, const StateSource& source);

  // Fetches the state and stores it if it changed. Throws if the state cannot be stored.
  void poll_state(kube::Instant now);

 private:
  void store_state(Json registry_state);

  const kube::Api& api_;
  kube::ObjectKey cluster_;
  net::HttpClient registry_;
  std::string etag_;  // The ETag of the last fully processed reply.
  kube::Instant last_read_time_;
  Json stored_state_;
  bool was_too_large_ = false;
};

// Polls a `StateCopier` on a background thread until it is destroyed.
class StateCopyWorker {
 public:
  StateCopyWorker(const kube::Api& api, const kube::ObjectKey& cluster, StateSource source);

  [[nodiscard]] const StateSource& get_source() const { return source_; }

 private:
  StateSource source_;
  StateCopier copier_;
  std::optional<std::string> last_error_;
  base::PeriodicTask poller_;
};

}  // namespace eurekapeer::peers
