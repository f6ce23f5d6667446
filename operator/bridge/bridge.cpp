#include "operator/bridge/bridge.h"
#include "registry/base/text.h"

#include <algorithm>
#include <cassert>
#include <ranges>

#include "registry/base/log.h"

namespace eurekapeer::bridge {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr kube::Duration kResyncInterval = 30s;
constexpr kube::Duration kRewriteInterval = 5s;
constexpr kube::Duration kReportInterval = 500ms;
constexpr std::size_t kMaxReportedRejectionCount = 20;
// The number of worker threads for each of `export_queue_`, `import_queue_` and `hold_queue_`.
// Workers mostly block on the registry, which may have high latency, or on the API server.
constexpr int kWorkerCount = 4;

// Returns the AppsApart condition, which is false if an app outside `spec.shared_apps` has
// instances from several namespaces. Callers would load-balance across those namespaces.
kube::Condition compute_apps_apart_condition(std::map<std::string, AppSources::Names> shared_apps,
                                             const BridgeSpec& spec) {
  std::erase_if(shared_apps, [&](const auto& app) {
    return protocol::matches_any_app_pattern(spec.shared_apps, app.first);
  });
  if (shared_apps.empty())
    return {"AppsApart", true, "NoneShared",
            "No app outside spec.sharedApps has instances from several namespaces"};
  std::string message =
      "These apps have instances from several namespaces. Rename each app, or add its name "
      "to spec.sharedApps:";
  for (const auto& [app, namespaces] : shared_apps | std::views::take(kMaxReportedRejectionCount)) {
    message += fmt::format(" {} ({});", text::quote_text(app), fmt::join(namespaces, ", "));
  }
  message.pop_back();
  return {"AppsApart", false, "SharedApp", message, true};
}

}  // namespace

Bridge::Bridge(const kube::Api& api, const InformerRegistry& informer_registry,
               const kube::Json& resource, std::string bridge_id, std::function<void()> on_report,
               std::stop_token stop_token)
    : on_report_(std::move(on_report)),
      inputs_(api, informer_registry, BridgeSpec::from_object(resource)),
      exporter_(inputs_, export_queue_, app_sources_, std::move(bridge_id)),
      importer_(inputs_, import_queue_),
      holder_(inputs_, hold_queue_, app_sources_),
      drainer_(inputs_, drain_queue_, kube::get_field(resource, {"status"})),
      gates_(inputs_, gate_queue_, exporter_),
      supervisor_([this] { return run_supervisor_step(); }) {
  for (int i = 0; i < kWorkerCount; ++i) {
    threads_.push_back(export_queue_.start_worker(
        "Export", std::bind_front(&Exporter::reconcile_key, &exporter_)));
    threads_.push_back(import_queue_.start_worker(
        "Import", std::bind_front(&Importer::reconcile_key, &importer_)));
    threads_.push_back(
        hold_queue_.start_worker("PodHold", std::bind_front(&PodHolder::reconcile_key, &holder_)));
  }
  threads_.push_back(gate_queue_.start_worker(
      "ReadinessGate", std::bind_front(&ReadinessGates::reconcile_key, &gates_)));
  threads_.push_back(drain_queue_.start_worker("PodDrain", [this](const kube::ObjectKey& pod) {
    drainer_.reconcile_key(pod);
    supervisor_.interrupt_wait();  // An override is not set until `status.withdrawing` records it.
  }));
  threads_.emplace_back(
      [this, &api, stop_token = std::move(stop_token)](const std::stop_token& thread_stop_token) {
        watch_registry(api, {inputs_.spec.get()->key.ns, get_cluster()}, stop_token,
                       {std::bind_front(&Bridge::on_registry_change, this),
                        std::bind_front(&Bridge::on_poll, this)},
                       thread_stop_token);
      });
}

void Bridge::update_spec(BridgeSpec spec) {
  assert(spec.cluster == get_cluster());
  if (spec == *inputs_.spec.get()) return;
  inputs_.spec.set_value(std::make_shared<BridgeSpec>(std::move(spec)));
  request_resync();
}

void Bridge::request_resync() {
  is_resync_requested_ = true;
  supervisor_.interrupt_wait();
}

