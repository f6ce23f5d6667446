#pragma once

#include <optional>
#include <string>

#include "operator/kube/api.h"
#include "operator/resources/peer_set.h"

namespace eurekapeer::peers {

// The configuration that the operator last wrote for a managed set. Only valid inputs are written,
// so `DeliveredConfig` has the last valid value of each input, even after a restart of the
// operator.
struct DeliveredConfig {
  // The URLs and CA certificates of a linked or external registry.
  struct RemoteRegistry {
    std::string urls;  // Comma-separated URLs, each with its login.
    std::string ca_certificates;
  };

  // The spec fields `config` and `tls`, or nullopt if the ConfigMap is missing or its config is
  // invalid.
  std::optional<Json> spec;
  std::string ca_certificates;  // The `ca.crt` of the set's client Secret. It is empty without TLS.
  Properties secret_settings;   // The settings in the `-logins` Secret.

  // Returns the settings `url_key` and `ca_key`, unescaped, or nullopt if `url_key` is not set.
  [[nodiscard]] std::optional<RemoteRegistry> find_remote_registry(const std::string& url_key,
                                                                   const std::string& ca_key) const;
};

// Reads the ConfigMap and the Secrets of `set`. A missing or malformed file counts as empty.
DeliveredConfig read_delivered_config(const kube::Api& api, const PeerSet& set);

}  // namespace eurekapeer::peers
