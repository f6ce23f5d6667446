#include "operator/kube/election.h"

#include <thread>

#include "operator/kube/metrics.h"
#include "operator/kube/sleep.h"
#include "registry/base/log.h"
#include "registry/base/time_format.h"

namespace eurekapeer::kube {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

// Requests a stop after `timeout`, or as soon as a stop is requested on `parent_token`.
class Deadline {
 public:
  Deadline(const std::stop_token& parent_token, Duration timeout)
      : parent_callback_(parent_token, [this] { stop_source_.request_stop(); }),
        timer_([this, timeout](const std::stop_token& timer_token) {
          sleep_for(timeout, timer_token);
          stop_source_.request_stop();
        }) {}

  [[nodiscard]] std::stop_token get_token() const { return stop_source_.get_token(); }

 private:
  std::stop_source stop_source_;
  std::stop_callback<std::function<void()>> parent_callback_;
  std::jthread timer_;
};

}  // namespace

bool ElectionCandidate::is_holder(const Json& spec) const {
  return get_string(spec, {"holderIdentity"}) == identity_;
}

std::optional<Json> ElectionCandidate::claim_lease(const Json& spec, Instant now,
                                                   WallTime wall_time) {
  if (std::exchange(observed_spec_, spec) != spec) last_change_time_ = now;
  const bool is_available =
      get_string(spec, {"holderIdentity"}).empty() ||
      now - last_change_time_ > std::chrono::seconds(get_integer(spec, {"leaseDurationSeconds"}));
  if (!is_available && !is_holder(spec)) return std::nullopt;
  return Json{
      {"holderIdentity", identity_},
      {"leaseDurationSeconds", lease_duration_.count()},
      {"renewTime", base::format_rfc3339(wall_time, 6)},
      {"acquireTime",
       is_holder(spec) ? get_string(spec, {"acquireTime"}) : base::format_rfc3339(wall_time, 6)},
      {"leaseTransitions", get_integer(spec, {"leaseTransitions"}) + (is_holder(spec) ? 0 : 1)}};
}

Election::Election(Api api, Json lease, const std::string& identity,
                   std::chrono::seconds lease_duration)
    : api_(std::move(api)),
      lease_template_(std::move(lease)),
      candidate_(identity, lease_duration),
      lease_duration_(lease_duration) {}

void Election::run_election(const LeaderTask& leader_task, const std::stop_token& stop_token) {
  // A leader stops `term_duration` after its last renewal began, a third of `lease_duration_`
  // before another replica can acquire the lease.
  const Duration term_duration = lease_duration_ * 2 / 3;
  std::jthread leader_thread;
  Instant term_deadline;
  while (!stop_token.stop_requested()) {
    const Instant start_time = steady_clock::now();
    const Duration remaining_time = leader_thread.joinable()
                                        ? duration_cast<Duration>(term_deadline - start_time)
                                        : term_duration;
    if (try_acquire_lease(stop_token, std::min(remaining_time, term_duration / 2)))
      term_deadline = start_time + term_duration;
    if (const bool is_leader = steady_clock::now() < term_deadline;
        is_leader != leader_thread.joinable()) {
      if (is_leader) {
        base::log_info("Acquired leadership");
      } else {
        base::log_info("Lost leadership: the Lease could not be renewed within {} ms",
                       duration_cast<std::chrono::milliseconds>(term_duration).count());
      }
      leader_thread = is_leader ? std::jthread(leader_task) : std::jthread();
      metrics::set_leader(is_leader);
    }
    sleep_for(lease_duration_ / (leader_thread.joinable() ? 7 : 15), stop_token);
  }
  if (!leader_thread.joinable()) return;
  leader_thread = {};
  release_lease();
}

bool Election::try_acquire_lease(const std::stop_token& stop_token, Duration timeout) try {
  const Deadline deadline(stop_token, timeout);
  const Api api = api_.with_stop_token(deadline.get_token());
  const std::optional<Json> live_object = api.get_object(kLease, get_key(lease_template_));
  has_read_lease_ = true;
  Json lease = live_object.value_or(lease_template_);
  const auto spec =
      candidate_.claim_lease(lease["spec"], steady_clock::now(), std::chrono::system_clock::now());
  if (!spec) return false;
  lease["spec"] = *spec;
  live_object ? api.replace_object(kLease, lease) : api.create_object(kLease, lease);
  return true;
} catch (const std::exception& error) {
  const auto* api_error = dynamic_cast<const ApiError*>(&error);
  const bool is_conflict = api_error != nullptr && api_error->status == 409;
  if (!is_conflict && !stop_token.stop_requested())
    base::log_warning("Cannot acquire or renew the Lease: {}", error.what());
  return false;
}

// Clears `holderIdentity`, so that the next leader need not wait for the lease to expire.
void Election::release_lease() try {
  const Deadline deadline({}, 2s);
  const Api api = api_.with_stop_token(deadline.get_token());
  Json lease = api.get_object(kLease, get_key(lease_template_)).value_or(nullptr);
  if (!candidate_.is_holder(get_field(lease, {"spec"}))) return;
  lease["spec"]["holderIdentity"] = "";
  api.replace_object(kLease, lease);
} catch (const std::exception& error) {
  base::log_info("Cannot release the Lease, which will expire instead: {}", error.what());
}

}  // namespace eurekapeer::kube
