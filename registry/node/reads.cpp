#include "registry/node/state.h"

#include "registry/cache/delta_plan.h"

namespace eurekapeer::node {
namespace {

using cache::ListScope;
using Kind = ListResult::Kind;

// Iterating over the pages of a list with more than `kMaxNonBlockingListSize` records takes over 1
// ms.
constexpr std::size_t kMaxNonBlockingListSize = 150'000;

}  // namespace

// This method also reports the request type to `restart_wait`, which uses it to detect clients that
// predate the restart.
std::optional<Kind> Node::State::check_list_availability(const ListRequest& request) {
  // A cursor on a full fetch, like a delta request, shows that the caller already has a list.
  if (request.scope == ListScope::delta || request.cursor) restart_wait.record_delta_request();
  if (!is_ready() || restart_wait.get_state(get_current_time()).is_waiting) return Kind::incomplete;
  if (!request.is_from_server && is_awaiting_links()) return Kind::incomplete;
  if (request.regions && !has_fetched_every_region()) return Kind::regions_pending;
  if (request.scope == ListScope::all) restart_wait.record_full_list_request();
  return std::nullopt;
}

cache::LinkSet Node::State::select_links(const ListRequest& request) const {
  // Servers get no linked instances, or two registries that link to each other would list failed
  // instances indefinitely.
  if (request.is_from_server || views.get_catalog().get_links().empty()) return 0;
  // As on the stock server, regions add nothing to a single app that has local instances.
  const bool is_local_app = request.scope == ListScope::app &&
                            !views.get_local_index().get_list(ListScope::app, request.name).empty();
  return is_local_app ? views.resolve_links("") : views.resolve_links(request.regions);
}

// Restricts a delta `query` to the changes that the caller's cache lacks. Returns the next cursor.
std::optional<cache::Cursor> Node::State::apply_cursor(const ListRequest& request,
                                                       cache::LinkSet links,
                                                       const cache::ListIndex& list_index,
                                                       cache::ListQuery& query) const {
  const bool is_delta = query.scope == ListScope::delta;
  if (!should_issue_cursors || (query.scope != ListScope::all && !is_delta)) return {};
  const core::Instant now = get_current_time();
  const core::HybridClock& hybrid_clock = store.get_hybrid_clock();
  // Each view has a separate timeline, so that a caller whose view changes does a full fetch.
  const std::uint64_t timeline_id =
      (hybrid_clock.has_timeline() ? hybrid_clock.get_reading(now).timeline_id
                                   : views.get_local_index().get_id()) ^
      views.compute_fingerprint(*request.view_filter, links);
  const cache::Cursor::Reply reply{list_index.get_digest_history().get_digest(),
                                   hybrid_clock.to_timestamp(now),
                                   hybrid_clock.to_timestamp(replicator.get_agreement_time())};
  cache::Cursor cursor =
      request.cursor.value_or(cache::Cursor(timeline_id, reply.time, reply.agreement_time));
  cursor.record_receipt(timeline_id, reply.time);

  const core::Duration retention = store.get_options().delta_retention;
  const bool has_diverged_peer = last_divergence_time > now - retention;
  if (is_delta && request.cursor) {
    const cache::DeltaPlan plan =
        plan_delta(list_index, cursor, hybrid_clock, now, has_diverged_peer);
    query.should_force_full_fetch = plan.should_force_full_fetch;
    query.tail_start_time = plan.tail_start_time;
  } else if (is_delta) {
    // Without a cursor, the cache may be from the diverged peer, so a full fetch is forced once
    // `full_fetch_age` exceeds half of `retention`.
    query.should_force_full_fetch = has_diverged_peer && request.full_fetch_age > retention / 2;
  }
  if (query.should_force_full_fetch) return {};
  cursor.add_reply(reply);
  return cursor;
}

// Snapshots the pages under the lock, and encodes them outside it.
ListResult Node::get_list(const ListRequest& request) {
  cache::ListQuery query{
      .scope = request.scope, .name = request.name, .encoding = request.encoding};
  cache::DeferredFreeList deferred_frees;
  ListResult result;
  std::optional<cache::Snapshot> snapshot;
  std::uint64_t list_version = 0;
  core::Instant now;
  for (bool is_retry = false; !snapshot; is_retry = true) {
    if (is_retry && !request.can_block) return {Kind::would_block};
    if (is_retry) state_->mutex.yield_to_waiters();
    const LockedState state(*this);
    now = state->store.sync_clock().steady;
    if (const auto unavailable_kind = state->check_list_availability(request))
      return {*unavailable_kind};
    const cache::LinkSet links = state->select_links(request);
    const cache::ListIndex* list_index =
        state->views.refresh_view(*request.view_filter, links, now, deferred_frees);
    if (list_index == nullptr) continue;
    query.index_id = list_index->get_id();
    result.cursor = state->apply_cursor(request, links, *list_index, query);
    const cache::PagedList* list =
        query.tail_start_time ? state->tails.refresh_tail(*list_index, *query.tail_start_time, now)
                              : &list_index->get_list(query.scope, query.name);
    if (list == nullptr) continue;
    // The cursor stays unchanged, so the caller's cache must also stay unchanged, in case the full
    // fetch fails.
    static const cache::PagedList empty_list;
    if (query.should_force_full_fetch && request.cursor) list = &empty_list;
    list_version = list->version;
    result.body = state->response_cache.find(query, list_version, now);
    if (result.body) return result;
    if (!request.can_block && list->get_status_counts().get_total() > kMaxNonBlockingListSize)
      return {Kind::would_block};
    snapshot = query.scope == ListScope::delta ? list_index->make_delta_snapshot(*list)
                                               : list_index->take_snapshot(query.scope, query.name);
  }
  if (query.scope == ListScope::app && snapshot->pages.empty()) return {Kind::no_such_app};
  if (!request.can_block && !snapshot->is_cheap_to_encode(query.encoding))
    return {Kind::would_block};
  if (query.should_force_full_fetch) snapshot->summary.hash += "REFETCH_1_";
  result.body = snapshot->encode_body(query.encoding);
  // An unknown VIP has version 0. Callers can request arbitrarily many unknown VIPs, so their
  // responses are not cached.
  if (list_version != 0)
    LockedState(*this)->response_cache.store_response(query, list_version, result.body, now,
                                                      deferred_frees);
  return result;
}

std::optional<protocol::Instance> Node::find_instance(core::InstanceKeyView key,
                                                      const protocol::ViewFilter& view_filter) {
  const LockedState state(*this);
  const core::InstanceTable& table = state->store.get_table();
  // A login on the inside network may look up an outside instance by id, as it may drain it.
  const auto is_visible = [&](const core::RegistryEntry& entry) {
    return !view_filter.is_restricted() || view_filter.can_read_instance(entry.record->instance);
  };
  const core::RegistryEntry* entry =
      key.first.empty() ? table.find_by_id(key.second, is_visible) : table.find(key);
  if (entry != nullptr && is_visible(*entry)) {
    if (auto local_instance = state->registry.find_instance(entry->get_key()))
      return local_instance;
  }
  const cache::RecordPtr linked_record =
      state->views.find_linked_record(key, view_filter, state->views.resolve_links(std::nullopt));
  if (!linked_record) return std::nullopt;
  protocol::Instance linked_instance;
  linked_record->unpack_into(linked_instance);
  return linked_instance;
}

bool Node::has_entry(core::InstanceKeyView key) {
  return LockedState(*this)->store.get_table().find(key) != nullptr;
}

std::optional<InstanceDetail> Node::find_instance_detail(core::InstanceKeyView key,
                                                         const protocol::ViewFilter& view_filter) {
  const LockedState state(*this);
  const core::RegistryEntry* entry = state->store.get_table().find(key);
  if (entry == nullptr || !entry->is_listed()) return std::nullopt;
  if (view_filter.is_restricted() && !view_filter.can_read_instance(entry->record->instance))
    return std::nullopt;
  return InstanceDetail{
      entry->record,           state->store.sync_clock(),    entry->get_last_heartbeat_time(),
      entry->get_parameters(), entry->get_stage(),           entry->is_ttl_exceeded(),
      entry->get_override(),   entry->get_admin_state().hold};
}

cache::Pages Node::get_records(std::string_view app, const protocol::ViewFilter& view_filter) {
  for (cache::DeferredFreeList deferred_frees;; state_->mutex.yield_to_waiters()) {
    const LockedState state(*this);
    const cache::ListIndex* list_index =
        state->views.refresh_view(view_filter, state->views.resolve_links(std::nullopt),
                                  state->store.sync_clock().steady, deferred_frees);
    if (list_index != nullptr)
      return list_index->get_list(app.empty() ? ListScope::all : ListScope::app, app).share_pages();
  }
}

std::uint64_t Node::get_revision() {
  return LockedState(*this)->events.get_last_number();
}

ChangePage Node::get_changes_after(std::uint64_t revision, std::size_t max_count) {
  const LockedState state(*this);
  return {.events = state->events.get_events_after(revision, max_count),
          .missed_count = std::max(state->events.get_discarded_count(), revision) - revision,
          .now = state->get_current_time(),
          .leader_response_time = state->replicator.get_leader_response_time()};
}

base::Notifier& Node::get_change_notifier() {
  return state_->change_notifier;
}

}  // namespace eurekapeer::node
