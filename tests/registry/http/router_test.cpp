#include "registry/http/router.h"

#include "registry/http/caller_origin.h"
#include "tests/inspector.h"
#include "tests/registry/settings/memory_sources.h"

namespace eurekapeer::http {
namespace {

using namespace std::chrono_literals;

TEST(Probes, FailOnStalledTicksWithoutAcquiringNodeLock) {
  core::ClockTime now;
  const auto read_clock = [&] { return now; };
  node::Node node({}, read_clock, 1);
  node::CallerTable callers(30s, now.steady);
  node::AuditLog audit_log;
  Router router(node, callers, audit_log,
                std::make_shared<settings::Settings>(settings::load_from_memory({}).settings),
                read_clock);
  const auto get_probe_status = [&](const char* path) {
    return router.handle_request({"GET", path}).status;
  };
  now.steady += 14s;
  EXPECT_EQ(get_probe_status("/livez"), 200);
  now.steady += 2s;
  {
    const auto lock = node::Inspector::lock_state(node);
    EXPECT_EQ(get_probe_status("/livez"), 503);
    EXPECT_EQ(get_probe_status("/readyz"), 503);
  }
  node.run_tick();
  EXPECT_EQ(get_probe_status("/livez"), 200);
}

TEST(CallerAddress, IsLastHopBeforeTrustedProxies) {
  const auto settings =
      settings::load_from_memory({}, {}, {"--eurekapeer.trusted-proxies=192.0.2.0/25, 2001:db8::1"})
          .settings;
  const std::array<const char*, 3> cases[] = {
      {"192.0.2.128", "203.0.113.1", "192.0.2.128"},
      {"192.0.2.127", "203.0.113.1", "203.0.113.1"},
      {"192.0.2.1", "198.51.100.1, 203.0.113.1:4711, 192.0.2.2", "203.0.113.1"},
      {"2001:db8::1", "[2001:db8::2]:4711", "2001:db8::2"},
      {"192.0.2.1", "unknown", "192.0.2.1"},
      {"192.0.2.1", "", "192.0.2.1"},
  };
  for (const auto& [peer, header, expected] : cases) {
    EXPECT_EQ(get_caller_address({.headers = {{"x-forwarded-for", header}}, .remote_address = peer},
                                 settings),
              expected);
  }
}

}  // namespace
}  // namespace eurekapeer::http