void Bridge::handle_change(ChangeKind change_kind, const kube::ObjectKey& key) {
  if (change_kind != ChangeKind::namespaces && inputs_.find_informers(key.ns) == nullptr) return;
  switch (change_kind) {
    case ChangeKind::namespaces: return request_resync();
    case ChangeKind::service: return export_queue_.add_key(key);
    case ChangeKind::route: return exporter_.enqueue_resync();
    case ChangeKind::pod: return on_pod_changed(key);
  }
}

std::optional<Pod> Bridge::index_pod(const kube::ObjectKey& key) {
  const std::scoped_lock lock(pods_mutex_);
  std::optional<Pod> pod = inputs_.find_pod(key);
  const std::optional<PodIdentity> previous_identity = inputs_.pods.record_pod(key, pod);
  if (!previous_identity || previous_identity->ips.empty()) return pod;
  if (!pod || pod->uid != previous_identity->uid || pod->is_finished ||
      pod->has_released_ip(previous_identity->ips.front()))
    drainer_.begin_withdrawal(*previous_identity);
  return pod;
}

void Bridge::on_pod_changed(const kube::ObjectKey& key) {
  const std::optional<Pod> pod = index_pod(key);
  enqueue_pod(key, pod);
  if (!pod) return;
  for (const std::string& ip : pod->ips) exporter_.on_address_changed(ip);
}

void Bridge::enqueue_pod(const kube::ObjectKey& key, const std::optional<Pod>& pod) {
  hold_queue_.add_key(key);
  drainer_.begin_withdrawal_if_terminating(pod);
  drainer_.on_pod_changed(key);
  gates_.on_pod_changed(key);
}

void Bridge::on_registry_change(const protocol::Instance& instance) {
  exporter_.record_listed_instance(instance);
  for (const std::string& ip : inputs_.self_registered.record_instance(instance)) {
    exporter_.on_address_changed(ip);
    for (const PodIdentity& pod : inputs_.pods.find_by_ip(ip))
      enqueue_pod(pod.key, inputs_.find_pod(pod.key));
    importer_.on_app_changed(instance.app);
  }
}

void Bridge::on_poll(const RegistryState& registry) {
  const auto previous_state = inputs_.registry.get();
  inputs_.registry.set_value(std::make_shared<RegistryState>(registry));
  // The controllers skip their keys while the registry is unavailable, so a change of `connection`
  // or `has_list()` requires a resync.
  if (previous_state->connection != registry.connection ||
      previous_state->has_list() != registry.has_list()) {
    is_resync_requested_ = true;
  }
  has_polled_ = true;
  gates_.on_registry_changed();
  supervisor_.interrupt_wait();
}

kube::Duration Bridge::run_supervisor_step() {
  const kube::Instant now = steady_clock::now();
  const auto spec = inputs_.spec.get();
  const bool is_synced = std::ranges::none_of(
      spec->namespaces, std::bind_front(&BridgeInputs::is_awaiting_sync, &inputs_));
  const bool was_resync_requested = is_resync_requested_.exchange(false);
  if (std::exchange(is_synced_, is_synced) != is_synced || was_resync_requested ||
      now >= next_resync_time_) {
    next_resync_time_ = now + kResyncInterval;
    enqueue_resync();
  }
  // Re-register all instances every `kRewriteInterval` while `is_in_restart_wait` is true, because
  // peers may start sequentially.
  if (inputs_.registry.get()->is_in_restart_wait && now >= next_rewrite_time_ &&
      !export_queue_.is_resyncing()) {
    next_rewrite_time_ = now + kRewriteInterval;
    exporter_.enqueue_resync(true);
  }
  is_initial_sync_done_ =
      is_synced &&
      (is_initial_sync_done_ || (inputs_.registry.get()->has_list() && !is_resync_requested_ &&
                                 !export_queue_.is_resyncing() && !import_queue_.is_resyncing()));
  if (has_polled_) update_report(*spec);
  return kReportInterval;
}

