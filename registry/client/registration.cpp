#include "registry/client/registration.h"

#include <fmt/format.h>

#include "registry/base/text.h"
#include "registry/protocol/decode.h"

namespace eurekapeer::client {

using namespace std::chrono_literals;

protocol::Instance instance_at(std::string_view app, const std::string& ip, std::uint16_t port) {
  const std::string service_name = text::to_lower(app);
  return {.app = protocol::normalize_app_name(app),
          .id = fmt::format("{}:{}:{}", ip, service_name, port),
          .ip = ip,
          .vip = service_name,
          .secure_vip = service_name,
          .host_name = ip,
          .port = {port, true}};
}

Registration::Registration(Connection& connection, protocol::Instance instance,
                           ErrorCallback on_error)
    : connection_(connection),
      instance_(std::move(instance)),
      on_error_(std::move(on_error)),
      status_(instance_.server_fields.status) {
  protocol::validate_names(instance_);
  if (instance_.renewal_seconds <= 0) instance_.renewal_seconds = protocol::kDefaultRenewalSeconds;
  renewer_.emplace([this] { return renew_registration(); });
}

Registration::~Registration() {
  renewer_.reset();
  // Cancels even if `is_registered_` is false, because the server may have applied a registration
  // whose reply was lost.
  const CallResult<> result = connection_.cancel_registration(instance_.app, instance_.id);
  if (!is_not_found(result)) report_failure("cancel", result);
}

void Registration::set_status(protocol::Status status) {
  if (status_.exchange(status) != status) renewer_->interrupt_wait();
}

std::chrono::milliseconds Registration::renew_registration() {
  const std::chrono::seconds renewal_interval(instance_.renewal_seconds);
  const protocol::Status status = status_;
  if (std::exchange(instance_.server_fields.status, status) != status) is_registered_ = false;
  if (is_registered_) {
    const CallResult<> result = connection_.send_heartbeat(instance_);
    if (!is_not_found(result)) {
      report_failure("renew", result);
      return renewal_interval;
    }
  }
  // A registry keeps the registration with the later timestamp, so `last_dirty_timestamp` must
  // increase even if the local clock steps back.
  const protocol::Timestamp now = std::chrono::system_clock::now().time_since_epoch() / 1ms;
  instance_.last_dirty_timestamp = std::max(now, instance_.last_dirty_timestamp + 1);
  const CallResult<> result = connection_.register_instance(instance_);
  report_failure("register", result);
  is_registered_ = result.has_value();
  return is_registered_ ? renewal_interval : std::min(renewal_interval, 5s);
}

void Registration::report_failure(std::string_view operation, const CallResult<>& result) const {
  if (result || !on_error_) return;
  on_error_(fmt::format("cannot {} {}: {}", operation, text::quote_text(instance_.id),
                        result.error().message));
}

}  // namespace eurekapeer::client
