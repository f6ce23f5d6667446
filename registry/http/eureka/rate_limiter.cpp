#include "registry/http/eureka/rate_limiter.h"

#include <algorithm>

namespace eurekapeer::http {

using cache::ListScope;

bool RateLimiter::admit_request(const net::Request& request, ListScope scope,
                                const settings::Settings& settings) {
  const auto& limiter_settings = settings.limiter;
  if (!limiter_settings.is_enabled || scope == ListScope::vip || scope == ListScope::secure_vip)
    return true;
  const std::string_view name = request.get_header("DiscoveryIdentity-Name");
  const bool is_privileged = name == "DefaultClient" || name == "DefaultServer" ||
                             std::ranges::contains(limiter_settings.privileged_clients, name);
  if (is_privileged && !limiter_settings.should_throttle_standard_clients) return true;

  const std::scoped_lock lock(mutex_);
  const core::Instant now = clock_().steady;
  const auto acquire_token = [&](TokenBucket& bucket, int tokens_per_second) {
    if (limiter_settings.burst_size <= 0 || tokens_per_second <= 0) return true;
    const core::Duration interval = core::Duration(std::chrono::seconds(1)) / tokens_per_second;
    return bucket.try_acquire_token({interval, limiter_settings.burst_size}, now);
  };
  return acquire_token(fetch_bucket_, limiter_settings.fetch_rate) &&
         (scope != ListScope::all ||
          acquire_token(full_fetch_bucket_, limiter_settings.full_fetch_rate));
}

}  // namespace eurekapeer::http
