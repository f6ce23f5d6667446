#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "registry/net/ip_network.h"
#include "registry/net/server/http_server.h"
#include "registry/net/url.h"
#include "registry/node/options.h"
#include "registry/protocol/limits.h"
#include "registry/protocol/view_filter.h"

namespace eurekapeer::settings {

// A configuration error. The message names the origin and the key, but never a secret.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Duration = std::chrono::milliseconds;
using StringList = std::vector<std::string>;
using Urls = std::vector<net::Url>;

// Each role includes the permissions of the preceding roles.
enum class Role { reader, client, peer, admin };
enum class AnonymousAccess { none, read, write };

struct User {
  std::string password;
  std::string previous_password;
  Role role = Role::client;
  StringList apps{"*"};
  std::optional<std::size_t> max_instances;
  std::optional<std::size_t> max_bytes;
  StringList readable_apps{"*"};
  protocol::NetworkScope network{};
  bool is_confined = false;          // Derived from `auth.confined_users`.
  protocol::ViewFilter view_filter;  // Derived from `readable_apps` and `network`.

  bool operator==(const User&) const = default;
};

// A webhook URL, whose `target` is requested without normalization.
struct WebhookUrl {
  net::Url server;
  std::string target;

  bool operator==(const WebhookUrl&) const = default;
};

struct WebhookSettings {
  std::optional<WebhookUrl> url;
  StringList events;
  StringList apps;
  std::string body_template = R"({"events":{{events}}})";
  std::size_t batch_size = 100;
  Duration batch_delay{1000};
  unsigned max_retries = 5;
  std::string dingtalk_secret;

  bool operator==(const WebhookSettings&) const = default;
};

// Peers that share their connection parameters.
struct PeerGroup {
  // The keys that define the group.
  enum class Kind {
    zone,   // `eureka.client.service-url.<zone>`
    mesh,   // `eurekapeer.mesh.groups.<name>`, or `eurekapeer.mesh.urls` if `name` is empty
    login,  // `eurekapeer.peers.groups.<name>`
  };

  Kind kind{};
  std::string name;
  Urls urls;
  std::string tls_name;         // The expected certificate name; defaults to each URL's host.
  std::string ca_certificates;  // Overrides `client_keys.ca_certificates` unless empty.
  protocol::NetworkScope network{};

  // Returns whether the peers authenticate with the mesh secret instead of a login.
  [[nodiscard]] bool is_mesh() const { return kind == Kind::mesh; }
};

// Another registry whose apps this server imports.
struct Link {
  enum class Mode { fallback, merge };

  Urls urls;
  StringList apps{"*"};
  Mode mode = Mode::fallback;
  std::string ca_certificates;
  std::size_t max_bytes = std::size_t{64} << 20;
  Duration retention_duration = std::chrono::minutes(15);
  bool is_region = false;  // Whether the link represents a Spring remote region.

  bool operator==(const Link&) const = default;
};

// An instance that has no Eureka client.
struct DeclaredInstanceSettings {
  std::string app;
  std::string host;
  std::uint16_t port = 0;
  bool is_secure = false;
  StringList metadata;
  protocol::NetworkScope network{};
  std::string health_check;
  Duration check_interval{5000};

  bool operator==(const DeclaredInstanceSettings&) const = default;
};

// A PKCS#12 file.
struct KeyStore {
  std::string file;
  std::string password;
};

// The certificate, trusted CAs, protocols and ciphers of a TLS server.
struct KeySet {
  std::string certificate_file;
  std::string key_file;
  std::string key_password;
  std::string ca_file;
  KeyStore key_store;
  std::string alias;
  KeyStore trust_store;
  StringList protocols;
  StringList ciphers;
};

// All effective values. The table in keys.cpp defines the key, default and description of each.
struct Settings {
  std::uint16_t port{};
  std::string address;
  std::string context_path;
  std::vector<net::IpNetwork> trusted_proxies;
  unsigned thread_count{};
  std::string log_level;
  Duration shutdown_delay{};
  Duration shutdown_timeout{};
  std::string revision;
  bool is_dashboard_enabled{};
  std::string dashboard_path;
  std::map<std::string, WebhookSettings> webhooks;

