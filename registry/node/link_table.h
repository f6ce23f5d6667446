#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "registry/core/time.h"
#include "registry/protocol/callers.h"

namespace eurekapeer::node {

// The servers of other registries that fetch lists from this server, each with the last state that
// it reported. Thread-safe.
class LinkTable {
 public:
  static constexpr std::size_t kMaxLinkCount = 512;
  // `kMaxRetention` limits the retention that a link reports, which for a remote region is
  // unlimited.
  static constexpr std::chrono::hours kMaxRetention{1};
  // The retention that is assumed for a server that does not report its callers.
  static constexpr std::chrono::minutes kDefaultRetention{5};

  // Requires `caller.link`.
  void record_fetch(protocol::CallerInfo caller, core::Instant now);
  void purge_idle_links(core::Instant now);
  [[nodiscard]] std::vector<protocol::CallerInfo> list_links(core::Instant now) const;

 private:
  struct Entry {
    protocol::CallerInfo caller;
    core::Instant last_fetch_time;
  };

  mutable std::mutex mutex_;
  // Keyed by login, address and process id.
  std::map<std::tuple<std::string, std::string, std::string>, Entry> entries_;
};

}  // namespace eurekapeer::node
