#pragma once

#include <optional>
#include <string>
#include <vector>

namespace eurekapeer::net {

// Returns all addresses of `host`, in the system's order of preference; nullopt if the lookup
// fails, and an empty list if DNS reports no address. May block until the resolver's timeout.
std::optional<std::vector<std::string>> resolve_host(const std::string& host);

// Selects one address per host from the `addresses` of a multi-host name, sorted. A host may be
// dual-stack, so IPv6 addresses are used only if there is no IPv4 address.
std::vector<std::string> select_host_addresses(const std::vector<std::string>& addresses);

bool is_ip_address(const std::string& host);
// Returns the canonical form of an IPv6 address. Any other `text` is returned unchanged.
std::string canonicalize_address(const std::string& text);
bool is_loopback(const std::string& host);

std::string get_local_host_name();

// Returns the first IPv4 address of a non-loopback interface, or else 127.0.0.1.
std::string get_local_address();

}  // namespace eurekapeer::net
