#pragma once

#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "registry/base/text.h"
#include "registry/base/unicode.h"
#include "registry/http/access.h"
#include "registry/node/callers.h"

namespace eurekapeer::http {

using SettingsPtr = std::shared_ptr<const settings::Settings>;

// The inputs of a route handler. A deferred handler may copy the context.
struct RequestContext {
  const net::Request& request;
  node::Node& node;
  node::CallerTable& callers;
  node::AuditLog& audit_log;
  const core::Clock& clock;
  SettingsPtr settings;
  AuthContext caller;
  std::string address;  // The caller's address.

  // `app` and `id` are the decoded path parameters. For VIP routes, `id` is the VIP.
  std::string app;
  std::string id;
  net::QueryParameters query;

  [[nodiscard]] core::InstanceKeyView get_key() const { return {app, id}; }

  // Records `request` in `callers`, and a login failure also in `audit_log`.
  void record_request(bool is_renewal = false) const {
    node::RequestInfo request_info = caller.make_request_record(request, address);
    request_info.is_renewal = is_renewal;
    const core::Instant now = clock().steady;
    callers.record_request(request_info, now);
    if (!request_info.is_login_failure) return;
    audit_log.add_line(node::AuditLog::Kind::login_failure, "login-refused",
                       {{"login", request_info.login}, {"from", address}}, now);
  }

  // Returns whether `request.body` exceeds 32 KiB. Parsing such a body on an event loop would delay
  // other requests.
  [[nodiscard]] bool has_large_body() const { return request.body.size() > 32'768; }

  [[nodiscard]] node::Sender make_sender(
      core::WriteSource source = core::WriteSource::client) const {
    return {source,
            caller.get_name(),
            address,
            caller.get_quota(),
            {},
            caller.is_confined(),
            &caller.get_view_filter()};
  }

  // Returns the caller's view filter if it is restricted, and otherwise `kAllNetworksFilter`.
  [[nodiscard]] const protocol::ViewFilter& get_widest_view_filter() const {
    return caller.get_view_filter().is_restricted() ? caller.get_view_filter()
                                                    : node::kAllNetworksFilter;
  }

  [[nodiscard]] std::optional<std::string_view> find_parameter(std::string_view name) const {
    for (const auto& [key, value] : query) {
      if (key == name) return value;
    }
    return std::nullopt;
  }
};

// Returns `sender` with `reason` set. Fails if `reason` exceeds 400 bytes or is not valid UTF-8.
inline std::expected<node::Sender, std::string> attach_reason(
    node::Sender sender, std::optional<std::string_view> reason) {
  sender.reason = text::trim_whitespace(reason.value_or(""));
  if (sender.reason.size() > 400 || !unicode::is_valid_utf8(sender.reason))
    return std::unexpected("parameter 'reason' must be valid UTF-8 of at most 400 bytes; got " +
                           std::to_string(sender.reason.size()) +
                           " bytes: " + text::quote_text(sender.reason));
  return sender;
}

}  // namespace eurekapeer::http
