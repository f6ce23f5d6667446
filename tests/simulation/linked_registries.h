#pragma once

#include <array>

#include "tests/simulation/consumer.h"

namespace eurekapeer::simulation {

// The records of a list, by key. The pointers are valid until the next scheduler event.
using RecordMap = std::map<core::InstanceKeyView, const core::Record*>;

// Two other registries, linked in `merge` and in `fallback` mode, and each process's copy of them.
// Their apps and ids overlap with those of the local services.
class LinkedRegistries {
 public:
  explicit LinkedRegistries(RandomStream& random) : random_(random) {}

  // Configures the links on a process that has just started.
  static void configure_links(node::Node& node);

  // Adds, changes or removes one instance in one registry.
  void change_random_instance();

  // Applies the changes since the last fetch of the process on `host`.
  void fetch_links(const Host& host);

  // The reference model of docs/links.md: returns the records that `host` must list for
  // `view_rule`.
  [[nodiscard]] RecordMap compute_expected_list(const Host& host, const ViewRule& view_rule) const;

 private:
  using LinkLists = std::array<std::map<core::InstanceKey, core::RecordPtr>, 2>;

  RandomStream& random_;
  LinkLists source_lists_;
  std::map<int, LinkLists> fetched_lists_;  // Keyed by process id.
  protocol::Timestamp last_dirty_timestamp_ = 0;
};

}  // namespace eurekapeer::simulation
