#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "registry/core/admin_state.h"
#include "registry/protocol/json_fields.h"
#include "registry/protocol/packed.h"

namespace eurekapeer::node {

// Identifies a record of the state log. A snapshot includes all records up to its position.
struct LogPosition {
  std::uint64_t log_id = 0;
  std::uint64_t sequence = 0;

  bool operator==(const LogPosition&) const = default;
};

// The state that a server persists across a restart. Later releases must be able to read its JSON
// form, which is described in docs/operations.md.
struct SavedState {
  protocol::Timestamp save_time = 0;
  core::HybridClock::ClockReading clock;
  std::size_t instance_count = 0;
  std::uint64_t keys_digest = 0;  // A digest of the listed instances' keys.
  // Each `clear_timestamp` is the timestamp up to which an instance's restored state is cleared.
  std::map<protocol::InstanceKey, core::AdminState> admin_states;
  // `log_position` is set only in the state directory. Release 0.2.0 drops the field, which
  // invalidates the log.
  std::optional<LogPosition> log_position;
  // The clock of the log record that last replaced each key. encode_state() omits
  // `replayed_clocks`.
  std::map<protocol::InstanceKey, core::HybridClock::ClockReading> replayed_clocks;

  // Replaces the admin state of each key in the log record `record`.
  void replay_record(SavedState record);
  // Returns the clock reading at which the state of `key` was saved.
  [[nodiscard]] core::HybridClock::ClockReading get_clock(const protocol::InstanceKey& key) const;

  [[nodiscard]] std::string encode_state() const;
  // Throws protocol::MalformedInput if `json_text` is not a valid saved state.
  static SavedState decode_state(std::string_view json_text);
};

// Returns `override` as a JSON object.
std::string encode_override(const core::Override& override);

}  // namespace eurekapeer::node
