#include "tests/simulation/oracle.h"

#include <fmt/format.h>

#include <ranges>

namespace eurekapeer::simulation {
namespace {

using protocol::Status;

constexpr Duration kMaxMessageDelay = 2s;

bool is_same_listing(const core::Record* lhs, const core::Record* rhs) {
  return lhs->instance == rhs->instance && lhs->server_fields.status == rhs->server_fields.status &&
         lhs->server_fields.overridden_status == rhs->server_fields.overridden_status;
}

std::string_view get_metadata(const protocol::Instance& instance, std::string_view key) {
  const auto iterator = instance.metadata.find(key);
  return iterator == instance.metadata.end() ? std::string_view() : iterator->second;
}

// Compares the fields of `cached_instance` and `record` that a service or an admin changes.
bool has_equal_content(const protocol::Instance& cached_instance, const core::Record& record) {
  const auto header_fields = record.instance.get_header_fields();
  return cached_instance.ip == header_fields.ip &&
         cached_instance.last_dirty_timestamp == header_fields.last_dirty_timestamp &&
         cached_instance.server_fields.status == record.server_fields.status &&
         cached_instance.server_fields.overridden_status ==
             record.server_fields.overridden_status &&
         std::ranges::all_of(SimulatedService::kEditedKeys, [&](const char* key) {
           return get_metadata(cached_instance, key) == record.instance.get_metadata(key);
         });
}

}  // namespace

void Oracle::check_invariants() {
  for (std::size_t host = 0; host < mesh_.hosts.size(); ++host) {
    if (mesh_.find_responsive_node(host) == nullptr) continue;
    record_evictions(mesh_.hosts[host]);
    std::vector<Observation>& observations = observations_[mesh_.hosts[host].process_id];
    observations.resize(services_.size());
    for (auto&& [service, observation] : std::views::zip(services_, observations))
      check_instance(mesh_.hosts[host], service, observation);
  }
  check_lists();
}

// An eviction leaves no tombstone, so any registration that is being renewed may reappear.
void Oracle::record_evictions(const Host& host) {
  std::uint64_t& revision = processed_revisions_[host.process_id];
  for (const node::Event& event : host.node->get_changes_after(revision, SIZE_MAX).events) {
    revision = event.number;
    for (SimulatedService& service : services_) {
      if (event.type == node::Event::Type::evicted && service.instance.id == event.id)
        service.registration_history.reset_host(host);
    }
  }
}

void Oracle::check_instance(const Host& host, SimulatedService& service, Observation& observation) {
  const core::RegistryEntry* entry =
      inspect_node(*host.node).store.get_table().find(service.get_key());
  if (entry == nullptr || !entry->is_listed())
    return check_absence(host, service, entry, observation);
  observation.last_listed_time = scheduler_.get_current_time();
  // A server whose clocks were stopped can detect the suspension only through a previously
  // contacted peer.
  const Instant last_heartbeat_time =
      std::max(service.last_heartbeat_time, service.last_java_update_time);
  require_invariant(!entry->is_alive() ||
                        scheduler_.get_current_time() < host.pause_end_time + 1s ||
                        scheduler_.get_current_time() - last_heartbeat_time <=
                            kEffectiveLeaseTtl + mesh_.get_suspended_duration(last_heartbeat_time) +
                                kMaxMessageDelay + 1s,
                    "a lease is alive beyond its maximum TTL", &service);
  // A copy from a Java peer's list may be arbitrarily stale.
  if (service.uses_java || entry->timestamp == core::kJavaCopyTimestamp) return;
  const auto inputs = std::tie(entry->record, entry->get_override(), entry->get_admin_state().hold,
                               service.request_count);
  auto checked_inputs = std::tie(observation.record, observation.override, observation.hold,
                                 observation.request_count);
  if (inputs != checked_inputs) {
    check_values(host, service, *entry);
    if (observation.hold != entry->get_admin_state().hold) observation.expired_hold_time.reset();
    checked_inputs = inputs;
  }
  check_hold_expiry(host, service, observation);
}

// A hold never ends before its TTL, and ends at the first tick after it.
void Oracle::check_hold_expiry(const Host& host, const SimulatedService& service,
                               Observation& observation) const {
  const core::Hold& hold = observation.hold;
  if (hold.ttl == 0s) return;
  const Duration remaining_ttl = hold.ttl - service.hold_history.compute_apparent_age(host);
  if (!hold.is_active()) {
    if (remaining_ttl < ClockModel::kResolution) return;
    return require_invariant(false,
                             fmt::format("#{} has ended a hold {} ms before its TTL of {} ms",
                                         host.process_id, remaining_ttl / 1ms, hold.ttl / 1ms),
                             &service);
  }
  if (remaining_ttl > -ClockModel::kResolution) return;
  const Instant previous_check_time = scheduler_.get_current_time() - 1s;
  require_invariant(observation.expired_hold_time != previous_check_time ||
                        host.pause_end_time > previous_check_time,
                    "a hold is active beyond its TTL", &service);
  observation.expired_hold_time = scheduler_.get_current_time();
}

void Oracle::check_absence(const Host& host, SimulatedService& service,
                           const core::RegistryEntry* entry, const Observation& observation) {
  const bool is_evicted = entry != nullptr && entry->is_evicted();
  const bool is_renewed_locally =
      service.last_server_process_id == host.process_id &&
      scheduler_.get_current_time() - service.last_heartbeat_time < kLeaseDuration;
  const bool should_be_replicated =
      convergence_time &&
      scheduler_.get_current_time() - service.last_action_time > kConvergenceTimeout;
  require_invariant(
      !(service.is_running && is_evicted && (is_renewed_locally || should_be_replicated)),
      "a renewing client is evicted", &service);
  if (entry != nullptr || is_partitioned) return;
  if (observation.last_listed_time &&
      scheduler_.get_current_time() - *observation.last_listed_time < kAdminStateRetention)
    return;
  service.registration_history.reset_host(host);
  service.override_history.reset_host(host);
  service.hold_history.reset_host(host);
  for (auto& [key, history] : service.edit_histories) history.reset_host(host);
}

void Oracle::check_values(const Host& host, SimulatedService& service,
                          const core::RegistryEntry& entry) {
  const core::RecordPtr served_record = find_listed_record(*host.node, service.get_key());
  require_invariant(served_record == entry.record, "the list differs from the store", &service);
  check_value(service.registration_history, host, describe_registration(served_record->instance),
              "registration", service);
  for (auto& [key, history] : service.edit_histories) {
    check_value(history, host, served_record->instance.get_metadata(key), "metadata", service);
  }
  const core::Hold& hold = entry.get_admin_state().hold;
  check_value(service.hold_history, host, describe_hold(hold.ttl, hold.address), "hold", service);
  const bool is_overridden = served_record->server_fields.overridden_status != Status::unknown;
  if (entry.get_override().timestamp == core::kJavaCopyTimestamp) {
    require_invariant(service.override_history.get_observed_write_time(host) == Instant(),
                      "a Java peer's override superseded a local write", &service);
    return;
  }
  check_value(service.override_history, host,
              is_overridden ? entry.get_override().attribution.reason : "", "override", service);

  // An override takes precedence, unless the client reported DOWN after it was set.
  const Status client_status = served_record->instance.get_header_fields().status;
  const bool is_down_after_override =
      client_status == Status::down && service.registration_history.get_observed_write_time(host) >
                                           service.override_history.get_observed_write_time(host);
  const Status declared_status =
      is_overridden && !is_down_after_override ? Status::out_of_service : client_status;
  const bool is_held = hold.is_active() && declared_status == Status::up &&
                       hold.address == served_record->instance.get_header_fields().ip;
  if (served_record->server_fields.status == (is_held ? Status::starting : declared_status)) return;
  require_invariant(is_overridden && client_status == Status::down &&
                        accept_order(service.registration_history.explain_reversal_with(
                            service.override_history, host)),
                    "the listed status differs from the expected status", &service);
}

// Returns whether `order` is valid or unavoidable, and adds an unavoidable reversal to
// `tolerated_anomalies`.
bool Oracle::accept_order(WriteHistory::WriteOrder order) {
  using enum WriteHistory::WriteOrder;
  if (order == reversed_by_clock_offset) tolerated_anomalies.insert(Anomaly::clock_offset);
  if (order == reversed_by_message_delay) tolerated_anomalies.insert(Anomaly::message_delay);
  return order != invalid;
}

void Oracle::check_value(WriteHistory& history, const Host& host, std::string_view observed_value,
                         std::string_view value_name, const SimulatedService& service) {
  if (accept_order(history.observe_value(host, observed_value))) return;
  require_invariant(false,
                    fmt::format("#{} shows an outdated {}, '{}', after the write of {} ms",
                                host.process_id, value_name, observed_value,
                                history.get_observed_write_time(host).time_since_epoch() / 1ms),
                    &service);
}

void Oracle::check_lists() {
  bool are_all_equal = true;
  const node::Node* previous_node = nullptr;
  for (const Host& host : mesh_.hosts) {
    const node::Node* node = host.node.get();
    if (node == nullptr) continue;
    const node::Node* compared_node = std::exchange(previous_node, node);
    if (compared_node == nullptr) continue;
    const bool are_digests_equal = inspect_node(*node).store.get_table().get_list_digest() ==
                                   inspect_node(*compared_node).store.get_table().get_list_digest();
    are_all_equal &= are_digests_equal;
    require_invariant(!are_digests_equal ||
                          std::ranges::equal(get_listed_records(*node),
                                             get_listed_records(*compared_node), is_same_listing),
                      "peers have equal digests but serve different lists");
  }
  if (are_all_equal || !convergence_time) last_lists_equal_time_ = scheduler_.get_current_time();
  require_invariant(scheduler_.get_current_time() - last_lists_equal_time_ < kConvergenceTimeout,
                    "peers' lists differ for longer than the convergence timeout");
}

void Oracle::check_final_state(const std::deque<Consumer>& consumers) {
  // All holds have ended by now. Peers need not agree on the last hold, as an ended hold affects no
  // list.
  for (SimulatedService& service : services_) {
    ++service.request_count;
    service.override_history.propagate_latest_write();
    for (auto& [key, history] : service.edit_histories) history.propagate_latest_write();
  }
  check_invariants();
  require_invariant(last_lists_equal_time_ == scheduler_.get_current_time(),
                    "peers' lists differ in the final state");
  const node::Node& node = *mesh_.hosts[0].node;
  for (const SimulatedService& service : services_) {
    const core::RecordPtr served_record = find_listed_record(node, service.get_key());
    require_invariant((served_record != nullptr) == service.is_running,
                      "the list differs from the set of running services", &service);
    if (!served_record) continue;
    require_invariant(served_record->instance.get_header_fields().ip == service.instance.ip &&
                          served_record->instance.get_header_fields().last_dirty_timestamp ==
                              service.instance.last_dirty_timestamp,
                      "an outdated registration is listed", &service);
    check_java_peer(service);
  }
  for (const Consumer& consumer : consumers) check_cache(consumer, mesh_.hosts[0]);
}

void Oracle::check_cache(const Consumer& consumer, const Host& host) {
  const RecordMap expected_list = links_.compute_expected_list(host, consumer.get_view_rule());
  const auto& cached_instances = consumer.get_cache().instances;
  const auto report_violation = [&](std::string_view difference) {
    require_invariant(false,
                      fmt::format("the cache of consumer {} differs from the list of #{} in {}",
                                  consumer.get_login(), host.process_id, difference));
  };
  if (cached_instances.size() != expected_list.size()) report_violation("size");
  for (const auto& [key, cached_instance] : cached_instances) {
    const auto iterator = expected_list.find({key.first, key.second});
    const core::Record* record = iterator != expected_list.end() ? iterator->second : nullptr;
    if (record != nullptr && has_equal_content(cached_instance, *record)) continue;
    if (consumer.has_shared_cookie() || !has_lost_write(cached_instance, record))
      report_violation(cached_instance.id);
    tolerated_anomalies.insert(Anomaly::lost_write);
  }
}

// Returns whether writes that no running server received explain each difference of
// `cached_instance` from `served_record`, which is null if the instance is not listed.
bool Oracle::has_lost_write(const protocol::Instance& cached_instance,
                            const core::Record* served_record) const {
  const std::string& id = cached_instance.id;
  const auto service = std::ranges::find(services_, core::InstanceKeyView(cached_instance.app, id),
                                         &SimulatedService::get_key);
  if (service == services_.end()) return false;
  protocol::Instance expected_instance;
  if (served_record != nullptr) served_record->unpack_into(expected_instance);
  if (cached_instance.ip != expected_instance.ip ||
      cached_instance.last_dirty_timestamp != expected_instance.last_dirty_timestamp) {
    // An override or a hold hides the status that the client reported.
    return std::ranges::any_of(std::array{Status::up, Status::down}, [&](Status client_status) {
      protocol::Instance registered_instance = cached_instance;
      registered_instance.server_fields.status = client_status;
      return service->registration_history.has_lost_write(
          id, describe_registration(protocol::PackedInstance(registered_instance)));
    });
  }
  for (const auto& [key, history] : service->edit_histories) {
    const std::string_view cached_value = get_metadata(cached_instance, key);
    if (cached_value != get_metadata(expected_instance, key) &&
        !history.has_lost_write(id, cached_value))
      return false;
  }
  const protocol::ServerFields& cached_fields = cached_instance.server_fields;
  const protocol::ServerFields& expected_fields = expected_instance.server_fields;
  if (cached_fields.status == expected_fields.status &&
      cached_fields.overridden_status == expected_fields.overridden_status)
    return true;
  return cached_fields.status == Status::starting ? service->hold_history.has_lost_write(id)
                                                  : service->override_history.has_lost_write(id);
}

void Oracle::check_java_peer(const SimulatedService& service) const {
  if (!mesh_.hosts[0].peers.contains(kJavaHost)) return;
  const protocol::Instance* java_instance =
      mesh_.java_server.find_instance(core::InstanceKey(service.get_key()));
  require_invariant(java_instance != nullptr && java_instance->ip == service.instance.ip,
                    "the Java peer lacks a running service", &service);
}

void Oracle::require_invariant(bool is_satisfied, std::string_view message,
                               const SimulatedService* service) const {
  if (is_satisfied) return;
  throw InvariantViolation(fmt::format("{} (at {} ms{})", message,
                                       scheduler_.get_current_time().time_since_epoch() / 1ms,
                                       service != nullptr ? ", " + service->instance.id : ""));
}

}  // namespace eurekapeer::simulation
