#include "registry/cache/cursor.h"

#include <fmt/compile.h>

#include <algorithm>

#include "registry/base/text.h"

namespace eurekapeer::cache {
namespace {

using namespace std::chrono_literals;

// `kMaxTimeMs` bounds parsed times so that their sums do not overflow.
constexpr std::uint64_t kMaxTimeMs = std::uint64_t{1} << 48;

// The low 24 bits of `timeline_id` are enough to distinguish timelines, and keep the cookie short.
std::uint64_t get_short_timeline_id(std::uint64_t timeline_id) {
  return timeline_id & 0xFFFFFF;
}

}  // namespace

Cursor::Cursor(std::uint64_t timeline_id, core::HlcTimestamp now, core::HlcTimestamp agreement_time)
    : timeline_id_(get_short_timeline_id(timeline_id)) {
  replies_.fill({.time = now, .agreement_time = agreement_time});
}

// The format is dot-separated hexadecimal numbers: the timeline, and five for each reply. Times are
// rounded down to milliseconds.
std::string Cursor::to_string() const {
  std::string cursor_text = fmt::format(FMT_COMPILE("{:x}"), timeline_id_);
  for (const Reply& reply : replies_) {
    const core::HlcTimestamp time_ms = reply.time / 1000;
    fmt::format_to(
        std::back_inserter(cursor_text), FMT_COMPILE(".{:x}.{:x}.{:x}.{:x}.{:x}"),
        absl::Uint128High64(reply.digest), absl::Uint128Low64(reply.digest), time_ms,
        std::clamp<core::HlcTimestamp>(time_ms - reply.agreement_time / 1000, 0, time_ms),
        reply.is_followed_by_gap ? 1 : 0);
  }
  return cursor_text;
}

std::optional<Cursor> Cursor::from_string(std::string_view cursor_text) {
  bool is_valid = true;
  const auto read_field = [&](std::uint64_t max_value = UINT64_MAX) {
    const auto [digits, remaining_text] = text::split_once(cursor_text, '.');
    const auto number = text::to_number<std::uint64_t>(digits, 16);
    cursor_text = remaining_text;
    is_valid = is_valid && number && *number <= max_value;
    return is_valid ? *number : 0;
  };
  Cursor cursor(read_field(), 0, 0);
  for (Reply& reply : cursor.replies_) {
    const std::uint64_t digest_high_bits = read_field();
    reply.digest = absl::MakeUint128(digest_high_bits, read_field());
    const std::uint64_t time_ms = read_field(kMaxTimeMs);
    reply.time = static_cast<core::HlcTimestamp>(time_ms * 1000);
    reply.agreement_time = static_cast<core::HlcTimestamp>((time_ms - read_field(time_ms)) * 1000);
    reply.is_followed_by_gap = read_field(1) == 1;
  }
  return is_valid && cursor_text.empty() ? std::optional(cursor) : std::nullopt;
}

void Cursor::record_receipt(std::uint64_t timeline_id, core::HlcTimestamp now) {
  if (std::exchange(timeline_id_, get_short_timeline_id(timeline_id)) != timeline_id_) {
    for (Reply& reply : replies_) {
      reply.time = now;
      reply.agreement_time = 0;
    }
  }
  // A full fetch follows its delta immediately, so either of the two intervals may be near zero.
  const core::Duration interval = std::max({core::Duration(replies_[1].time - replies_[0].time),
                                            get_last_reply_interval(), core::Duration(1s)});
  Reply& last_reply = replies_.back();
  last_reply.is_followed_by_gap = core::Duration(now - last_reply.time) > interval * 7 / 4;
}

void Cursor::add_reply(const Reply& reply) {
  std::shift_left(replies_.begin(), replies_.end(), 1);
  replies_.back() = reply;
}

}  // namespace eurekapeer::cache
