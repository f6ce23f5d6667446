#include "registry/net/dns.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <memory>
#include <set>

namespace eurekapeer::net {
namespace {

std::string format_address(const sockaddr* address) {
  std::array<char, NI_MAXHOST> address_buffer{};
  getnameinfo(address, address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6),
              address_buffer.data(), address_buffer.size(), nullptr, 0, NI_NUMERICHOST);
  return address_buffer.data();
}

}  // namespace

std::optional<std::vector<std::string>> resolve_host(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* address_list = nullptr;
  const int error_code = getaddrinfo(host.c_str(), nullptr, &hints, &address_list);
  if (error_code != 0 && error_code != EAI_NONAME && error_code != EAI_NODATA) return std::nullopt;
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> list_guard(address_list, freeaddrinfo);

  std::vector<std::string> addresses;
  for (const addrinfo* address_info = address_list; address_info != nullptr;
       address_info = address_info->ai_next) {
    addresses.push_back(format_address(address_info->ai_addr));
  }
  return addresses;
}

std::vector<std::string> select_host_addresses(const std::vector<std::string>& addresses) {
  std::set<std::string> ipv4_addresses;
  std::set<std::string> ipv6_addresses;
  for (const std::string& address : addresses) {
    (!address.contains(':') ? ipv4_addresses : ipv6_addresses).insert(address);
  }
  const auto& selected_addresses = ipv4_addresses.empty() ? ipv6_addresses : ipv4_addresses;
  return {selected_addresses.begin(), selected_addresses.end()};
}

bool is_ip_address(const std::string& host) {
  in6_addr binary_address{};
  return inet_pton(AF_INET, host.c_str(), &binary_address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &binary_address) == 1;
}

std::string canonicalize_address(const std::string& text) {
  in6_addr address{};
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  if (inet_pton(AF_INET6, text.c_str(), &address) != 1) return text;
  return inet_ntop(AF_INET6, &address, buffer.data(), buffer.size());
}

bool is_loopback(const std::string& host) {
  if (host == "localhost") return true;  // /etc/hosts may omit `localhost`.
  const auto addresses =
      select_host_addresses(resolve_host(host).value_or(std::vector<std::string>()));
  return !addresses.empty() && std::ranges::all_of(addresses, [](const std::string& address) {
    return address.starts_with("127.") || address == "::1";
  });
}

std::string get_local_host_name() {
  std::array<char, HOST_NAME_MAX + 1> host_name{};
  return gethostname(host_name.data(), HOST_NAME_MAX) == 0 ? host_name.data() : "localhost";
}

std::string get_local_address() {
  ifaddrs* interface_list = nullptr;
  getifaddrs(&interface_list);
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> list_guard(interface_list, freeifaddrs);
  for (const ifaddrs* interface_address = interface_list; interface_address != nullptr;
       interface_address = interface_address->ifa_next) {
    if (interface_address->ifa_addr == nullptr || interface_address->ifa_addr->sa_family != AF_INET)
      continue;
    if (auto address = format_address(interface_address->ifa_addr); !address.starts_with("127."))
      return address;
  }
  return "127.0.0.1";
}

}  // namespace eurekapeer::net
