#pragma once

#include <functional>

#include "tests/client_cache.h"
#include "tests/inspector.h"

namespace eurekapeer::test {

// Models a Java client with a cookie store: fetches a delta, then the full list if the hash
// differs.
class PollingClient {
 public:
  enum class Delivery {
    delivered,
    truncated,   // The cookie is delivered, but the body is not.
    lost,        // Neither cookie nor body is delivered.
    duplicated,  // The request is sent twice, and the second reply is used.
  };

  // Returns a fault with a probability of `fault_percent`. Limits `truncation_count_` to 2, the
  // maximum that a cursor tolerates.
  Delivery choose_delivery(unsigned fault_percent, std::uint64_t random_value) const {
    if (random_value % 100 >= fault_percent) return Delivery::delivered;
    const auto delivery = static_cast<Delivery>(1 + random_value / 100 % 3);
    return delivery == Delivery::truncated && truncation_count_ == 2 ? Delivery::lost : delivery;
  }

  // Returns whether `cache` is now up to date. `host_index` selects the cookie.
  bool poll_node(node::Node& node, const std::function<Delivery()>& get_delivery,
                 std::size_t host_index = 0) {
    if (has_list_) {
      const auto delta =
          fetch_with_delivery(node, cache::ListScope::delta, get_delivery(), cookies_[host_index]);
      if (!delta) return false;
      last_delta_size = delta->instances.size();
      if (cache.apply_delta(*delta)) return true;
    }
    const auto full_list =
        fetch_with_delivery(node, cache::ListScope::all, get_delivery(), cookies_[host_index]);
    if (!full_list) return false;
    ++full_fetch_count;
    cache.replace_instances(*full_list);
    return has_list_ = true;
  }

  bool poll_node(node::Node& node, Delivery delivery = Delivery::delivered) {
    return poll_node(node, [delivery] { return delivery; });
  }

  [[nodiscard]] bool has_cookie(std::size_t host_index) const {
    return cookies_.contains(host_index) && !cookies_.at(host_index).empty();
  }
  void clear_cookies() { cookies_.clear(); }
  void force_full_fetch() { has_list_ = false; }

  ClientCache cache;
  std::optional<std::string> regions;
  node::ListServer list_server = &node::Node::get_list;
  const protocol::ViewFilter* view_filter = &node::kInsideNetworkFilter;
  std::size_t last_delta_size = 0;  // The instance count of the last delta.
  int full_fetch_count = 0;

 private:
  std::optional<protocol::Applications> fetch_with_delivery(node::Node& node,
                                                            cache::ListScope scope,
                                                            Delivery delivery,
                                                            std::string& cookie) {
    const node::ListRequest request{.scope = scope, .regions = regions, .view_filter = view_filter};
    const std::string previous_cookie = cookie;
    std::string discarded_cookie = cookie;
    if (delivery == Delivery::lost || delivery == Delivery::duplicated)
      fetch_list(node, request, &discarded_cookie, list_server);
    auto list =
        delivery == Delivery::lost ? std::nullopt : fetch_list(node, request, &cookie, list_server);
    if (cookie != previous_cookie)
      truncation_count_ = delivery == Delivery::truncated ? truncation_count_ + 1 : 0;
    return delivery == Delivery::truncated ? std::nullopt : list;
  }

  std::map<std::size_t, std::string> cookies_;
  bool has_list_ = false;
  int truncation_count_ = 0;  // Counts consecutive truncated replies that set a cookie.
};

}  // namespace eurekapeer::test
