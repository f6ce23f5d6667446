#include "operator/bridge/export/exporter.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "operator/kube/report.h"
#include "operator/resources/peer_set.h"

namespace eurekapeer::bridge {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxConcurrentRequestCount = 8;

protocol::Timestamp get_wall_time() {
  return std::chrono::system_clock::now().time_since_epoch() / 1ms;
}

client::CallResult<> send_write(client::Connection& registry, const RegistryWrite& write) {
  if (write.kind == RegistryWrite::Kind::registration)
    return registry.register_instance(write.instance);
  if (write.kind == RegistryWrite::Kind::heartbeat) return registry.send_heartbeat(write.instance);
  return registry.cancel_registration(write.instance.app, write.instance.id);
}

// Sends `writes` on up to `kMaxConcurrentRequestCount` threads. Stops after the first transport
// failure, so an unreachable registry costs one timeout in total instead of a timeout per write.
std::vector<std::optional<client::CallResult<>>> send_writes(
    client::Connection& registry, const std::vector<RegistryWrite>& writes) {
  std::vector<std::optional<client::CallResult<>>> results(writes.size());
  std::atomic<std::size_t> next_index = 0;
  const auto send_remaining_writes = [&] {
    for (std::size_t i = next_index++; i < writes.size(); i = next_index++) {
      const auto& result = results[i].emplace(send_write(registry, writes[i]));
      if (!result && result.error().status == 0) next_index = writes.size();
    }
  };
  {
    std::vector<std::jthread> worker_threads;
    while (worker_threads.size() + 1 < std::min(writes.size() / 2, kMaxConcurrentRequestCount))
      worker_threads.emplace_back(send_remaining_writes);
    send_remaining_writes();
  }
  return results;
}

ExportPolicy make_export_policy(const std::string& bridge_id, const RegistryState& registry) {
  ExportPolicy policy{bridge_id};
  // A stock server expects two heartbeats a minute from every instance, and suspends eviction below
  // that rate.
  if (registry.has_stock_peers) policy.renewal_interval = 30s;
  // A stock server also ignores a client-initiated status change from UP to OUT_OF_SERVICE.
  if (registry.has_only_stock_peers) policy.terminating_status = protocol::Status::down;
  policy.has_views = !registry.has_only_stock_peers;
  return policy;
}

}  // namespace

Exporter::Exporter(const BridgeInputs& inputs, kube::WorkQueue& queue, AppSources& app_sources,
                   std::string bridge_id)
    : inputs_(inputs), queue_(queue), app_sources_(app_sources), bridge_id_(std::move(bridge_id)) {}

// Returns early while the registry or the informers are unavailable. No update is lost, because
// `Bridge` starts a resync once they are available.
void Exporter::reconcile_key(const kube::ObjectKey& service) {
  const auto registry = inputs_.registry.get();
  if (!registry->connection || inputs_.is_awaiting_sync(service.ns)) return;
  auto [writes, rejection_reason] = plan_export(service, *registry);
  // Cancels are sent last, so that a Service which replaces its pods always has a listed instance.
  const auto cancels = std::ranges::stable_partition(
      writes, [](const RegistryWrite& write) { return write.kind != RegistryWrite::Kind::cancel; });
  for (const auto& batch : {std::ranges::subrange(writes.begin(), cancels.begin()), cancels}) {
    const auto result = execute_writes(*registry->connection, {batch.begin(), batch.end()});
    if (!result && !rejection_reason) rejection_reason = result.error();
  }
  record_result(service, rejection_reason);
}

void Exporter::on_address_changed(const std::string& ip) {
  const std::scoped_lock lock(mutex_);
  for (auto iterator = endpoints_by_address_.lower_bound({ip, {}});
       iterator != endpoints_by_address_.end() && iterator->first.first == ip; ++iterator) {
    queue_.add_key(iterator->first.second);
  }
}

void Exporter::record_listed_instance(const protocol::Instance& listed_instance) {
  const auto service = find_source_service(listed_instance, bridge_id_);
  const std::scoped_lock lock(mutex_);
  if (service && export_state_.record_listed_instance(*service, listed_instance))
    queue_.add_low_priority_key(*service);
}

