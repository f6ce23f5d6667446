#pragma once

#include <mutex>

#include "registry/base/token_bucket.h"
#include "registry/cache/list_index.h"
#include "registry/net/server/http.h"
#include "registry/settings/settings.h"

namespace eurekapeer::http {

// The stock server's rate limiter for list requests. Thread-safe.
class RateLimiter {
 public:
  explicit RateLimiter(core::Clock clock) : clock_(std::move(clock)) {}

  bool admit_request(const net::Request& request, cache::ListScope scope,
                     const settings::Settings& settings);

 private:
  using TokenBucket = base::TokenBucket<core::Instant>;

  core::Clock clock_;
  std::mutex mutex_;
  TokenBucket fetch_bucket_;
  TokenBucket full_fetch_bucket_;
};

}  // namespace eurekapeer::http
