#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "operator/kube/api.h"
#include "operator/kube/object.h"

namespace eurekapeer::kube {

// Receives the results of list and watch calls.
class WatchSink {
 public:
  virtual ~WatchSink() = default;

  // A list may be aborted, in which case begin_list() is called again.
  virtual void begin_list() = 0;
  virtual void add_list_item(const Json& object) = 0;
  virtual void end_list() = 0;

  virtual void upsert_object(const Json& object) = 0;
  virtual void erase_object(const Json& object) = 0;

  // No events follow until a new list completes. `is_forbidden` marks a 403, which is not
  // transient.
  virtual void on_interruption(const std::string& reason, bool is_forbidden) = 0;
};

// Dispatches `event` to `sink`, and returns the resourceVersion to resume from, or nullopt if a new
// list is required, as after a 410 or 504. Throws ApiError for any other error event.
std::optional<std::string> dispatch_event(const Json& event, WatchSink& sink);

// Lists and watches `selector` until a stop is requested on `stop_token`. Failures are retried with
// `kReconnectBackoff`.
void run_watch_loop(const Api& api, const ObjectSelector& selector, WatchSink& sink,
                    const std::stop_token& stop_token);

}  // namespace eurekapeer::kube
