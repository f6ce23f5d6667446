#include "registry/node/durability_tracker.h"

namespace eurekapeer::node {
namespace {

constexpr std::chrono::seconds kDurabilityTimeout{1};

// How long a write that a peer has acknowledged waits for a stalled local disk.
constexpr std::chrono::milliseconds kAppendTimeout{100};

}  // namespace

void DurabilityTracker::add_write(core::InstanceKey key, std::uint64_t admin_revision,
                                  core::Instant now, DurabilityCallback callback) {
  pending_writes_.push_back(
      {++last_write_number_, std::move(key), admin_revision, now, std::move(callback)});
}

void DurabilityTracker::add_volatile_write(DurabilityCallback callback) {
  completions_.push_back({std::move(callback), {}});
  if (std::exchange(has_volatile_write_, true)) return;
  warning_ =
      "overrides and metadata edits can be lost in a crash: this server has neither a eurekapeer "
      "peer nor a state directory (eurekapeer.state-dir)";
}

std::vector<core::InstanceKey> DurabilityTracker::pop_unlogged_keys(std::size_t max_count) {
  std::vector<core::InstanceKey> keys;
  for (const PendingWrite& write : pending_writes_) {
    if (write.number <= last_popped_number_) continue;
    if (keys.size() == max_count) return keys;
    keys.push_back(write.key);
    last_popped_number_ = write.number;
  }
  last_popped_number_ = last_write_number_;
  return keys;
}

void DurabilityTracker::record_log_progress(const LogProgress& progress, core::Instant now) {
  log_progress_ = progress;
  if (last_timeout_ && last_timeout_->write_number <= progress.synced_number) clear_timeout();
  complete_writes(now);
}

void DurabilityTracker::record_acknowledgement(const replication::PendingCall& call,
                                               core::Instant now) {
  for (PendingWrite& write : pending_writes_)
    write.is_acknowledged =
        write.is_acknowledged || call.has_state(write.key, write.admin_revision);
  complete_writes(now);
}

bool DurabilityTracker::is_durable(const PendingWrite& write, core::Instant now) const {
  if (write.number <= log_progress_.synced_number) return true;
  return write.is_acknowledged &&
         (!has_log_ || log_progress_.error || write.number <= log_progress_.appended_number ||
          now - write.start_time >= kAppendTimeout);
}

void DurabilityTracker::complete_writes(core::Instant now) {
  for (auto write = pending_writes_.begin(); write != pending_writes_.end();) {
    if (is_durable(*write, now)) {
      completions_.push_back({std::move(write->callback), {}});
    } else if (now - write->start_time >= kDurabilityTimeout) {
      if (!last_timeout_) warning_ = "an admin write is not durable: " + describe_timeout();
      last_timeout_ = Timeout{write->number, now};
      completions_.push_back({std::move(write->callback), std::unexpected(describe_timeout())});
    } else {
      ++write;
      continue;
    }
    write = pending_writes_.erase(write);
  }
}

std::string DurabilityTracker::describe_timeout() const {
  return "no peer acknowledged the write within 1 s, and " +
         (has_log_ ? log_progress_.error.value_or("the sync of the state log timed out")
                   : "there is no state directory (eurekapeer.state-dir)");
}

std::optional<core::Instant> DurabilityTracker::get_timeout_time() const {
  return last_timeout_.transform([](const Timeout& timeout) { return timeout.time; });
}

std::optional<std::string> DurabilityTracker::get_error() const {
  if (last_timeout_) return describe_timeout();
  return log_progress_.error ? log_progress_.error : snapshot_error_;
}

}  // namespace eurekapeer::node
