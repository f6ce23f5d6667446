#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "operator/kube/object.h"
#include "registry/net/url.h"

namespace eurekapeer::inline resources {

using kube::Json;
using Properties = kube::StringMap;

inline constexpr kube::Kind kEurekaPeer{"eurekapeer.io/v1alpha1", "EurekaPeer", "eurekapeers"};

// Labels that name the set and its mesh, on every object created for the set.
inline constexpr std::string_view kSetLabel = "eurekapeer.io/set";
inline constexpr std::string_view kClusterLabel = "eurekapeer.io/cluster";

inline constexpr std::uint16_t kPort = 8761;
inline constexpr std::uint16_t kTlsPort = 8762;
inline constexpr const char* kPortName = "http";
inline constexpr const char* kTlsPortName = "https";

// Suffixes appended to the set's name to name its objects.
inline constexpr std::string_view kPeersSuffix = "-peers";
inline constexpr std::string_view kConfigSuffix = "-config";
inline constexpr std::string_view kLoginsSuffix = "-logins";
inline constexpr std::string_view kClientSuffix = "-client";

// An error that blocks reconciling a spec. It requires user action unless `is_transient` is set.
struct SpecError {
  std::string reason;  // The condition's reason, in CamelCase.
  std::string message;
  bool is_transient = false;
};

template <class T>
using SpecResult = std::expected<T, SpecError>;

inline std::unexpected<SpecError> make_spec_error(std::string reason, std::string message) {
  return std::unexpected(SpecError{std::move(reason), std::move(message)});
}

// An EurekaPeer resource. The CRD describes the fields of its spec, and gives their defaults.
struct PeerSet {
  kube::ObjectKey key;
  std::string uid;
  std::string cluster;
  Json spec;
  bool is_established = false;  // The set has been Ready, so clients may have cached its list.
  bool is_ready = false;        // At least one pod is ready, according to the last status.
  std::string awaited_operator_revision;  // If set, only this operator revision reports Ready.

  static PeerSet from_object(const Json& resource);

  [[nodiscard]] bool is_external() const { return spec.contains("external"); }
  [[nodiscard]] bool is_paused() const { return kube::get_bool(spec, {"paused"}); }
  [[nodiscard]] std::int64_t get_replica_count() const {
    return kube::get_integer(spec, {"replicas"});
  }
  [[nodiscard]] Properties get_config() const { return spec.value("config", Properties{}); }
  [[nodiscard]] std::string get_tls_secret_name() const {
    return kube::get_string(spec, {"tls", "secretName"});
  }
  [[nodiscard]] bool is_tls_required() const { return kube::get_bool(spec, {"tls", "required"}); }
  [[nodiscard]] std::chrono::seconds get_fetch_interval() const;
  [[nodiscard]] Properties get_client_properties() const;

  [[nodiscard]] kube::ObjectKey get_child_key(std::string_view suffix) const;
  [[nodiscard]] std::string get_client_secret_name() const;

  // Returns the URL of the set's Service, for clients.
  [[nodiscard]] net::Url get_url(bool use_tls) const;
  [[nodiscard]] net::Url get_url() const {
    return get_url(is_tls_required() || kube::get_bool(spec, {"tls", "preferred"}));
  }

  // Returns the URLs for clients that cannot reach pods: `service.url`, or else get_url().
  [[nodiscard]] SpecResult<std::vector<net::Url>> get_outside_urls() const;

  // Returns the URL whose host name resolves to all pods of the set.
  [[nodiscard]] net::Url get_peers_url(bool use_tls = false) const;

  // `make_labeled_object` and `make_owned_object` return a skeleton object with the set's labels.
  // `make_owned_object` adds an owner reference, so that the object is deleted with the set.
  [[nodiscard]] Json make_labeled_object(const kube::Kind& kind, std::string_view suffix) const;
  [[nodiscard]] Json make_owned_object(const kube::Kind& kind, std::string_view suffix = "") const;
};

net::Url build_eureka_url(std::string host, bool use_tls = false);

// Parses comma-separated URLs. The error message contains no credentials.
std::expected<std::vector<net::Url>, std::string> parse_url_list(std::string_view url_list);

// `consumer_spec` is a named login or `spec.external`.
inline bool is_outside(const Json& consumer_spec) {
  return kube::get_string(consumer_spec, {"network"}) == "outside";
}

// Returns the user name of the login for the served namespace `ns`.
inline std::string get_namespace_user(const std::string& ns) {
  return "namespace-" + ns;
}

}  // namespace eurekapeer::inline resources
