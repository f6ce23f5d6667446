#include "operator/peers/keyring.h"

#include <algorithm>
#include <cassert>

#include "registry/base/text.h"
#include "registry/base/time_format.h"
#include "registry/base/unicode.h"

namespace eurekapeer::peers {
namespace {

constexpr const char* kGenerationKey = "eurekapeer.io/generation";
constexpr const char* kRotatedKey = "eurekapeer.io/rotated";
constexpr const char* kEstablishedKey = "eurekapeer.io/established";

// Without `kMaxRemovedUserCount`, the passwords of short-lived preview namespaces would fill the
// Secret.
constexpr std::size_t kMaxRemovedUserCount = 1000;

}  // namespace

Keyring::Keyring(const Json& secret) {
  for (const auto& [key, stored_password] : kube::decode_secret_data(secret)) {
    // A settings file cannot contain invalid UTF-8, so no peer has ever accepted this password.
    if (!unicode::is_valid_utf8(stored_password)) continue;
    const auto [user, stage] = text::split_once(key, '.');
    Password& password = users_[std::string(user)];
    (stage.empty() ? password.current : (stage == "next" ? password.next : password.previous)) =
        text::trim_whitespace(stored_password);
  }
  const Json& annotations = kube::get_field(secret, {"metadata", "annotations"});
  generation_ =
      text::to_number<std::int64_t>(kube::get_string(annotations, {kGenerationKey})).value_or(0);
  rotation_time_ = kube::parse_timestamp(kube::get_string(annotations, {kRotatedKey}))
                       .value_or(kube::WallTime());
  is_established_ = annotations.contains(kEstablishedKey);
}

void Keyring::reconcile_passwords(const DesiredState& desired_state, kube::WallTime now,
                                  const std::function<std::string()>& generate_password) {
  if (users_.empty()) generation_ = desired_state.generation;
  for (auto& [user, password] : users_) {
    if (now >= rotation_time_ + desired_state.overlap_duration) password.previous.clear();
  }
  // Peers accept at most two passwords, so a new rotation waits until the previous rotation ends.
  const bool can_rotate = !is_rotating() && !is_overlapping();
  for (const std::string& user : desired_state.users) {
    Password& password = users_[user];
    const auto custom_iterator = desired_state.custom_passwords.find(user);
    const bool has_custom_password = custom_iterator != desired_state.custom_passwords.end();
    if (password.current.empty()) {
      password.current = has_custom_password ? custom_iterator->second : generate_password();
    } else if (can_rotate && (has_custom_password ? custom_iterator->second != password.current
                                                  : desired_state.generation > generation_)) {
      password.next = has_custom_password ? custom_iterator->second : generate_password();
    }
  }
  const bool is_new_generation = can_rotate && desired_state.generation > generation_;
  if (is_new_generation) generation_ = desired_state.generation;
  // A user that is added again must not get a password from before a rotation.
  if (!is_new_generation && users_.size() <= desired_state.users.size() + kMaxRemovedUserCount)
    return;
  std::erase_if(users_,
                [&](const auto& user) { return !desired_state.users.contains(user.first); });
}

void Keyring::confirm_delivery(kube::WallTime now) {
  for (auto& [user, password] : users_) {
    if (password.next.empty()) continue;
    password = {.current = password.next, .previous = password.current};
    rotation_time_ = now;
  }
}

net::BasicCredentials Keyring::get_login(const std::string& user) const {
  const auto iterator = users_.find(user);
  return {user, iterator == users_.end() ? "" : iterator->second.current};
}

std::pair<std::string, std::string> Keyring::get_accepted_passwords(const std::string& user) const {
  assert(users_.contains(user));
  const Password& password = users_.at(user);
  if (password.next.empty()) return {password.current, password.previous};
  return {password.next, password.current};
}

Json Keyring::to_secret(Json secret) const {
  Properties secret_data;
  for (const auto& [user, password] : users_) {
    secret_data.insert({{user, password.current},
                        {user + ".next", password.next},
                        {user + ".previous", password.previous}});
  }
  std::erase_if(secret_data,
                [](const auto& key_and_password) { return key_and_password.second.empty(); });
  Json& annotations = secret["metadata"]["annotations"];
  annotations[kGenerationKey] = std::to_string(generation_);
  annotations[kRotatedKey] = base::format_rfc3339(rotation_time_);
  if (is_established_) annotations[kEstablishedKey] = "true";
  return kube::set_secret_data(std::move(secret), secret_data);
}

bool Keyring::has_password(std::string Password::* stage) const {
  return std::ranges::any_of(users_,
                             [&](const auto& user) { return !(user.second.*stage).empty(); });
}

kube::ObjectKey make_keyring_key(const kube::ObjectKey& cluster) {
  return {cluster.ns, cluster.name + "-passwords"};
}

}  // namespace eurekapeer::peers
