#include "operator/peers/state_copy_worker.h"

#include <fmt/format.h>

#include "operator/kube/applier.h"
#include "operator/kube/metrics.h"
#include "operator/kube/report.h"
#include "operator/peers/pod_files.h"
#include "registry/base/log.h"
#include "registry/protocol/node_status.h"

namespace eurekapeer::peers {
namespace {

using namespace std::chrono_literals;

// `kMaxStateBytes` is below the 1 MiB size limit of a ConfigMap.
constexpr std::size_t kMaxStateBytes = 900'000;

// The instance keys change frequently and have lower priority than admin edits, so `poll_state`
// omits If-None-Match only once per `kInstancesInterval`.
constexpr kube::Duration kInstancesInterval = 5s;
// While the registry has instances, the stored `time` is refreshed every `kStateRefreshInterval`,
// so that a restarted peer can detect recent clients.
constexpr std::chrono::milliseconds kStateRefreshInterval = 10min;

bool should_store_state(const Json& registry_state, const Json& stored_state) {
  const auto has_field_changed = [&](const char* field_name) {
    return kube::get_field(registry_state, {field_name}) !=
           kube::get_field(stored_state, {field_name});
  };
  const bool is_stale =
      kube::get_integer(registry_state, {"time"}) - kube::get_integer(stored_state, {"time"}) >
      kStateRefreshInterval.count();
  return has_field_changed("admin") || has_field_changed("keys") ||
         (is_stale && kube::get_integer(registry_state, {"instances"}) > 0);
}

// Truncates `registry_state` to `kMaxStateBytes`. Entries with an active override are retained
// first, then entries in descending `override.stamp` order.
void truncate_state(Json& registry_state) {
  auto admin_entries =
      std::exchange(registry_state["admin"], Json::array()).get<std::vector<Json>>();
  std::ranges::stable_sort(admin_entries, std::greater(), [](const Json& admin_entry) {
    return std::pair(kube::get_string(admin_entry, {"override", "kind"}) == "set",
                     kube::get_integer(admin_entry, {"override", "stamp"}));
  });
  std::size_t total_bytes = registry_state.dump().size();
  for (Json& admin_entry : admin_entries) {
    // An override entry above 4096 bytes loses its `metadata`, so that it cannot displace the
    // overrides of other instances.
    if (admin_entry.contains("override") && admin_entry.dump().size() > 4096)
      admin_entry.erase("metadata");
    const std::size_t entry_bytes = admin_entry.dump().size() + 1;
    if (total_bytes + entry_bytes > kMaxStateBytes) continue;
    total_bytes += entry_bytes;
    registry_state["admin"].push_back(std::move(admin_entry));
  }
}

}  // namespace

kube::ObjectKey make_state_key(const std::string& ns, const std::string& cluster) {
  return {ns, cluster + "-state"};
}

StateCopier::StateCopier(const kube::Api& api, kube::ObjectKey cluster, const StateSource& source)
    : api_(api),
      cluster_(std::move(cluster)),
      registry_(source.url, {2s,
                             std::size_t{64} << 20,
                             source.address,
                             {.ca_certificates = source.ca_certificates}}) {}

void StateCopier::poll_state(kube::Instant now) {
  net::ClientRequest request{.target = std::string(protocol::kStateRoute)};
  if (!etag_.empty() && now - last_read_time_ < kInstancesInterval)
    request.headers["If-None-Match"] = etag_;
  const net::ClientResponse reply = registry_.send_request(request);
  if (reply.failure == net::HttpFailure::too_large)
    throw std::runtime_error(reply.format_summary());
  // Unreachable peers are reported in the set's status instead.
  if (reply.status != 200) return;
  Json registry_state = Json::parse(reply.body);
  if (should_store_state(registry_state, stored_state_)) store_state(std::move(registry_state));
  etag_ = reply.get_header("etag");
  last_read_time_ = now;
}

void StateCopier::store_state(Json registry_state) {
  const kube::ObjectKey key = make_state_key(cluster_.ns, cluster_.name);
  Json config_map = kube::make_object(kube::kConfigMap, key);
  config_map["metadata"]["labels"][kClusterLabel] = cluster_.name;
  const std::optional<Json> live_config_map = api_.get_object(kube::kConfigMap, key);
  if (live_config_map) {
    const auto ownership = kube::verify_ownership(*live_config_map, config_map, kClusterLabel);
    if (!ownership) throw std::runtime_error(ownership.error().message);
  }
  if (live_config_map && stored_state_.is_null()) {
    stored_state_ =
        Json::parse(kube::get_string(*live_config_map, {"data", kStateFile}), nullptr, false);
    if (!should_store_state(registry_state, stored_state_)) return;
  }

  Json truncated_state = registry_state;
  const bool is_too_large = registry_state.dump().size() > kMaxStateBytes;
  if (is_too_large) truncate_state(truncated_state);
  config_map["data"][kStateFile] = truncated_state.dump();
  const Json applied_config_map = api_.apply_object(kube::kConfigMap, config_map);
  // Refresh the mounted copy in each pod, which a restarting container reads.
  if (kube::get_field(registry_state, {"admin"}) != kube::get_field(stored_state_, {"admin"})) {
    api_.list_objects({kube::kPod, cluster_.ns, fmt::format("{}={}", kClusterLabel, cluster_.name)},
                      [this](const Json& pod) { refresh_pod_files(api_, kube::get_key(pod)); });
  }
  stored_state_ = std::move(registry_state);
  if (is_too_large) kube::metrics::count_state_error();
  if (std::exchange(was_too_large_, is_too_large) || !is_too_large) return;
  kube::emit_warning(api_, kube::kConfigMap, key,
                     kube::get_string(applied_config_map, {"metadata", "uid"}), "StateTooLarge",
                     fmt::format("The saved state exceeds {} bytes and was truncated; a restart of "
                                 "all peers would lose some overrides or metadata edits",
                                 kMaxStateBytes));
}

StateCopyWorker::StateCopyWorker(const kube::Api& api, const kube::ObjectKey& cluster,
                                 StateSource source)
    : source_(std::move(source)),
      copier_(api, cluster, source_),
      poller_([this, cluster]() -> kube::Duration {
        try {
          copier_.poll_state(std::chrono::steady_clock::now());
          last_error_.reset();
          return 300ms;
        } catch (const std::exception& error) {
          kube::metrics::count_state_error();
          if (std::exchange(last_error_, error.what()) != error.what()) {
            base::log_warning("Cannot save the state of mesh {}: {}", cluster.to_string(),
                              error.what());
          }
          return 1s;
        }
      }) {}

}  // namespace eurekapeer::peers
