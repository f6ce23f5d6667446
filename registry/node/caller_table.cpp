#include "registry/node/caller_table.h"

#include <functional>

namespace eurekapeer::node {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxNameLength = 40;

// A gap below `kMinFetchInterval` is between a delta and the full fetch that follows it.
constexpr core::Duration kMinFetchInterval = 250ms;

// `kCursorTimeTolerance` allows for a cursor's time being rounded to milliseconds and read after
// the table's time.
constexpr core::Duration kCursorTimeTolerance = 5ms;

}  // namespace

CallerTable::Shard& CallerTable::get_shard(std::string_view address) {
  return shards_.at(std::hash<std::string_view>()(address) % kShardCount);
}

// Unauthenticated clients can cause login failures, so their entries may fill only a quarter of a
// shard.
CallerTable::Entry* CallerTable::find_or_add_entry(Shard& shard, const RequestInfo& request_info,
                                                   core::Instant now) {
  const auto iterator = shard.entries.find(Key(request_info.login, request_info.address));
  if (iterator != shard.entries.end()) return iterator->second.get();
  if (shard.entries.size() >=
      kMaxCallerCount / kShardCount / (request_info.is_login_failure ? 4 : 1)) {
    if (!request_info.is_login_failure) complete_start_time_ = now;
    return nullptr;
  }
  auto entry =
      std::make_unique<Entry>(std::string(request_info.login), std::string(request_info.address));
  const Key key(entry->login, entry->address);
  return shard.entries.emplace(key, std::move(entry)).first->second.get();
}

void CallerTable::record_request(const RequestInfo& request_info, core::Instant now) {
  Shard& shard = get_shard(request_info.address);
  const std::scoped_lock lock(shard.mutex);
  if (request_info.is_login_failure) ++shard.login_failure_counts[std::string(request_info.login)];
  Entry* entry = find_or_add_entry(shard, request_info, now);
  if (entry == nullptr) return;
  entry->last_request_time = now;
  const auto client_name = request_info.client.substr(0, kMaxNameLength);
  const auto client_version = request_info.version.substr(0, kMaxNameLength);
  if (!entry->client.starts_with(client_name) || !entry->client.ends_with(client_version)) {
    entry->client.assign(client_name)
        .append(client_version.empty() ? "" : "/")
        .append(client_version);
  }
  if (request_info.is_login_failure) {
    ++entry->login_failure_count;
    return;
  }
  if (request_info.is_renewal) entry->last_renewal_time = now;
  if (!request_info.uses_tls) entry->last_plain_http_time = now;
  if (request_info.uses_previous_password) entry->last_previous_password_time = now;
}

void CallerTable::record_fetch(std::string_view login, std::string_view address,
                               const FetchInfo& fetch_info, core::Instant now) {
  Shard& shard = get_shard(address);
  const std::scoped_lock lock(shard.mutex);
  const auto iterator = shard.entries.find(Key(login, address));
  if (iterator == shard.entries.end()) return;
  Entry& entry = *iterator->second;
  if (fetch_info.is_full_list) entry.last_full_fetch_time = now;
  if (fetch_info.is_link) return;
  const core::Instant previous_fetch_time = std::exchange(entry.last_fetch_time, now);
  const core::Duration fetch_gap = fetch_info.cursor_gap.value_or(now - previous_fetch_time);
  const bool is_interval = fetch_gap >= kMinFetchInterval && fetch_gap < kRetention;
  if (is_interval) entry.fetch_intervals.add_sample(fetch_gap, now);
  if (!fetch_info.cursor_gap) {
    entry.previous_cursorless_fetch_time = std::exchange(entry.last_cursorless_fetch_time, now);
  } else if (abs(now - previous_fetch_time - fetch_gap) > kCursorTimeTolerance) {
    if (previous_fetch_time != kNever) entry.last_process_switch_time = now;
  } else if (fetch_info.is_second_fetch && is_interval &&
             entry.last_cursorless_fetch_time == previous_fetch_time) {
    // The previous fetch was this process's first. Earlier fetches may be from another process.
    entry.last_cursorless_fetch_time = entry.previous_cursorless_fetch_time;
  }
}

core::Duration CallerTable::get_full_fetch_age(std::string_view login, std::string_view address,
                                               core::Instant now) {
  Shard& shard = get_shard(address);
  const std::scoped_lock lock(shard.mutex);
  const auto iterator = shard.entries.find(Key(login, address));
  return now - (iterator != shard.entries.end() ? iterator->second->last_full_fetch_time : kNever);
}

