#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "operator/kube/object.h"
#include "operator/kube/rest_config.h"
#include "registry/net/client/http_client.h"

namespace eurekapeer::kube {

// The current credentials for an API server. Tokens rotate, and an exec plugin may also return a
// client certificate.
class Credentials {
 public:
  struct Session {
    net::HttpClient request_client;
    net::HttpClient watch_client;  // Its read timeout exceeds `max_watch_duration`.
    std::string token;
  };

  Credentials(RestConfig config, std::chrono::seconds max_watch_duration);

  // Returns the current session. Throws std::exception if no credentials are available.
  // Thread-safe.
  Session get_session(WallTime now);

  // Resets `expiry_time_`, so that the exec plugin runs again. Must be called after a 401.
  // Thread-safe.
  void invalidate_session();

 private:
  [[nodiscard]] Session open_session(const net::TlsConfig& tls, std::string token) const;
  void run_exec_plugin();

  RestConfig config_;
  std::chrono::seconds max_watch_duration_;
  std::mutex mutex_;
  Session session_;
  WallTime expiry_time_ = WallTime::min();  // The expiry of the exec plugin's credentials.
};

}  // namespace eurekapeer::kube
