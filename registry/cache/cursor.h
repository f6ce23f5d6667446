#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "registry/cache/digest_history.h"
#include "registry/core/hybrid_clock.h"

namespace eurekapeer::cache {

// Identifies the content of a caller's cache. The caller stores it as a cookie, so the server is
// stateless, and any peer can continue from the cursor.
//
// A client stores the cookie before it reads the body, which may then be truncated. The cursor
// therefore describes the last three replies, and a delta must be correct after any of them.
class Cursor {
 public:
  // The list that a server returned in one reply.
  struct Reply {
    ListDigest digest = 0;  // `digest` is 0 if the cache's content is unknown.
    core::HlcTimestamp time = 0;
    // The last time at which the lists of all peers matched the server's list.
    core::HlcTimestamp agreement_time = 0;
    // The caller missed its next fetch. A client with several URLs keeps one cookie per host, so it
    // may have received another peer's list that this cursor does not describe.
    bool is_followed_by_gap = false;
  };

  // Creates the cursor of a caller that sent none. `timeline_id` identifies the clock of all times.
  Cursor(std::uint64_t timeline_id, core::HlcTimestamp now, core::HlcTimestamp agreement_time);

  // Returns `std::nullopt` if `cursor_text` is not in the format of `to_string()`.
  static std::optional<Cursor> from_string(std::string_view cursor_text);
  [[nodiscard]] std::string to_string() const;

  // Call once on receipt, with the server's timeline and time. Records a missed fetch, and discards
  // the times of another timeline.
  void record_receipt(std::uint64_t timeline_id, core::HlcTimestamp now);

  // Appends `reply` and discards the oldest reply.
  void add_reply(const Reply& reply);

  // Returns the last three replies, oldest first.
  [[nodiscard]] std::span<const Reply> get_replies() const { return replies_; }

  // Returns the time between the last two replies.
  [[nodiscard]] core::Duration get_last_reply_interval() const {
    return core::Duration(replies_[2].time - replies_[1].time);
  }

 private:
  std::uint64_t timeline_id_;
  std::array<Reply, 3> replies_;
};

}  // namespace eurekapeer::cache
