#include "tests/simulation/consumer.h"

namespace eurekapeer::simulation {

Consumer::Consumer(Mode mode, ViewRule view_rule, RandomStream& random)
    : mode_(mode),
      view_rule_(std::move(view_rule)),
      view_filter_(
          view_rule_.apps.empty() ? std::vector<std::string>{"*"} : view_rule_.apps,
          view_rule_.is_outside ? protocol::NetworkScope::outside : protocol::NetworkScope::inside),
      random_(random) {
  constexpr std::array kLogins{"no-cookies", "shared-cookie", "round-robin", "cookie-per-peer"};
  identity_ = {kLogins.at(std::to_underlying(mode)), "192.0.2.1"};
  client_.view_filter = &view_filter_;
}

const Host* Consumer::poll_list(Instant now, const Mesh& mesh, bool should_inject_faults) {
  const bool has_cookies = mode_ != Mode::no_cookies;
  if (has_cookies && should_inject_faults && random_.sample_percent(1))
    resume_time_ = now + random_.generate_duration(kDeltaRetention * 3 / 2);
  if (now < resume_time_) return nullptr;
  const std::size_t host_count = mesh.hosts.size();
  if (mode_ == Mode::round_robin) {
    host_ = (host_ + 1) % host_count;
  } else if (!has_cookies || (should_inject_faults && random_.sample_percent(8))) {
    host_ = random_.generate_index(host_count);
  }
  const auto pick_reply_fault = [&] {
    return client_.choose_delivery(has_cookies && should_inject_faults ? 20 : 0,
                                   random_.generate_random());
  };
  for (std::size_t attempt_count = 0; attempt_count < host_count;
       ++attempt_count, host_ = (host_ + 1) % host_count) {
    node::Node* node = mesh.find_responsive_node(host_);
    if (node == nullptr) continue;
    const std::size_t cookie_store = mode_ == Mode::cookie_per_peer ? host_ : 0;
    if (!has_cookies) client_.clear_cookies();
    // Without a cookie, a server cannot detect that the caller's last fetch is older than
    // `kDeltaRetention`.
    if (!client_.has_cookie(cookie_store) && now - last_fetch_time_ >= kDeltaRetention / 2)
      client_.force_full_fetch();
    client_.list_server = [this, now, callers = mesh.hosts[host_].callers.get()](
                              node::Node& target_node, const node::ListRequest& request) {
      callers->record_request({.login = identity_.login, .address = identity_.address}, now);
      return serve_list(target_node, *callers, identity_, request, now);
    };
    if (!client_.poll_node(*node, pick_reply_fault, cookie_store)) continue;
    last_fetch_time_ = now;
    return &mesh.hosts[host_];
  }
  return nullptr;
}

}  // namespace eurekapeer::simulation
