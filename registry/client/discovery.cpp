#include "registry/client/discovery.h"

#include <fmt/format.h>

namespace eurekapeer::client {

Discovery::Discovery(Connection& connection, const Options& options, ErrorCallback on_error)
    : connection_(connection),
      on_error_(std::move(on_error)),
      balancer_(options.zone),
      mirror_([this](const protocol::Instance& changed_instance) {
        changes_.push_back(changed_instance);
      }) {
  if (options.interval.count() <= 0)
    throw std::invalid_argument(fmt::format(
        "options.interval must be positive, not {} ms",
        std::chrono::duration_cast<std::chrono::milliseconds>(options.interval).count()));
  refresh_instances();
  refresher_.emplace([this, interval = options.interval, is_first_run = true]() mutable {
    if (!std::exchange(is_first_run, false)) refresh_instances();
    return interval;
  });
}

std::optional<protocol::Instance> Discovery::choose(std::string_view app) {
  const std::scoped_lock lock(mutex_);
  return balancer_.choose_instance(app);
}

void Discovery::refresh_instances() {
  const CallResult<> result = mirror_.refresh(connection_);
  if (!result && on_error_) on_error_("cannot fetch the registry: " + result.error().message);
  // Applies all `changes_` under one lock of `mutex_`, so that an app whose instances are replaced
  // never appears empty.
  const std::scoped_lock lock(mutex_);
  for (const protocol::Instance& changed_instance : std::exchange(changes_, {}))
    balancer_.update_instance(changed_instance);
}

}  // namespace eurekapeer::client
