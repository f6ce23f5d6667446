#include "registry/node/callers.h"

#include <fmt/format.h>

#include "registry/node/state.h"

namespace eurekapeer::node {
namespace {

protocol::CallerInfo to_caller(const core::RegistryEntry& entry, core::Instant now) {
  const auto heartbeat_age =
      std::chrono::ceil<protocol::CallerInfo::Duration>(now - entry.get_last_heartbeat_time());
  return {.address = std::string(entry.record->instance.get_header_fields().ip),
          .instance = fmt::format("{}/{}", entry.get_key().first, entry.get_key().second),
          .last_request_age = heartbeat_age,
          .last_renewal_age = heartbeat_age};
}

FetchInfo describe_fetch(const ListRequest& request, const ListResult& result) {
  FetchInfo fetch_info{.is_full_list = request.scope == cache::ListScope::all};
  if (!request.cursor || !result.cursor) return fetch_info;
  const auto replies = request.cursor->get_replies();
  // The node replaces the times of a cursor from another timeline, so `cursor_gap` cannot be
  // computed.
  if (std::ranges::prev(result.cursor->get_replies().end(), 2)->time != replies.back().time)
    return fetch_info;
  fetch_info.cursor_gap = result.cursor->get_last_reply_interval();
  fetch_info.is_second_fetch = replies.front().time == replies.back().time;
  return fetch_info;
}

}  // namespace

std::vector<protocol::CallerInfo> Node::list_java_renewals() {
  std::vector<protocol::CallerInfo> renewals;
  for (std::size_t bucket_index = 0; bucket_index < core::InstanceTable::kBucketCount;
       ++bucket_index) {
    state_->mutex.yield_to_waiters();
    const LockedState state(*this);
    for (const core::RegistryEntry* entry :
         state->store.get_table().get_sorted_entries(bucket_index)) {
      if (entry->is_alive() && entry->is_renewed_via_java())
        renewals.push_back(to_caller(*entry, state->get_current_time()));
    }
  }
  return renewals;
}

ListResult serve_list(Node& node, CallerTable& callers, const CallerIdentity& caller,
                      ListRequest request, core::Instant now) {
  if (request.scope == cache::ListScope::delta && !request.cursor)
    request.full_fetch_age = callers.get_full_fetch_age(caller.login, caller.address, now);
  // The fetch is recorded even if the list is withheld, since the linked registry then keeps its
  // previous list.
  if (caller.link_header) {
    protocol::CallerInfo link = protocol::decode_link_header(*caller.link_header);
    link.login = caller.login;
    link.address = caller.address;
    callers.get_links().record_fetch(std::move(link), now);
  }
  ListResult result = node.get_list(request);
  if (result.kind != ListResult::Kind::listed && result.kind != ListResult::Kind::no_such_app)
    return result;
  FetchInfo fetch_info = describe_fetch(request, result);
  fetch_info.is_link = caller.link_header.has_value();
  callers.record_fetch(caller.login, caller.address, fetch_info, now);
  return result;
}

protocol::CallerReport build_caller_report(Node& node, const CallerTable& callers,
                                           const protocol::CallerFilter& filter,
                                           core::Instant now) {
  protocol::CallerReport report{.callers = callers.list_callers(filter, now)};
  if (filter.name == protocol::kJavaFilterName)
    report.callers.append_range(node.list_java_renewals());
  if (!callers.is_complete(now)) {
    report.coverage_gaps.emplace_back("a peer started recently, or its caller table is full");
  }
  for (const protocol::PeerStatus& peer : node.get_status().peers) {
    if (!peer.is_distinct()) continue;
    if (!peer.is_reachable) {
      report.unreachable_peers.push_back(peer.authority);
    } else if (peer.lag > report.replication_lag) {
      report.replication_lag = peer.lag;
      report.slowest_peer = peer.authority;
    }
  }
  return report;
}

}  // namespace eurekapeer::node
