#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "registry/core/usage.h"
#include "registry/net/server/http.h"
#include "registry/node/caller_table.h"
#include "registry/node/operations.h"
#include "registry/settings/settings.h"

namespace eurekapeer::http {

enum class Permission {
  read,
  inspect,  // Allows reading server-wide data, which a view cannot filter.
  write,
  replicate,
  administer,
};

// The identity and permissions of a request's caller.
class AuthContext {
 public:
  // If `request` has no valid login, `settings.auth.anonymous` determines the permissions.
  AuthContext(const net::Request& request, const settings::Settings& settings);

  // Returns a 401 or 403 response, or nullopt if the caller has `permission`. `app` is the target
  // of a write.
  [[nodiscard]] std::optional<net::Response> check_access(Permission permission,
                                                          std::string_view app = {}) const;

  // Returns the login name, or an empty string for an anonymous caller.
  [[nodiscard]] std::string_view get_name() const { return user_ != nullptr ? claimed_name_ : ""; }

  // Returns the user name even if the password is wrong, so that the caller table can attribute the
  // failure.
  [[nodiscard]] std::string_view get_claimed_name() const { return claimed_name_; }
  [[nodiscard]] node::RequestInfo make_request_record(const net::Request& request,
                                                      std::string_view address) const;

  // Returns the user's `max_instances` and `max_bytes`, or `kUnlimitedQuota` for an anonymous
  // caller.
  [[nodiscard]] core::Quota get_quota() const;

  // The returned reference is valid for the lifetime of the constructor's `settings`.
  [[nodiscard]] const protocol::ViewFilter& get_view_filter() const { return *view_filter_; }

  // Returns whether the caller is restricted to modifying the instances that its login owns.
  [[nodiscard]] bool is_confined() const { return user_ != nullptr && user_->is_confined; }

 private:
  [[nodiscard]] bool has_permission(Permission permission, std::string_view app) const;

  // `claimed_name_` is empty unless the request names a configured user: any other name could be a
  // password entered in the wrong field.
  std::string_view claimed_name_;
  bool is_login_invalid_ = false;
  bool uses_previous_password_ = false;
  const settings::User* user_ = nullptr;
  const protocol::ViewFilter* view_filter_ = &node::kInsideNetworkFilter;
  settings::AnonymousAccess anonymous_access_;
};

// Returns whether `request` uses plain HTTP although `settings.tls.is_tls_only` is set and the
// server has TLS keys.
bool is_missing_required_tls(const net::Request& request, const settings::Settings& settings);
net::Response make_tls_required_response();

}  // namespace eurekapeer::http
