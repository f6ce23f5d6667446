#pragma once

#include <string>

#include "registry/net/server/http.h"
#include "registry/settings/settings.h"

namespace eurekapeer::http {

// Returns the caller's address. Behind `settings.trusted_proxies`, the address is the last
// X-Forwarded-For hop that is not a trusted proxy.
std::string get_caller_address(const net::Request& request, const settings::Settings& settings);

// If `settings.auth.is_open_by_default`, the server is protected only by binding to loopback. A web
// page could bypass that binding with DNS rebinding, so is_host_allowed() returns false for a
// public Host name that is not in `settings.auth.hosts`.
bool is_host_allowed(const net::Request& request, const settings::Settings& settings);

}  // namespace eurekapeer::http