void Exporter::enqueue_resync(bool should_rewrite) {
  const std::scoped_lock lock(mutex_);
  for (const NamespaceInformers& informers : inputs_.informer_registry.get_all_informers()) {
    for (const kube::ObjectKey& service : informers.services->list_index_keys()) {
      if (should_rewrite) pending_rewrites_.insert(service);
      queue_.add_low_priority_key(service);
    }
  }
  for (const kube::ObjectKey& service : export_state_.get_services())
    queue_.add_low_priority_key(service);
  for (const auto& [service, reason] : rejection_reasons_) queue_.add_low_priority_key(service);
}

std::vector<kube::ObjectKey> Exporter::get_services() const {
  const std::scoped_lock lock(mutex_);
  return export_state_.get_services();
}

Exporter::ExportPlan Exporter::plan_export(const kube::ObjectKey& service,
                                           const RegistryState& registry) {
  ExportPolicy policy = make_export_policy(bridge_id_, registry);
  if (service.ns != inputs_.informer_registry.get_namespaces().get_scope().ns)
    policy.owner = get_namespace_user(service.ns);
  const NamespaceInformers* informers = inputs_.find_informers(service.ns);
  const std::scoped_lock lock(mutex_);
  ExportPlan plan;
  ExportState::DesiredState desired_state;
  if (const auto cached_service =
          informers != nullptr ? informers->services->find(service) : std::nullopt) {
    if (auto service_export = evaluate_service(*cached_service, *informers, policy)) {
      index_endpoints(service, service_export->endpoints);
      desired_state.instances = std::move(service_export->instances);
      plan.rejection_reason = service_export->warning;
    } else {
      plan.rejection_reason = service_export.error();
      desired_state.retained_keys = find_valid_keys(*cached_service, *informers);
    }
  } else {
    index_endpoints(service, {});
  }
  desired_state.should_rewrite = pending_rewrites_.contains(service);
  desired_state.can_cancel = registry.has_list();
  // Subtracts half of `kResyncInterval` (30 s), so that a lease is renewed in the resync nearest to
  // its deadline.
  desired_state.renewal_interval = policy.renewal_interval - 15s;
  plan.writes = export_state_.plan_writes(service, std::move(desired_state),
                                          std::chrono::steady_clock::now(), get_wall_time());
  return plan;
}

ServiceInputs Exporter::collect_service_inputs(const Service& service,
                                               const NamespaceInformers& informers) const {
  // `route_cache` avoids a linear scan by `find_service_routes` for each endpoint.
  auto get_routes = [&informers, key = service.key,
                     route_cache = std::map<AddressKind, std::vector<Route>>()](
                        AddressKind address_kind) mutable {
    if (route_cache.contains(address_kind)) return route_cache[address_kind];
    return route_cache[address_kind] = address_kind == AddressKind::ingress
                                           ? find_service_routes(key, informers.ingresses)
                                           : find_service_routes(key, informers.http_routes);
  };
  return {informers.slices->find_by_index_key(service.key), std::move(get_routes),
          [&informers, ns = service.key.ns](const std::string& pod_name) {
            return informers.pods->find({ns, pod_name});
          },
          inputs_.self_registered, std::chrono::system_clock::now()};
}

std::expected<ServiceExport, std::string> Exporter::evaluate_service(
    const Service& service, const NamespaceInformers& informers, const ExportPolicy& policy) const {
  const auto options = ExportOptions::from_service(service, *inputs_.spec.get(),
                                                   inputs_.get_allowed_apps(service.key.ns));
  if (!options) return std::unexpected(options.error());
  return build_export(service, *options, collect_service_inputs(service, informers), policy);
}

// Returns the listed instances of `service` whose pod is ready and whose app name is allowed. They
// are retained, so that an invalid annotation does not deregister a running app.
std::set<protocol::InstanceKey> Exporter::find_valid_keys(
    const Service& service, const NamespaceInformers& informers) const {
  const std::set<std::string> ready_instance_ids =
      compute_ready_ids(service, collect_service_inputs(service, informers), bridge_id_);
  const std::vector<std::string> allowed_patterns = inputs_.get_allowed_apps(service.key.ns);
  std::set<protocol::InstanceKey> valid_keys;
  for (const protocol::InstanceKey& key : export_state_.get_instance_keys(service.key)) {
    const bool is_ready = ready_instance_ids.contains(key.second);
    if (is_ready && protocol::matches_any_app_pattern(allowed_patterns, key.first))
      valid_keys.insert(key);
  }
  return valid_keys;
}

