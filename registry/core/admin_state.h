#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "registry/core/hybrid_clock.h"
#include "registry/core/principal.h"

namespace eurekapeer::core {

using protocol::Status;

// The principal, wall time (on the accepting server) and reason of a change.
struct Attribution {
  Principal principal;
  protocol::Timestamp time = 0;
  std::string reason;

  auto operator<=>(const Attribution&) const = default;
};

// The latest admin change to an instance's status.
struct Override {
  enum class Kind : std::uint8_t {
    none,   // The override was never set, or was removed.
    set,    // `status` applies until the override is removed.
    reset,  // The override was removed; `status` applies until the client registers again.
  };

  HlcTimestamp timestamp = 0;
  Kind kind = Kind::none;
  Status status = Status::unknown;
  Attribution attribution;
  // Whether a Java peer sent the override, in which case the other Java peers also have it.
  bool is_from_java = false;

  auto operator<=>(const Override&) const = default;
};

// The latest edit of one metadata key.
struct MetadataEdit {
  // `hash_metadata_value()` never returns `kUnknownHash`.
  static constexpr std::uint64_t kUnknownHash = 2;

  HlcTimestamp timestamp = 0;
  std::optional<std::string> value;  // `value` is empty once the client has changed the key.
  std::uint64_t replaced_value_hash =
      0;  // `hash_metadata_value()` of the client's value at the time of the edit.
  Attribution attribution;

  // Returns whether `client_metadata` still has the replaced value for `key`.
  [[nodiscard]] bool matches_client_value(const protocol::Metadata& client_metadata,
                                          const std::string& key) const;

  auto operator<=>(const MetadataEdit&) const = default;
};

// While a hold's `ttl` lasts, the instance at `address` is listed as STARTING instead of UP,
// because its operator reports that it cannot serve. A hold expires unless it is renewed.
struct Hold {
  HlcTimestamp timestamp = 0;
  bool is_released =
      false;  // Each peer releases an expired hold itself, so a release wins a `timestamp` tie.
  Duration ttl{};
  std::string address;  // An instance with the same id at another address is not held.
  Attribution attribution;

  [[nodiscard]] bool is_active() const { return timestamp != 0 && !is_released; }
  [[nodiscard]] HlcTimestamp get_expiry_timestamp() const { return timestamp + ttl.count(); }

  auto operator<=>(const Hold&) const = default;
};

// Java peers do not support holds, so they receive the resulting status, with `kHeldMetadataKey` in
// the metadata.
inline constexpr std::string_view kHeldMetadataKey = "eurekapeer.held";

// The admin changes to an instance. They are stored separately from the registration, so that they
// survive an eviction. Each part is a last-writer-wins register.
struct AdminState {
  Override override;
  std::map<std::string, MetadataEdit> edits;
  // The timestamp of the latest cancellation, which cleared all earlier admin state.
  HlcTimestamp clear_timestamp = 0;
  Hold hold;

  [[nodiscard]] bool empty() const { return !is_persistent() && hold.timestamp == 0; }
  // Returns whether there is an override or an edit. Unlike holds, these persist across restarts.
  [[nodiscard]] bool is_persistent() const { return override.timestamp != 0 || !edits.empty(); }
  // Returns the maximum timestamp of `override` and `edits`.
  [[nodiscard]] HlcTimestamp get_latest_timestamp() const;
  [[nodiscard]] std::size_t get_size_bytes() const;

  bool operator==(const AdminState&) const = default;
};

// The timestamp of state copied from a Java peer, which may be minutes old. Any state from a native
// peer supersedes such a copy.
inline constexpr HlcTimestamp kJavaCopyTimestamp = 1;

// Timestamps of different timelines are not comparable, and peers start a new timeline if they all
// restart together. `to_restored_timestamp()` therefore scales saved timestamps to below
// `kMinLiveTimestamp`, which preserves their relative order.
inline constexpr HlcTimestamp kMinLiveTimestamp = 100'000'000'000'000;

inline bool is_restored(HlcTimestamp timestamp) {
  return timestamp > kJavaCopyTimestamp && timestamp < kMinLiveTimestamp;
}

inline HlcTimestamp to_restored_timestamp(HlcTimestamp timestamp) {
  return timestamp >= kMinLiveTimestamp ? timestamp / 100 : timestamp;
}

// The merge is commutative, associative and idempotent.
AdminState merge_admin_states(AdminState lhs, AdminState rhs);

// Returns 0 if `key` is absent. Peers compare these hashes, so the algorithm is part of the peer
// protocol.
std::uint64_t hash_metadata_value(const protocol::Metadata& metadata, const std::string& key);

}  // namespace eurekapeer::core
