#include "operator/kube/api.h"

#include <gtest/gtest.h>

#include <atomic>

#include "registry/net/server/http_server.h"

namespace eurekapeer::kube {
namespace {

// A real API server cannot be made to throttle on demand, so this test uses a stub.
TEST(Api, RetriesThrottledRequestsUpToLimit) {
  std::atomic<int> throttle_count = 2;
  net::HttpServer server([&](const net::Request& /*request*/) {
    return throttle_count-- > 0 ? net::Response{.status = 429, .headers = "Retry-After: 0\r\n"}
                                : net::Response::make_text(200, "{}");
  });
  const Api api({.server = {.host = "127.0.0.1", .port = server.start_listening("127.0.0.1", 0)}});
  EXPECT_EQ(api.get_object(kPod, {"shop", "web"}), Json::object());
  throttle_count = 100;
  EXPECT_THROW(std::ignore = api.get_object(kPod, {"shop", "web"}), ApiError);
  EXPECT_EQ(throttle_count, 89);
}

}  // namespace
}  // namespace eurekapeer::kube
