#pragma once

// This header is private to registry/node/.

#include <atomic>
#include <mutex>

#include "registry/base/handoff_mutex.h"
#include "registry/cache/tail_cache.h"
#include "registry/cache/view_cache.h"
#include "registry/node/durability_tracker.h"
#include "registry/node/id_conflicts.h"
#include "registry/node/node.h"
#include "registry/node/watched_apps.h"

namespace eurekapeer::node {

// The components of a node.
struct Node::State {
  State(const NodeOptions& options, core::Clock source_clock, std::uint64_t seed);

  void publish_change(const core::Store::RecordUpdate& publication);
  void apply_saved_state();
  [[nodiscard]] core::AdminState capture_admin_state(const core::InstanceKey& key) const;
  void check_durability();
  [[nodiscard]] bool is_awaiting_saved_instances() const;
  WriteResult audit_write(WriteResult result, std::string_view action, core::InstanceKeyView key,
                          const Sender& sender, std::string_view status = {});
  [[nodiscard]] std::optional<WriteResult> check_write_access(core::InstanceKeyView key,
                                                              const Sender& sender) const;
  void record_replicating_login(std::string_view login);
  [[nodiscard]] core::Instant get_current_time() const { return store.get_current_time().steady; }
  [[nodiscard]] bool is_ready() const {
    return replicator.get_phase() == replication::StartupPhase::serving;
  }
  [[nodiscard]] std::optional<ListResult::Kind> check_list_availability(const ListRequest& request);
  [[nodiscard]] cache::LinkSet select_links(const ListRequest& request) const;
  [[nodiscard]] bool is_awaiting_links() const;
  [[nodiscard]] bool has_fetched_every_region() const;
  [[nodiscard]] std::vector<protocol::LinkStatus> get_link_statuses() const;
  [[nodiscard]] std::optional<cache::Cursor> apply_cursor(const ListRequest& request,
                                                          cache::LinkSet links,
                                                          const cache::ListIndex& list_index,
                                                          cache::ListQuery& query) const;
  [[nodiscard]] protocol::NodeStatus get_status() const;

  // The result of the last fetch of a link.
  struct LinkFetchState {
    std::optional<std::string> error;
    // `last_success_time` is empty until a fetch succeeds.
    std::optional<core::Instant> last_success_time;
  };

  const core::Clock clock;
  const core::Instant start_time = clock().steady;
  std::atomic<core::Instant> last_tick_time;
  base::Notifier change_notifier;
  base::Notifier call_notifier;
  base::Notifier log_notifier;
  AuditLog* audit_log = nullptr;
  // `should_issue_cursors` is false if `stale_period` is not zero, because a cursor must describe a
  // current list.
  const bool should_issue_cursors;

  base::HandoffMutex mutex;  // `mutex` guards all members below.
  SavedState restored_state;
  DurabilityTracker durability;
  // The last time when some peer had not agreed with this server for half of `delta_retention`.
  core::Instant last_divergence_time = core::Instant::min();
  std::uint64_t listed_keys_digest = 0;  // A digest of the listed instances' keys.
  EventLog events;
  HealthTracker health_tracker;
  IdConflicts id_conflicts;
  WatchedApps watched_apps;
  cache::ViewCache views;
  std::map<std::string, LinkFetchState> link_fetches;
  cache::TailCache tails;
  cache::ResponseCache response_cache;
  core::Store store;
  core::RestartWait restart_wait;
  core::Registry registry;
  replication::Replicator replicator;
  std::map<std::string, core::Instant, std::less<>> last_replication_times;  // Keyed by login.
};

// Locks the state for its lifetime. After unlocking, it signals any urgent calls and new events,
// and completes awaited writes.
class Node::LockedState {
 public:
  explicit LockedState(Node& node)
      : state_(*node.state_),
        lock_(state_.mutex),
        initial_revision_(state_.events.get_last_number()) {}

  ~LockedState() {
    const bool has_urgent_calls = state_.replicator.has_urgent_work();
    const bool has_new_events = state_.events.get_last_number() != initial_revision_;
    const auto completions = state_.durability.pop_completions();
    lock_.unlock();
    for (const auto& [callback, result] : completions) callback(result);
    if (has_urgent_calls) state_.call_notifier.notify();
    if (has_new_events) state_.change_notifier.notify();
  }

  LockedState(const LockedState&) = delete;
  LockedState& operator=(const LockedState&) = delete;

  State* operator->() const { return &state_; }

 private:
  State& state_;
  std::unique_lock<base::HandoffMutex> lock_;
  std::uint64_t initial_revision_;
};

}  // namespace eurekapeer::node
