#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "operator/kube/delaying_queue.h"
#include "registry/protocol/packed.h"

namespace eurekapeer::bridge {

// One write request to the registry. For a heartbeat or a cancel, `instance` has only `app`, `id`
// and `last_dirty_timestamp`.
struct RegistryWrite {
  enum class Kind { registration, heartbeat, cancel };

  Kind kind;
  kube::ObjectKey service;
  protocol::Instance instance;
};

// The registry's instances of one bridge, indexed by Service so that the cost of a change is
// independent of the Service count. Consists of the polled lists, overlaid by recent writes that
// the lists may not include yet. Not thread-safe. Does no I/O.
class ExportState {
 public:
  struct DesiredState {
    std::vector<protocol::Instance> instances;
    // Instances to renew but neither rewrite nor cancel.
    std::set<protocol::InstanceKey> retained_keys;
    bool should_rewrite = false;  // If true, unchanged `instances` are also registered.
    bool can_cancel = true;
    kube::Duration renewal_interval{};
  };

  // Records `listed_instance` from a poll. Returns whether its `get_effective_fingerprint()`
  // changed or the instance is now absent.
  bool record_listed_instance(const kube::ObjectKey& service,
                              const protocol::Instance& listed_instance);

  // Returns the writes that make the registry match `desired_state`, registrations first.
  std::vector<RegistryWrite> plan_writes(const kube::ObjectKey& service, DesiredState desired_state,
                                         kube::Instant now, protocol::Timestamp wall_time);

  void record_write(const RegistryWrite& write, kube::Instant now);

  // Records that the registry responded to the heartbeat `write` with 404.
  void record_missing_instance(const RegistryWrite& write, kube::Instant now);

  [[nodiscard]] bool is_listed_up(const kube::ObjectKey& service,
                                  const protocol::InstanceKey& key) const;
  [[nodiscard]] std::vector<protocol::InstanceKey> get_instance_keys(
      const kube::ObjectKey& service) const;
  [[nodiscard]] std::vector<kube::ObjectKey> get_services() const;

  // Returns the number of Services that have instances, and the total number of instances.
  [[nodiscard]] std::pair<std::size_t, std::size_t> count_services_and_instances() const;

 private:
  struct InstanceEntry {
    // An empty fingerprint means that the instance is absent.
    std::string listed_fingerprint;
    std::optional<std::string> written_fingerprint;
    protocol::Timestamp dirty_timestamp = 0;
    // The time of the last `RegistryWrite` of any kind.
    kube::Instant last_request_time = kube::Instant::min();
    kube::Instant write_time;
    bool is_up = false;

    [[nodiscard]] const std::string& get_effective_fingerprint() const {
      return written_fingerprint ? *written_fingerprint : listed_fingerprint;
    }
  };

  std::map<kube::ObjectKey, std::map<protocol::InstanceKey, InstanceEntry>> services_;
};

}  // namespace eurekapeer::bridge
