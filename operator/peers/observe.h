#pragma once

#include "operator/kube/applier.h"
#include "operator/peers/secrets.h"
#include "operator/peers/status.h"
#include "operator/peers/workload.h"

namespace eurekapeer::peers {

// The operator's installation settings. No resource can change them.
struct Installation {
  Image image;
  std::string client_set;  // The set whose client Secret is copied into `namespaces`.

  // Maps each namespace to the apps that it may write.
  std::map<std::string, std::string> namespaces;
  // `revision` changes with `image`, `client_set` and `namespaces`, and may be empty.
  std::string revision;

  // The ServiceMonitor that uses the monitor Secret of `client_set`, if any.
  std::string service_monitor;
  bool is_ipv6_only = false;  // True if pods have only IPv6 addresses.
};

struct ObservedSet : PeerSet {
  Json resource;
  SetObservation observation;
  std::vector<kube::Endpoint> pods;  // `port` is the port on which the operator calls the pod.
  // `ca_certificates` is empty if the set has never had a valid certificate.
  std::string ca_certificates;
  std::vector<net::Url> outside_client_urls;
  bool is_runnable = true;  // The spec is valid, or was replaced by the last valid spec.

  // Returns the URLs for `client_spec`, a named login or an external set. Returns no URL if
  // `client_spec` has `network: outside` and `service.url` is invalid.
  [[nodiscard]] std::vector<net::Url> get_client_urls(const Json& client_spec) const {
    return is_outside(client_spec) ? outside_client_urls : std::vector{get_url()};
  }

  // Runs `step`, which returns a `SpecResult`. If the result is an error, or the API server rejects
  // a request, the error is also stored in `observation.fault`. Other API errors are thrown.
  auto run_step(const auto& step) -> decltype(step()) {
    decltype(step()) result;
    try {
      result = step();
    } catch (const kube::ApiError& error) {
      if (!error.is_rejection()) throw;
      result = make_spec_error("Refused", error.what());
    }
    if (!result) observation.fault = result.error();
    return result;
  }
};

// The state of a mesh's sets that one reconcile pass reads before it writes.
struct ObservedMesh {
  kube::ObjectKey cluster;
  std::vector<ObservedSet> managed_sets;
  std::vector<ObservedSet> external_sets;
  std::map<std::string, RegistryServers> external_servers;  // Keyed by set name.
  Properties secret_settings;  // The webhooks, links and declared instances of all sets.
  Json auth;
  std::size_t auth_set_index = 0;  // Index of the managed set whose `auth` applies.
  MeshUsers users = make_standard_users();
  // The passwords in the Secret `auth.secretName`, or nullopt if that Secret is unusable.
  std::optional<Properties> custom_passwords;
  Json keyring_secret;
};

// Reads the state of `cluster`. A fault of one set is stored in its `observation.fault`. Other
// errors are thrown, since a pass must not continue with an incomplete spec.
ObservedMesh observe_mesh(const kube::Api& api, const Installation& installation,
                          kube::ObjectKey cluster, std::vector<Json> resources);

// Helm cannot both own `replicas` and leave it to `kubectl scale`, so it sets `scaleTo`. Returns
// the patch that copies a new `scaleTo` to `replicas`, or null.
Json build_scale_patch(const Json& resource);

}  // namespace eurekapeer::peers
