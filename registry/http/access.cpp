#include "registry/http/access.h"

#include <fmt/format.h>

#include <algorithm>

#include "registry/base/crypto.h"
#include "registry/base/text.h"
#include "registry/protocol/instance.h"

namespace eurekapeer::http {

using settings::AnonymousAccess;
using settings::Role;

AuthContext::AuthContext(const net::Request& request, const settings::Settings& settings)
    : anonymous_access_(settings.auth.anonymous.value_or(AnonymousAccess::none)) {
  const auto& users = settings.auth.users;
  const auto login = users.empty()
                         ? std::nullopt
                         : net::BasicCredentials::from_header(request.get_header("Authorization"));
  if (!login) return;
  is_login_invalid_ = true;
  const auto iterator = users.find(login->user);
  if (iterator == users.end()) return;
  claimed_name_ = iterator->first;
  const settings::User& user = iterator->second;
  const bool is_current_password = base::is_equal_constant_time(login->password, user.password);
  if (login->password.empty() ||
      !(is_current_password ||
        base::is_equal_constant_time(login->password, user.previous_password))) {
    return;
  }
  user_ = &user;
  view_filter_ = &user.view_filter;
  is_login_invalid_ = false;
  uses_previous_password_ = !is_current_password;
}

node::RequestInfo AuthContext::make_request_record(const net::Request& request,
                                                   std::string_view address) const {
  const std::string_view identity = request.get_header("DiscoveryIdentity-Name");
  return {.login = claimed_name_,
          .address = address,
          .client = identity.empty() ? request.get_header("User-Agent") : identity,
          .version = identity.empty() ? "" : request.get_header("DiscoveryIdentity-Version"),
          .uses_tls = request.is_tls,
          .uses_previous_password = uses_previous_password_,
          .is_login_failure = is_login_invalid_};
}

bool AuthContext::has_permission(Permission permission, std::string_view app) const {
  if (user_ == nullptr) {
    return anonymous_access_ == AnonymousAccess::write ||
           (anonymous_access_ == AnonymousAccess::read && permission <= Permission::inspect);
  }
  switch (permission) {
    case Permission::read: return true;
    case Permission::inspect: return !view_filter_->is_restricted();
    case Permission::write:
      return user_->role >= Role::peer ||
             (user_->role == Role::client && protocol::matches_any_app_pattern(user_->apps, app));
    case Permission::replicate: return user_->role >= Role::peer;
    case Permission::administer: break;
  }
  return user_->role == Role::admin;
}

std::optional<net::Response> AuthContext::check_access(Permission permission,
                                                       std::string_view app) const {
  if (has_permission(permission, app)) return std::nullopt;
  if (user_ == nullptr) {
    return net::Response{.status = 401, .headers = "WWW-Authenticate: Basic realm=\"eureka\"\r\n"};
  }
  const auto describe_denial = [&]() -> std::string {
    if (permission == Permission::inspect)
      return "has a restricted view, and this route requires an unrestricted one";
    if (user_->role == Role::reader) return "has the read-only role reader";
    if (permission == Permission::write)
      return "has no write permission for app or VIP " + text::quote_text(app);
    return permission == Permission::replicate ? "does not have the role peer or admin"
                                               : "does not have the role admin";
  };
  return net::Response::make_text(
      403, fmt::format("access denied: user {} {}", claimed_name_, describe_denial()));
}

core::Quota AuthContext::get_quota() const {
  if (user_ == nullptr) return core::kUnlimitedQuota;
  return {user_->max_instances.value_or(core::kUnlimitedQuota.instance_count),
          user_->max_bytes.value_or(core::kUnlimitedQuota.size_bytes)};
}

bool is_missing_required_tls(const net::Request& request, const settings::Settings& settings) {
  return settings.tls.is_tls_only && !request.is_tls && settings.has_server_keys();
}

net::Response make_tls_required_response() {
  return net::Response::make_text(403, "TLS required: use the TLS port (eurekapeer.tls.only)");
}

}  // namespace eurekapeer::http
