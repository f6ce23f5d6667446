#include "operator/peers/secret_distributor.h"

#include <algorithm>
#include <set>

namespace eurekapeer::peers {
namespace {

// `kMaxChecksPerPass` applies separately to Secrets whose last write failed and to Secrets whose
// last write succeeded.
constexpr int kMaxChecksPerPass = 20;
constexpr std::chrono::seconds kMinRecheckInterval{2};

}  // namespace

std::map<std::string, SpecError> SecretDistributor::distribute_secrets(
    const std::vector<Json>& secrets, kube::Instant now) {
  std::set<kube::ObjectKey> desired_keys;
  std::vector<std::pair<WriteAttempt*, const Json*>> unchanged_secrets;
  for (const Json& secret : secrets) {
    WriteAttempt& last_attempt = attempts_[*desired_keys.insert(kube::get_key(secret)).first];
    const std::string fingerprint = kube::compute_fingerprint(secret.dump());
    if (last_attempt.fingerprint != fingerprint) {
      last_attempt = {fingerprint, now, write_secret(secret)};
    } else if (now - last_attempt.attempt_time >= kMinRecheckInterval) {
      unchanged_secrets.emplace_back(&last_attempt, &secret);
    }
  }
  std::erase_if(attempts_, [&](const auto& attempt_entry) {
    return !desired_keys.contains(attempt_entry.first);
  });

  std::ranges::stable_sort(unchanged_secrets, {}, [](const auto& attempt_entry) {
    return attempt_entry.first->attempt_time;
  });
  std::map<bool, int> check_counts;
  for (const auto& [last_attempt, secret] : unchanged_secrets) {
    if (++check_counts[last_attempt->result.has_value()] > kMaxChecksPerPass) continue;
    *last_attempt = {last_attempt->fingerprint, now, write_secret(*secret)};
  }

  std::map<std::string, SpecError> faults;
  for (const auto& [key, last_attempt] : attempts_) {
    if (!last_attempt.result) faults.emplace(key.ns, last_attempt.result.error());
  }
  return faults;
}

SpecResult<void> SecretDistributor::write_secret(const Json& secret) try {
  const auto result = applier_.ensure_object(kube::kSecret, secret);
  if (result) return {};
  return make_spec_error(result.error().is_other_release ? "NameTaken" : "Refused",
                         result.error().message);
} catch (const kube::ApiError& error) {
  // 404 means a deleted namespace, and 500 a failed admission webhook of that namespace.
  if (!error.is_rejection() && error.status != 404 && error.status != 500) throw;
  return make_spec_error("Refused", error.what());
}

}  // namespace eurekapeer::peers
