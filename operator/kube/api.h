#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>

#include "operator/kube/credentials.h"
#include "operator/kube/object.h"
#include "registry/net/client/http_client.h"

namespace eurekapeer::kube {

struct ApiError : std::runtime_error {
  ApiError(int code, const std::string& message) : std::runtime_error(message), status(code) {}

  // Returns whether a quota, policy or validation rejected the request. Other errors may be
  // transient.
  [[nodiscard]] bool is_rejection() const;

  int status;  // The HTTP status, or 0 if the server did not respond.
};

// The objects of one kind that match a label selector.
struct ObjectSelector {
  Kind kind;
  std::string ns;  // An empty `ns` selects all namespaces.
  std::string label_selector;
  bool is_optional = false;  // If true, a 404 for `kind` is treated as an empty list.
};

// A Kubernetes API client. Each call blocks until its reply, and throws ApiError on failure.
// Thread-safe.
class Api {
 public:
  using Visitor = std::function<void(const Json&)>;

  static constexpr std::chrono::seconds kMaxWatchDuration{60};

  explicit Api(RestConfig config);

  // Returns a copy whose calls fail immediately once a stop is requested on `stop_token`.
  [[nodiscard]] Api with_stop_token(std::stop_token stop_token) const;

  [[nodiscard]] std::optional<Json> get_object(const Kind& kind, const ObjectKey& key) const;
  [[nodiscard]] std::string get_namespace_uid(const std::string& ns) const;

  // Passes each object to `visitor`, page by page, and returns the resourceVersion to watch from.
  std::string list_objects(const ObjectSelector& selector, const Visitor& visitor) const;

  // Passes each event after `resource_version` to `visitor` until `duration` has elapsed. Requires
  // `duration` <= `kMaxWatchDuration`.
  void watch_objects(const ObjectSelector& selector, const std::string& resource_version,
                     std::chrono::seconds duration, const Visitor& visitor,
                     const std::stop_token& stop_token) const;

  // Writes `object` with server-side apply: a field that an earlier call set and `object` omits is
  // removed.
  [[nodiscard]] Json apply_object(const Kind& kind, const Json& object) const;
  void apply_status(const Kind& kind, const ObjectKey& key, const Json& status) const;

  void create_object(const Kind& kind, const Json& object) const;
  // Fails with 409 unless `object` has the current resourceVersion.
  void replace_object(const Kind& kind, const Json& object) const;
  void patch_object(const Kind& kind, const ObjectKey& key, const Json& patch) const;
  void delete_object(const Kind& kind, const ObjectKey& key) const;

 private:
  [[nodiscard]] Json read_json(std::string target) const;
  Json write_json(std::string method, std::string target, const char* content_type,
                  const Json& body) const;
  [[nodiscard]] net::ClientResponse send_request(net::ClientRequest call) const;

  // Authenticates `call` and sends it with `transport`, retrying up to `kMaxRetryCount` times while
  // the reply has Retry-After.
  using Transport =
      std::function<net::ClientResponse(const Credentials::Session&, const net::ClientRequest&)>;
  [[nodiscard]] net::ClientResponse send_request_with_retries(
      net::ClientRequest call, const Transport& transport, const std::stop_token& stop_token) const;

  std::shared_ptr<Credentials> credentials_;
  std::stop_token stop_token_;
};

}  // namespace eurekapeer::kube
