#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "registry/base/token_bucket.h"
#include "registry/core/time.h"
#include "registry/node/health_tracker.h"

namespace eurekapeer::node {

// Buffers rate-limited audit lines, formatted as key="value" pairs, for the log. Thread-safe.
class AuditLog {
 public:
  using Fields = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  // Each kind has a separate rate limit, so that a burst of one kind cannot suppress the lines of
  // another.
  enum class Kind { status, metadata, login_failure };

  // Omits the `fields` whose value is empty.
  void add_line(Kind line_kind, std::string_view action, Fields fields, core::Instant now);

  // Returns the lines added since the last call, and at most every 10 s a line with
  // `dropped_count_`.
  std::vector<LogLine> pop_lines(core::Instant now);

 private:
  std::mutex mutex_;
  std::vector<LogLine> lines_;
  std::map<Kind, base::TokenBucket<core::Instant>> buckets_;
  std::uint64_t dropped_count_ = 0;
  core::Instant next_drop_report_time_;
};

}  // namespace eurekapeer::node
