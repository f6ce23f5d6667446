#pragma once

#include <map>
#include <string>
#include <vector>

#include "registry/core/record.h"

namespace eurekapeer::node {

// Detects instance ids that several clients use. Such an instance repeatedly returns to a previous
// address, which every peer observes; an instance that only moved does not. Not thread-safe.
class IdConflicts {
 public:
  // Call for each change of a listed instance.
  void record_change(const core::Record& previous_record, const core::Record& current_record,
                     core::Instant now);

  // Returns whether another client registered `key` within `kMoveRetention`, displacing the client
  // at `sender_address`. The displaced client must re-register, as its heartbeats would renew the
  // other client's lease.
  [[nodiscard]] bool is_displaced(core::InstanceKeyView key, std::string_view sender_address) const;

  // Call for each registration. Heartbeats from `sender_address` are then accepted again.
  void record_registration(core::InstanceKeyView key, std::string_view sender_address);

  void purge_expired_moves(core::Instant now);

  // Returns each conflicting instance key with the addresses that registered it.
  [[nodiscard]] std::map<core::InstanceKey, std::vector<std::string>> get_conflicts() const;

 private:
  struct MoveHistory {
    std::vector<std::string> addresses;
    std::string displaced_address;  // The source address of the id's previous client.
    bool has_returned = false;
    core::Instant last_move_time;
  };

  std::map<core::InstanceKey, MoveHistory, std::less<>> move_histories_;
};

// Returns the address from which the registration in `record` was sent.
std::string_view get_registration_address(const core::Record& record);

}  // namespace eurekapeer::node
