#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "operator/resources/peer_set.h"

namespace eurekapeer::peers {

// The users that every mesh has. `monitor` is read-only, because its password is sent to pod
// addresses, which other workloads may reuse. `mesh` is the peers' signing key, not a login.
inline constexpr const char* kAdminUser = "admin";
inline constexpr const char* kClientUser = "client";
inline constexpr const char* kBridgeUser = "bridge";
inline constexpr const char* kMonitorUser = "monitor";
inline constexpr const char* kMeshKeyName = "mesh";

// A mesh's passwords, as stored in its `-passwords` Secret. Rotation has three steps, so that no
// client fails authentication: peers accept the next passwords, clients receive them, and after
// `overlap_duration` peers reject the previous passwords. Does no I/O.
class Keyring {
 public:
  struct DesiredState {
    std::set<std::string> users;
    Properties custom_passwords;  // User-supplied passwords, keyed by user name.
    std::int64_t generation = 0;
    std::chrono::seconds overlap_duration{};
  };

  // `secret` may be null.
  explicit Keyring(const Json& secret);

  // Adds missing users, ends an expired overlap, and starts a requested rotation. A user missing
  // from `desired_state.users` is retained until `desired_state.generation` increases or
  // `kMaxRemovedUserCount` is exceeded.
  void reconcile_passwords(const DesiredState& desired_state, kube::WallTime now,
                           const std::function<std::string()>& generate_password);

  // Promotes each `next` password to `current`. Requires that every peer has loaded the passwords
  // of `get_accepted_passwords()`.
  void confirm_delivery(kube::WallTime now);

  [[nodiscard]] net::BasicCredentials get_login(const std::string& user) const;

  // Returns the newest password of `user`, and the older password or an empty string. Requires that
  // `user` exists.
  [[nodiscard]] std::pair<std::string, std::string> get_accepted_passwords(
      const std::string& user) const;

  [[nodiscard]] bool is_rotating() const { return has_password(&Password::next); }
  [[nodiscard]] bool is_overlapping() const { return has_password(&Password::previous); }
  [[nodiscard]] kube::WallTime get_rotation_time() const { return rotation_time_; }

  // Returns whether any set of the mesh has ever been ready.
  [[nodiscard]] bool is_established() const { return is_established_; }
  void mark_established() { is_established_ = true; }

  // Returns `secret` with the keyring written into its data and annotations.
  [[nodiscard]] Json to_secret(Json secret) const;

 private:
  struct Password {
    std::string current;
    std::string next;
    std::string previous;
  };

  [[nodiscard]] bool has_password(std::string Password::* stage) const;

  std::map<std::string, Password> users_;
  std::int64_t generation_ = 0;
  kube::WallTime rotation_time_;
  bool is_established_ = false;
};

// Returns the key of the passwords Secret. That Secret has no owner and outlives the sets, so that
// client passwords stay valid after a reinstall.
kube::ObjectKey make_keyring_key(const kube::ObjectKey& cluster);

}  // namespace eurekapeer::peers
