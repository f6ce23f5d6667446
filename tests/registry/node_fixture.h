#pragma once

#include <fmt/format.h>

#include <map>
#include <string>

#include "tests/inspector.h"

namespace eurekapeer::test {

using namespace std::chrono_literals;
using protocol::Status;

// Returns `default_count`, or 3 under AddressSanitizer, where the code is slower and more seeds add
// no coverage.
constexpr unsigned get_seed_count([[maybe_unused]] unsigned default_count) {
#ifdef __SANITIZE_ADDRESS__
  return 3;
#else
  return default_count;
#endif
}

inline constexpr core::InstanceKeyView kInstanceKey{"ORDERS",
                                                    "a"};  // The key of `make_instance("a")`.

inline protocol::Instance make_instance(std::string id, std::string app = "ORDERS") {
  return {.app = std::move(app),
          .id = std::move(id),
          .ip = "192.0.2.1",
          .vip = "orders",
          .host_name = "orders.test",
          .renewal_seconds = 30,
          .last_dirty_timestamp = 1000};
}

// A node without peers, on a manually advanced clock.
struct NodeFixture {
  explicit NodeFixture(const node::NodeOptions& options = {}, std::uint64_t seed = 1)
      : node(options, [this] { return now; }, seed) {
    node.set_peers({});
  }

  // Advances the clock by `duration`, and ticks the node as a server would.
  void run_for(core::Duration duration) {
    for (const core::Instant deadline = now.steady + duration; now.steady < deadline;) {
      advance_clock(std::min<core::Duration>(250ms, deadline - now.steady));
      while (!node.run_tick().is_complete) {
      }
    }
  }

  // Advances the clock by `duration` without ticking the node.
  void advance_clock(core::Duration duration) {
    now.steady += duration;
    now.wall += duration / 1ms;
  }

  void register_instance(protocol::Instance instance,
                         core::WriteSource source = core::WriteSource::client) {
    node.register_instance(std::move(instance), {source});
  }

  node::WriteResult send_heartbeat(const std::string& id) {
    return node.renew_lease({"ORDERS", id}).write_result;
  }

  // Returns the instances in the list for `scope`, keyed by id.
  [[nodiscard]] std::map<std::string, protocol::Instance> list_instances(
      cache::ListScope scope = cache::ListScope::all) const {
    std::map<std::string, protocol::Instance> instances;
    for (const auto& page :
         inspect_node(node).views.get_local_index().get_list(scope).share_pages()) {
      for (const core::RecordPtr& record : page->records) {
        record->unpack_into(instances[std::string(record->instance.get_key().second)]);
      }
    }
    return instances;
  }

  [[nodiscard]] std::size_t get_lease_count() const {
    return inspect_node(node).store.get_leases().size();
  }

  core::ClockTime now{core::Instant(1h), 1'800'000'000'000};
  node::Node node;
};

}  // namespace eurekapeer::test
