#include "registry/http/caller_origin.h"

#include <algorithm>
#include <ranges>

#include "registry/base/text.h"
#include "registry/net/dns.h"

namespace eurekapeer::http {
namespace {

std::string strip_port(std::string_view authority) {
  if (authority.starts_with('['))
    return std::string(text::split_once(authority.substr(1), ']').first);
  const bool is_bare_ipv6 = std::ranges::count(authority, ':') > 1;
  return std::string(is_bare_ipv6 ? authority : text::split_once(authority, ':').first);
}

}  // namespace

std::string get_caller_address(const net::Request& request, const settings::Settings& settings) {
  std::string address = request.remote_address;
  const auto is_proxy = [&] {
    return std::ranges::any_of(settings.trusted_proxies, [&](const net::IpNetwork& network) {
      return network.contains(address);
    });
  };
  if (!is_proxy()) return address;
  // Each proxy appends its client's address, either to the last X-Forwarded-For header or as a new
  // header.
  for (const auto& [header_name, header_value] : request.headers | std::views::reverse) {
    if (!text::is_equal_ignoring_case(header_name, "X-Forwarded-For")) continue;
    const auto hops = text::split_nonempty(header_value, ',');
    for (const std::string_view hop : hops | std::views::reverse) {
      std::string hop_address = strip_port(text::trim_whitespace(hop));
      if (!is_proxy() || !net::is_ip_address(hop_address)) return address;
      address = std::move(hop_address);
    }
  }
  return address;
}

bool is_host_allowed(const net::Request& request, const settings::Settings& settings) {
  if (!settings.auth.is_open_by_default) return true;
  const std::string host = text::to_lower(strip_port(request.get_header("Host")));
  // Names without a dot, and subdomains of `localhost`, cannot be registered in public DNS.
  return !host.contains(".") || host.ends_with(".localhost") || net::is_ip_address(host) ||
         std::ranges::any_of(settings.auth.hosts, [&](const std::string& allowed_host) {
           return allowed_host == "*" || text::is_equal_ignoring_case(allowed_host, host);
         });
}

}  // namespace eurekapeer::http
