#pragma once

#include <optional>
#include <set>

#include "registry/node/callers.h"
#include "tests/polling_client.h"
#include "tests/simulation/clients.h"

namespace eurekapeer::simulation {

// The read permissions of a consumer's login.
struct ViewRule {
  std::vector<std::string> apps;  // An empty `apps` allows all apps.
  bool is_outside = false;        // The login has `network: outside`.
};

// A client that maintains a list cache by fetching deltas.
class Consumer {
 public:
  enum class Mode {
    no_cookies,      // Picks a random peer for each poll.
    shared_cookie,   // Uses one cookie store, as for peers behind one Service.
    round_robin,     // Like `shared_cookie`, but each poll is sent to the next peer.
    cookie_per_peer  // Uses one cookie store per peer, as for peers with separate URLs.
  };

  Consumer(Mode mode, ViewRule view_rule, RandomStream& random);
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;

  [[nodiscard]] Duration get_poll_interval() const {
    return mode_ == Mode::no_cookies ? kRenewalInterval : 3s;
  }

  // Returns the host that completed the poll, or null. With `should_inject_faults`, it also
  // switches peers, injects delivery faults, and suspends polling for up to 1.5 * kDeltaRetention.
  const Host* poll_list(Instant now, const Mesh& mesh, bool should_inject_faults);

  // Returns whether the cookie always describes the cache, which makes each poll exact.
  [[nodiscard]] bool has_shared_cookie() const {
    return mode_ == Mode::shared_cookie || mode_ == Mode::round_robin;
  }
  [[nodiscard]] const std::string& get_login() const { return identity_.login; }
  [[nodiscard]] const ViewRule& get_view_rule() const { return view_rule_; }
  [[nodiscard]] const test::ClientCache& get_cache() const { return client_.cache; }

 private:
  Mode mode_;
  ViewRule view_rule_;
  protocol::ViewFilter view_filter_;
  RandomStream& random_;
  node::CallerIdentity identity_;
  test::PollingClient client_;
  std::size_t host_ = 0;
  Instant resume_time_;
  Instant last_fetch_time_;
};

}  // namespace eurekapeer::simulation
