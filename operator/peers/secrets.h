#pragma once

#include <map>
#include <string>

#include "operator/peers/addresses.h"
#include "operator/peers/delivered_config.h"
#include "operator/peers/keyring.h"

namespace eurekapeer::peers {

struct MeshUser {
  std::string role;
  std::string apps = "*";
  std::string readable_apps = "*";
  bool is_outside = false;
};

// Keyed by user name.
using MeshUsers = std::map<std::string, MeshUser>;

MeshUsers make_standard_users();
std::string make_external_user_name(const PeerSet& set);

// `build_login_secret`, `build_named_login_secret` and `build_client_secret` set no owner
// reference, so their Secrets outlive `set`, as the passwords Secret does.
Json build_login_secret(const PeerSet& set, const net::BasicCredentials& login);
Json build_named_login_secret(const PeerSet& set, const net::BasicCredentials& login,
                              const std::vector<net::Url>& urls,
                              const std::string& ca_certificates);
Json build_client_secret(const PeerSet& set, const std::string& ns,
                         const net::BasicCredentials& login, const std::string& ca_certificates,
                         bool is_ipv6_only = false);

// Builds the Secret with which the servers of `external_set` log in at a managed set's `urls`.
Json build_external_secret(const PeerSet& external_set, const std::vector<net::Url>& urls,
                           const net::BasicCredentials& login);

// Builds the Secret with `kLoginsFile`: the registry's `users`, its logins at `external_servers`,
// and the entries of `settings`.
Json build_logins_secret(const PeerSet& set, const MeshUsers& users, const Keyring& keyring,
                         const std::map<std::string, RegistryServers>& external_servers,
                         Properties settings);

// Returns the login for the servers of `external_set` in `delivered_config`, if any.
std::optional<ExternalLogin> restore_external_login(const DeliveredConfig& delivered_config,
                                                    const std::string& external_set);

}  // namespace eurekapeer::peers
