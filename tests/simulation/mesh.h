#pragma once

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "registry/node/caller_table.h"
#include "tests/inspector.h"
#include "tests/simulation/clock_model.h"
#include "tests/simulation/java_server.h"

namespace eurekapeer::simulation {

using HostSet = std::set<std::size_t>;

// The host index that denotes the Java server.
inline constexpr std::size_t kJavaHost = 99;

// A simulated machine, which may be running a server.
struct Host {
  std::unique_ptr<node::Node> node;
  std::unique_ptr<node::CallerTable> callers;
  int process_id = 0;  // `process_id` is unique among all processes on all hosts.
  Duration clock_error{};
  HostSet peers;
  Instant pause_end_time;
  std::map<std::uint64_t, std::size_t> open_calls;  // The target hosts, keyed by call id.
  Duration suspended_duration{};  // The total time that this process's clocks were stopped.
};

struct NetworkFaults {
  unsigned loss_percent = 0;  // `loss_percent` applies separately to requests and replies.
  unsigned duplication_percent = 0;
  Duration min_delay{};
  Duration max_delay = 5ms;
  std::size_t bytes_per_second = 0;  // The bandwidth per connection; 0 means unlimited.
  // Each pair is (source, target): the source host cannot call the target host.
  std::set<std::pair<std::size_t, std::size_t>> blocked_routes;
  HostSet blocked_hosts;  // Outgoing calls are refused, as by a sidecar that is still starting.
};

// Real nodes that exchange encoded messages over a simulated network, and a model of a Java peer.
class Mesh {
 public:
  Mesh(Scheduler& scheduler, std::size_t host_count, node::NodeOptions options);

  void start_host(std::size_t host, const std::string& saved_state = "");
  void kill_host(std::size_t host);
  void set_peers(std::size_t host, HostSet peers);

  // Stops the process for `duration`, as SIGSTOP does.
  void pause_host(std::size_t host, Duration duration);

  // Stops the process and its clocks for `duration`, as a hypervisor can.
  void suspend_host(std::size_t host, Duration duration);

  // Returns the total duration of the suspensions that ended at or after `start_time`.
  [[nodiscard]] Duration get_suspended_duration(Instant start_time) const;

  [[nodiscard]] const ClockModel& get_clock_model(int process_id) const {
    return clock_models_.at(process_id);
  }
  [[nodiscard]] ClockModel::Reading get_clock_reading(const Host& host) const {
    return get_clock_model(host.process_id).get_reading(scheduler_.get_current_time());
  }

  // Returns whether no chain of messages replicated the state of `instance_id` from `process_id`,
  // at or after `write_time`, to a process that is still running.
  [[nodiscard]] bool is_write_lost(std::string_view instance_id, int process_id,
                                   Instant write_time) const;

  // Blocks calls from `partitioned_hosts` to all other hosts, and the reverse if
  // `is_bidirectional`.
  void partition_hosts(const HostSet& partitioned_hosts, bool is_bidirectional = true);

  // Returns null if the host is paused or runs no process.
  [[nodiscard]] node::Node* find_responsive_node(std::size_t host) const;

  // Sends the pending calls of the host's node.
  void flush_calls(std::size_t host);

  // Executes a client's `task` on the Java server, which replicates it to each host. Returns the
  // HTTP status.
  int call_java(const protocol::ReplicationTask& task);

  std::vector<Host> hosts;
  NetworkFaults faults;
  JavaServer java_server;

  // `on_start` is called with each new node, before it gets its peers.
  std::function<void(node::Node&)> on_start = [](auto&) {};

  // `on_java_update` is called with the id of each instance that a host receives from the Java
  // server, by task or copy.
  std::function<void(const std::string&)> on_java_update = [](const auto&) {};

 private:
  // The process that sent a message, and its clock at that time.
  struct MessageOrigin {
    int process_id = 0;
    ClockModel::Reading clock_reading;
  };

  struct StateDelivery {
    std::string instance_id;
    int sender_process_id = 0;
    int receiver_process_id = 0;
    Instant send_time;
    Instant receipt_time;
  };

  using CompletionCallback =
      std::function<void(Duration, replication::PeerResponse, const MessageOrigin&)>;

  [[nodiscard]] MessageOrigin get_origin(std::size_t host) const;
  void record_delivery(const MessageOrigin& origin, std::size_t host,
                       const replication::Message& message);

  void send_call(std::size_t source_host, const replication::PeerCall& call);
  void send_request_to_host(std::size_t target_host, std::string request_bytes,
                            const MessageOrigin& origin, const CompletionCallback& on_complete);
  void send_request_to_java_peer(const replication::PeerRequest& request,
                                 const CompletionCallback& on_complete);
  void forward_task(std::size_t target_host, const protocol::ReplicationTask& task);
  Duration generate_delay(std::size_t size_bytes = 0);

  // Runs `event` after `delay`, once the host is not paused, unless its process has exited by then.
  void schedule_on_host(std::size_t host, Duration delay, std::function<void(node::Node&)> event);

  Scheduler& scheduler_;
  node::NodeOptions options_;
  std::multimap<Instant, Duration> suspensions_;  // Keyed by end time.
  std::map<int, ClockModel> clock_models_;        // Keyed by process id.
  std::vector<StateDelivery> state_deliveries_;   // Sorted by `receipt_time`.
  int last_process_id_ = 0;
};

protocol::Applications read_list(const node::Node& node,
                                 cache::ListScope scope = cache::ListScope::all);

// Returns the records of the node's list, in its order. They are valid until the list changes.
std::vector<const core::Record*> get_listed_records(const node::Node& node);

// Returns the instance's record in the node's list, or null.
core::RecordPtr find_listed_record(const node::Node& node, core::InstanceKeyView key);

}  // namespace eurekapeer::simulation
