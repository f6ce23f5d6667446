#pragma once

#include <list>

#include "registry/node/operations.h"
#include "registry/replication/peer_state.h"

namespace eurekapeer::node {

// Decides when an admin write is durable: once it is synced to the state log, or a native peer has
// acknowledged it. A peer's acknowledgement also waits up to `kAppendTimeout` for the unsynced
// append to the log, so that the write survives the simultaneous crash of all processes. The
// tracker is not thread-safe and does no I/O.
class DurabilityTracker {
 public:
  struct Completion {
    DurabilityCallback callback;
    DurabilityResult result;
  };

  void enable_log() { has_log_ = true; }
  [[nodiscard]] bool has_log() const { return has_log_; }

  // `admin_revision` is a revision of the ledger that includes the write.
  void add_write(core::InstanceKey key, std::uint64_t admin_revision, core::Instant now,
                 DurabilityCallback callback);
  // Completes a write immediately on a server that has neither a log nor a native peer.
  void add_volatile_write(DurabilityCallback callback);

  // Returns the keys of at most `max_count` writes that are yet to be logged, oldest first.
  std::vector<core::InstanceKey> pop_unlogged_keys(std::size_t max_count);
  // Writes are numbered from 1. Returns the number of the last write popped for the log.
  [[nodiscard]] std::uint64_t get_last_popped_number() const { return last_popped_number_; }

  void record_log_progress(const LogProgress& progress, core::Instant now);
  void record_acknowledgement(const replication::PendingCall& call, core::Instant now);
  void set_snapshot_error(std::optional<std::string> error) { snapshot_error_ = std::move(error); }

  // Completes the writes that are durable or have exceeded `kDurabilityTimeout`. Call several times
  // a second.
  void complete_writes(core::Instant now);
  // The caller must invoke the callbacks.
  std::vector<Completion> pop_completions() { return std::exchange(completions_, {}); }

  // Returns the time of the last timeout, until that write has become durable.
  [[nodiscard]] std::optional<core::Instant> get_timeout_time() const;
  void clear_timeout() { last_timeout_.reset(); }

  [[nodiscard]] std::optional<std::string> get_error() const;
  std::optional<std::string> pop_warning() { return std::exchange(warning_, std::nullopt); }

 private:
  struct PendingWrite {
    std::uint64_t number = 0;
    core::InstanceKey key;
    std::uint64_t admin_revision = 0;
    core::Instant start_time;
    DurabilityCallback callback;
    bool is_acknowledged = false;
  };

  struct Timeout {
    std::uint64_t write_number = 0;
    core::Instant time;
  };

  [[nodiscard]] bool is_durable(const PendingWrite& write, core::Instant now) const;
  [[nodiscard]] std::string describe_timeout() const;

  bool has_log_ = false;
  bool has_volatile_write_ = false;
  std::uint64_t last_write_number_ = 0;
  std::uint64_t last_popped_number_ = 0;
  std::list<PendingWrite> pending_writes_;  // Each connection has at most one pending write.
  std::vector<Completion> completions_;
  LogProgress log_progress_;
  std::optional<std::string> snapshot_error_;
  std::optional<Timeout> last_timeout_;
  std::optional<std::string> warning_;
};

}  // namespace eurekapeer::node