  struct {
    std::optional<int> port;  // Reset by load_settings() if equal to `server.port`.
    std::string address;
    std::optional<bool> is_tls_enabled;
    std::string context_path;
    std::string base_path;
    std::map<std::string, std::string> paths;  // Maps an endpoint name to its path.
  } management;

  struct {
    std::string admin_name;
    User admin{.role = Role::admin};
    std::optional<AnonymousAccess> anonymous;
    std::map<std::string, User> users;  // load_settings() adds `admin` to `users`.
    StringList confined_users;
    StringList hosts;
    bool is_open_by_default = false;  // No user is defined and `anonymous` was not set explicitly.
  } auth;

  struct : KeySet {
    std::optional<bool> is_enabled;
    std::optional<bool> is_required;
    bool is_tls_only{};
    std::optional<std::uint16_t> port;
    std::string bundle;
    std::map<std::string, KeySet> bundles;
    net::ClientAuthMode client_auth{};
  } tls;

  node::NodeOptions node;

  struct {
    bool is_read_only{};  // If true, `node.cache.stale_period` is `update_interval`.
    Duration update_interval{};
    bool is_delta_disabled{};
  } cache;

  struct {
    Duration fetch_interval{};
    std::map<std::string, std::string> properties;
  } clients;

  struct {
    // load_settings() sorts `groups` by kind and name, and merges the zones into at most one
    // unnamed group.
    std::vector<PeerGroup> groups;
    std::string region;
    std::map<std::string, StringList> zones;  // Maps a region to its availability zones.
    std::optional<net::Url> self_url;
    std::string mesh_secret;
    std::string previous_mesh_secret;
    Duration timeout{};
    Duration resolve_interval{};
    std::string ca_certificates;
    bool should_use_stores{};
    KeyStore key_store;
    KeyStore trust_store;
  } peers;

  struct {
    std::optional<bool> is_enabled;
    std::string spring_name;
    std::string app;
    std::string id;
    std::string host_name;
    std::string ip;
    bool should_prefer_ip{};
    Duration renewal_interval{};
    Duration lease_duration{};
    std::optional<std::uint16_t> port;
    std::optional<bool> is_port_enabled;
    std::optional<std::uint16_t> secure_port;
    std::optional<bool> is_secure_port_enabled;
    std::string vip;
    std::string home_page_url;
    std::string status_page_url;
    std::string health_check_url;
    std::map<std::string, std::string> metadata;
  } self;

  struct {
    std::map<std::string, std::optional<net::Url>> urls;
    std::map<std::string, StringList> apps;
    Duration fetch_interval{};
    bool is_delta_disabled{};
    bool is_fallback_disabled{};
    KeyStore trust_store;
  } regions;

  struct {
    bool is_enabled{};
    bool should_throttle_standard_clients{};
    StringList privileged_clients;
    int burst_size{};
    int fetch_rate{};
    int full_fetch_rate{};
  } limiter;

  struct {
    std::size_t max_reply_bytes{};
    std::size_t max_stalled_bytes{};
    std::optional<std::size_t> spring_header_bytes;
    protocol::InputLimits input;
    net::ServerLimits server;
  } limits;

  std::map<std::string, Link> links;  // load_settings() adds a link per remote region.
  std::map<std::string, DeclaredInstanceSettings> declared_instances;

  std::string state_dir;  // After load_settings(), an empty `state_dir` disables persistence.
  std::string state_seed;

  [[nodiscard]] bool has_server_keys() const {
    return tls.is_enabled != false &&
           (!tls.certificate_file.empty() || !tls.key_store.file.empty());
  }
};

}  // namespace eurekapeer::settings