// Indexes all pods before queueing any, because a pod may have reused another pod's IP address.
void Bridge::enqueue_resync() {
  std::set<kube::ObjectKey> pods = inputs_.pods.get_keys();
  for (const NamespaceInformers& informers : inputs_.informer_registry.get_all_informers())
    pods.insert_range(informers.pods->list_index_keys());
  for (const kube::ObjectKey& key : pods) index_pod(key);
  for (const kube::ObjectKey& key : pods) {
    drainer_.begin_withdrawal_if_terminating(inputs_.find_pod(key));
    hold_queue_.add_low_priority_key(key);
    gates_.on_pod_changed(key);
  }
  drainer_.enqueue_resync();
  exporter_.enqueue_resync();
  importer_.enqueue_resync();
}

void Bridge::withdraw_instances() {
  stop_threads();
  BridgeSpec spec = *inputs_.spec.get();
  spec.namespaces.clear();
  spec.has_selected_namespaces = false;
  inputs_.spec.set_value(std::make_shared<BridgeSpec>(spec));
  try {
    for (const kube::ObjectKey& service : exporter_.get_services())
      exporter_.reconcile_key(service);
    drainer_.release_overrides();
  } catch (const std::exception& error) {
    base::log_warning(
        "Cannot withdraw the instances of EurekaBridge {}, whose leases will expire instead: {}",
        spec.key.to_string(), error.what());
  }
}

void Bridge::stop_threads() {
  for (std::jthread& thread : threads_) thread.request_stop();
  supervisor_.stop_thread();
  threads_.clear();
}

std::optional<kube::StatusReport> Bridge::get_report(const kube::Generation& generation) {
  const std::scoped_lock lock(mutex_);
  return report_ && report_->first == generation ? std::optional(report_->second) : std::nullopt;
}

void Bridge::update_report(const BridgeSpec& spec) {
  kube::StatusReport report;
  exporter_.write_status(report.fields);
  importer_.write_status(report.fields);
  drainer_.write_status(report.fields);
  const std::size_t rejection_count = kube::get_field(report.fields, {"refused"}).size();
  if (rejection_count > kMaxReportedRejectionCount)
    report.fields["refused"].get_ref<kube::Json::array_t&>().resize(kMaxReportedRejectionCount);
  report.conditions = {compute_ready_condition(spec, rejection_count),
                       compute_apps_apart_condition(app_sources_.find_shared_apps(), spec)};
  const std::scoped_lock lock(mutex_);
  const std::pair latest_report(spec.generation, std::move(report));
  if (std::exchange(report_, latest_report) != latest_report) on_report_();
}

kube::Condition Bridge::compute_ready_condition(const BridgeSpec& spec,
                                                std::size_t rejection_count) const {
  const ServedNamespaces& served_namespaces = inputs_.informer_registry.get_namespaces();
  if (const auto error = served_namespaces.get_error())
    return {"Ready", false, "CannotWatch", *error, true};
  for (const std::string& ns : spec.namespaces) {
    const NamespaceInformers* informers = inputs_.informer_registry.find_informers(ns);
    if (informers == nullptr && served_namespaces.is_synced()) {
      return {
          "Ready", false, "NamespaceNotAllowed",
          fmt::format(
              "The operator does not serve namespace {}; add it to the chart's value `namespaces`",
              ns),
          true};
    }
    if (const auto error = informers != nullptr ? informers->get_error() : std::nullopt)
      return {"Ready", false, "CannotWatch", *error, true};
  }
  const auto registry = inputs_.registry.get();
  if (!registry->has_list())
    return {"Ready", false, "RegistryUnavailable",
            registry->error.value_or("The registry has not been polled yet")};
  for (const kube::WorkQueue* queue :
       {&export_queue_, &import_queue_, &hold_queue_, &drain_queue_, &gate_queue_}) {
    if (const auto error = queue->get_error()) return {"Ready", false, "Retrying", *error};
  }
  if (!is_initial_sync_done_)
    return {"Ready", false, "Listing", "The initial sync of Services and pods is in progress"};
  // The Ready condition stays true; otherwise one Service's invalid annotation would block every
  // upgrade of the release.
  if (rejection_count > 0) {
    return {
        "Ready", true, "SomeRefused",
        fmt::format("{} Services or apps are not fully exported or imported; see status.refused",
                    rejection_count)};
  }
  return {"Ready", true, "InSync", "The registry is in sync with the cluster"};
}

}  // namespace eurekapeer::bridge