void CallerTable::purge_idle_callers(core::Instant now) {
  links_.purge_idle_links(now);
  Shard& shard = shards_.at(sweep_count_++ % kShardCount);
  const std::scoped_lock lock(shard.mutex);
  absl::erase_if(shard.entries, [&](const auto& map_entry) {
    return now - map_entry.second->last_request_time > kRetention;
  });
  if (shard.entries.size() < shard.entries.capacity() / 8) shard.entries.rehash(0);
}

// Returns whether `flag_time` is within the idle timeout of `entry.last_request_time`. A single
// later request does not clear the flag, because several processes may share the address.
bool CallerTable::is_flag_current(core::Instant flag_time, const Entry& entry) const {
  return entry.last_request_time - flag_time < compute_idle_timeout(default_interval_);
}

protocol::CallerInfo CallerTable::describe_caller(const Entry& entry, core::Instant now) const {
  const auto round_duration = [](core::Duration duration) {
    return std::chrono::ceil<protocol::CallerInfo::Duration>(std::max(duration, core::Duration()));
  };
  protocol::CallerInfo caller{
      .login = entry.login,
      .address = entry.address,
      .client = entry.client,
      .last_request_age = round_duration(now - entry.last_request_time),
      .uses_plain_http = is_flag_current(entry.last_plain_http_time, entry),
      .uses_previous_password = is_flag_current(entry.last_previous_password_time, entry),
      .refused_count = entry.login_failure_count};
  if (entry.last_renewal_time != kNever)
    caller.last_renewal_age = round_duration(now - entry.last_renewal_time);

  const auto [interval, slowest_fetch_time] =
      entry.fetch_intervals.find_longest_sample(now).value_or(
          FetchIntervals::Sample{default_interval_, entry.last_fetch_time});
  // Without cursors, many slow pollers at one address are indistinguishable from one fast poller.
  const core::Duration conservative_interval = std::max(interval, default_interval_);
  const bool has_cursor =
      now - entry.last_cursorless_fetch_time > compute_idle_timeout(conservative_interval);
  const core::Duration fetch_period = has_cursor ? interval : conservative_interval;
  if (now - entry.last_fetch_time > compute_idle_timeout(fetch_period)) return caller;
  const bool is_single_process =
      has_cursor && now - entry.last_process_switch_time > compute_idle_timeout(fetch_period);
  caller.has_cursor = has_cursor;
  caller.fetch_interval = round_duration(interval);
  core::Duration list_age = now - entry.last_fetch_time;
  if (!is_single_process) {
    // The slowest process may be late, and a process that has fetched once may have any interval.
    list_age = std::max({list_age, fetch_period,
                         std::min(now - slowest_fetch_time, compute_idle_timeout(interval)),
                         has_cursor ? core::Duration() : now - entry.last_cursorless_fetch_time});
  }
  caller.list_age = round_duration(list_age + stale_period_);
  return caller;
}

std::vector<protocol::CallerInfo> CallerTable::list_callers(const protocol::CallerFilter& filter,
                                                            core::Instant now) const {
  std::vector<protocol::CallerInfo> callers = links_.list_links(now);
  std::erase_if(callers, std::not_fn(filter.predicate));
  for (const Shard& shard : shards_) {
    const std::scoped_lock lock(shard.mutex);
    for (const auto& [key, entry] : shard.entries) {
      if (protocol::CallerInfo caller = describe_caller(*entry, now); filter.predicate(caller)) {
        callers.push_back(std::move(caller));
      }
    }
  }
  return callers;
}

std::map<std::string, LoginCounts> CallerTable::get_login_counts() const {
  std::map<std::string, LoginCounts> counts_by_login;
  for (const Shard& shard : shards_) {
    const std::scoped_lock lock(shard.mutex);
    for (const auto& [login, failure_count] : shard.login_failure_counts)
      counts_by_login[login].login_failure_count += failure_count;
    for (const auto& [key, entry] : shard.entries) {
      LoginCounts& counts = counts_by_login[entry->login];
      ++counts.caller_count;
      counts.plain_http_count += is_flag_current(entry->last_plain_http_time, *entry) ? 1 : 0;
      counts.previous_password_count +=
          is_flag_current(entry->last_previous_password_time, *entry) ? 1 : 0;
    }
  }
  return counts_by_login;
}

bool CallerTable::is_complete(core::Instant now) const {
  return now - complete_start_time_.load() > default_interval_ * 7 / 6;
}

}  // namespace eurekapeer::node
