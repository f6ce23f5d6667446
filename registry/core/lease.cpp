#include "registry/core/lease.h"

#include <xxhash.h>

#include <algorithm>

namespace eurekapeer::core {
namespace {

using namespace std::chrono_literals;

// A gap below `kMinHeartbeatGap` indicates a retry, or one heartbeat that arrives through several
// peers.
constexpr Duration kMinHeartbeatGap = 2s;

}  // namespace

LeaseParameters::LeaseParameters(const protocol::PackedInstance& instance,
                                 Duration observed_interval, const RegistryOptions& options) {
  const auto header_fields = instance.get_header_fields();
  const std::string_view id = instance.get_key().second;
  duration_ = std::chrono::seconds(header_fields.lease_seconds);
  eviction_rank_ = XXH32(id.data(), id.size(), 0);
  is_bridged_ = header_fields.is_bridged;
  if (header_fields.renewal_seconds > 0) {
    set_interval(std::chrono::seconds(header_fields.renewal_seconds), IntervalSource::declared);
  } else if (observed_interval > 0s) {
    set_interval(std::min(observed_interval, Duration(duration_) * 4 / 5),
                 IntervalSource::observed);
  } else {
    // A client that declares a short lease and no interval must renew more often than
    // `expected_interval`.
    set_interval(std::min(options.expected_interval, Duration(duration_) * 2 / 5),
                 IntervalSource::assumed);
  }
}

void LeaseParameters::record_heartbeat_gap(Duration heartbeat_gap) {
  if (heartbeat_gap < kMinHeartbeatGap) return;
  // `interval_` decreases by at most 25% per heartbeat, because an underestimate would classify the
  // client as late.
  set_interval(
      std::min(std::max(heartbeat_gap, get_interval() * 3 / 4), Duration(duration_) * 4 / 5),
      IntervalSource::observed);
}

void LeaseParameters::set_interval(Duration interval, IntervalSource interval_source) {
  interval_ = std::chrono::ceil<decltype(interval_)>(std::clamp<Duration>(interval, 1ms, 1000h));
  interval_source_ = interval_source;
}

Duration LeaseParameters::get_observed_interval() const {
  return interval_source_ == IntervalSource::observed ? get_interval() : Duration();
}

Duration LeaseParameters::compute_ttl() const {
  const Duration duration = duration_;
  if (interval_source_ == IntervalSource::assumed) return duration;
  // If a heartbeat request times out, Spring retries four intervals after the last successful
  // heartbeat. The stock server tolerates that delay because it doubles the lease duration.
  return std::max(
      {duration, get_interval() * 5 / 2, std::min(get_interval() * 17 / 4, 2 * duration)});
}

}  // namespace eurekapeer::core
