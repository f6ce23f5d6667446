#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

namespace eurekapeer::net {

// Caches the addresses of one host and refreshes them in the background, so a slow lookup blocks
// callers only while the cache is empty. Thread-safe.
class DnsCache {
 public:
  // The action when DNS reports that the name has no address. If the lookup fails, the cached
  // addresses are kept.
  enum class NxdomainPolicy { drop_addresses, keep_addresses };

  // `host` may be an IP address.
  explicit DnsCache(std::string host, NxdomainPolicy policy = NxdomainPolicy::drop_addresses);

  // Starts a lookup and blocks until it finishes.
  void refresh_addresses(const std::stop_token& stop_token);
  // Returns the cached addresses, even if they are older than `kCacheTtl`.
  [[nodiscard]] std::vector<std::string> get_cached_addresses() const;
  // Returns the addresses in connection order. The result is empty if `host` does not resolve, or
  // if `stop_token` is signalled before an address is cached.
  std::vector<std::string> resolve_addresses(const std::stop_token& stop_token);

  // Moves an unresponsive `address` to the end of the list.
  void deprioritize_address(const std::string& address);

 private:
  struct SharedState;

  void start_lookup();

  std::shared_ptr<SharedState> state_;
};

}  // namespace eurekapeer::net
