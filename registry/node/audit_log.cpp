#include "registry/node/audit_log.h"

#include <fmt/format.h>

namespace eurekapeer::node {
namespace {

using namespace std::chrono_literals;

// Unauthenticated clients can cause login failures, so `kLoginFailureRate` is lower than
// `kLineRate`.
constexpr base::TokenBucket<core::Instant>::Rate kLoginFailureRate{1s, 50};
constexpr base::TokenBucket<core::Instant>::Rate kLineRate{50ms, 1000};

}  // namespace

void AuditLog::add_line(Kind line_kind, std::string_view action, Fields fields, core::Instant now) {
  const std::scoped_lock lock(mutex_);
  if (!buckets_[line_kind].try_acquire_token(
          line_kind == Kind::login_failure ? kLoginFailureRate : kLineRate, now)) {
    ++dropped_count_;
    return;
  }
  std::string line = fmt::format("audit action={}", action);
  for (const auto& [field_name, field_value] : fields) {
    if (!field_value.empty())
      line += fmt::format(" {}={:?}", field_name, field_value.substr(0, 400));
  }
  lines_.push_back({line_kind == Kind::login_failure, std::move(line), true});
}

std::vector<LogLine> AuditLog::pop_lines(core::Instant now) {
  const std::scoped_lock lock(mutex_);
  if (dropped_count_ > 0 && now >= next_drop_report_time_) {
    lines_.push_back(
        {true, fmt::format("audit action=lines-dropped count={}", std::exchange(dropped_count_, 0)),
         true});
    next_drop_report_time_ = now + 10s;
  }
  return std::exchange(lines_, {});
}

}  // namespace eurekapeer::node