void Exporter::index_endpoints(const kube::ObjectKey& service,
                               const std::vector<ServiceExport::EndpointMapping>& endpoints) {
  if (const auto previous_entry = addresses_by_service_.extract(service)) {
    for (const std::string& ip : previous_entry.mapped())
      endpoints_by_address_.erase({ip, service});
  }
  AppSources::Names apps;
  for (const ServiceExport::EndpointMapping& endpoint : endpoints) {
    endpoints_by_address_.emplace(std::pair(endpoint.address, service), endpoint);
    addresses_by_service_[service].push_back(endpoint.address);
    if (!endpoint.instance.second.empty()) apps.insert(endpoint.instance.first);
  }
  app_sources_.record_apps(kube::kService, service, apps);
}

std::expected<void, std::string> Exporter::execute_writes(
    client::Connection& registry, const std::vector<RegistryWrite>& writes) {
  const kube::Instant now = std::chrono::steady_clock::now();
  const auto results = send_writes(registry, writes);
  const std::scoped_lock lock(mutex_);
  std::expected<void, std::string> batch_result;
  std::optional<std::string> error;
  for (std::size_t i = 0; i < writes.size(); ++i) {
    const RegistryWrite& write = writes[i];
    const auto& result = results[i];
    if (!result) continue;
    if (*result || (is_not_found(*result) && write.kind == RegistryWrite::Kind::cancel)) {
      export_state_.record_write(write, now);
    } else if (is_not_found(*result) && write.kind == RegistryWrite::Kind::heartbeat) {
      export_state_.record_missing_instance(write, now);
      queue_.add_key(write.service);
    } else if (result->error().status / 100 == 4 && result->error().status != 401) {
      // The registry rejected this instance only; the other writes may still succeed.
      if (batch_result) batch_result = std::unexpected(result->error().message);
    } else {
      error = result->error().message;
    }
  }
  if (error) throw std::runtime_error(*error);
  return batch_result;
}

void Exporter::record_result(const kube::ObjectKey& service,
                             const std::optional<std::string>& rejection_reason) {
  const NamespaceInformers* informers = inputs_.find_informers(service.ns);
  const auto cached_service =
      informers != nullptr ? informers->services->find(service) : std::nullopt;
  {
    const std::scoped_lock lock(mutex_);
    pending_rewrites_.erase(service);
    if (!cached_service || !rejection_reason) {
      rejection_reasons_.erase(service);
      return;
    }
    if (std::exchange(rejection_reasons_[service], *rejection_reason) == *rejection_reason) return;
  }
  kube::emit_warning(inputs_.api, kube::kService, service, cached_service->uid, "NotExported",
                     "Not listed in Eureka: " + *rejection_reason);
}

bool Exporter::is_pod_listed_up(const Pod& pod) const {
  const std::scoped_lock lock(mutex_);
  for (const std::string& ip : pod.ips) {
    for (auto iterator = endpoints_by_address_.lower_bound({ip, {}});
         iterator != endpoints_by_address_.end() && iterator->first.first == ip; ++iterator) {
      const auto& [service, endpoint] = std::tie(iterator->first.second, iterator->second);
      if (kube::ObjectKey{service.ns, endpoint.name} == pod.key &&
          export_state_.is_listed_up(service, endpoint.instance))
        return true;
    }
  }
  return false;
}

void Exporter::write_status(kube::Json& status) const {
  const std::scoped_lock lock(mutex_);
  std::tie(status["services"], status["instances"]) = export_state_.count_services_and_instances();
  for (const auto& [service, reason] : rejection_reasons_) {
    status["refused"].push_back({{"service", service.to_string()}, {"reason", reason}});
  }
}

}  // namespace eurekapeer::bridge
