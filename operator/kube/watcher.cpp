#include "operator/kube/watcher.h"

#include <random>

#include "operator/kube/sleep.h"
#include "registry/base/log.h"

namespace eurekapeer::kube {
namespace {

using namespace std::chrono_literals;

constexpr base::Backoff kReconnectBackoff{.initial_delay = 400ms, .max_delay = 15s};

// After `kMaxResumeCount` consecutive failures, the watcher relists instead of resuming from
// `resource_version`.
constexpr int kMaxResumeCount = 5;

// HTTP 410 means that the resourceVersion has expired; 504 means that it is ahead of the server's,
// as after an etcd restore.
bool should_relist(std::int64_t status) {
  return status == 410 || status == 504;
}

std::string relist_objects(const Api& api, const ObjectSelector& selector, WatchSink& sink) {
  sink.begin_list();
  std::string resource_version =
      api.list_objects(selector, [&sink](const Json& object) { sink.add_list_item(object); });
  sink.end_list();
  return resource_version;
}

}  // namespace

std::optional<std::string> dispatch_event(const Json& event, WatchSink& sink) {
  const std::string event_type = get_string(event, {"type"});
  const Json& object = get_field(event, {"object"});
  if (event_type == "ERROR") {
    const std::int64_t status = get_integer(object, {"code"});
    if (should_relist(status)) return std::nullopt;
    throw ApiError(static_cast<int>(status), get_string(object, {"message"}));
  }
  if (event_type == "ADDED" || event_type == "MODIFIED") sink.upsert_object(object);
  if (event_type == "DELETED") sink.erase_object(object);
  std::string resource_version = get_string(object, {"metadata", "resourceVersion"});
  if (resource_version.empty()) return std::nullopt;
  return resource_version;
}

void run_watch_loop(const Api& api, const ObjectSelector& selector, WatchSink& sink,
                    const std::stop_token& stop_token) {
  // Jitter keeps the watchers from reconnecting to a restarted server simultaneously.
  std::minstd_rand random_engine(std::random_device{}());
  const auto apply_jitter = [&random_engine](Duration duration) {
    return duration * std::uniform_int_distribution(50, 100)(random_engine) / 100;
  };

  std::optional<std::string> resource_version;
  int failure_count = 0;
  while (!stop_token.stop_requested()) {
    const Instant start_time = std::chrono::steady_clock::now();
    try {
      if (!resource_version) resource_version = relist_objects(api, selector, sink);
      api.watch_objects(
          selector, *resource_version,
          duration_cast<std::chrono::seconds>(apply_jitter(Api::kMaxWatchDuration)),
          [&](const Json& event) { resource_version = dispatch_event(event, sink); }, stop_token);
    } catch (const std::exception& error) {
      if (stop_token.stop_requested()) return;
      const auto* api_error = dynamic_cast<const ApiError*>(&error);
      if (selector.is_optional && api_error != nullptr && api_error->status == 404) {
        resource_version.reset();
        sink.begin_list();
        sink.end_list();
        sleep_for(apply_jitter(Api::kMaxWatchDuration), stop_token);
        continue;
      }
      const bool is_forbidden = api_error != nullptr && api_error->status == 403;
      const bool is_resumable =
          api_error != nullptr && !is_forbidden && !should_relist(api_error->status);
      if (!is_resumable || failure_count >= kMaxResumeCount) resource_version.reset();
      if (!resource_version) sink.on_interruption(error.what(), is_forbidden);
      base::log_warning("Cannot watch {} in {}: {}", selector.kind.plural,
                        selector.ns.empty() ? "all namespaces" : "namespace " + selector.ns,
                        error.what());
    }
    // A watch that ends within 10 s counts as a failure, even without an error.
    failure_count = std::chrono::steady_clock::now() - start_time < 10s ? failure_count + 1 : 0;
    if (failure_count > 0)
      sleep_for(apply_jitter(kReconnectBackoff.get_delay(failure_count)), stop_token);
  }
}

}  // namespace eurekapeer::kube
