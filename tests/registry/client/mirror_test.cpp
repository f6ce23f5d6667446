#include "registry/client/mirror.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <atomic>

#include "registry/net/server/http_server.h"

namespace eurekapeer::client {
namespace {

using namespace std::chrono_literals;

TEST(Mirror, FetchesInFullWhenTooOldForDelta) {
  std::atomic<int> full_fetch_count = 0;
  net::HttpServer server([&](const net::Request& request) {
    full_fetch_count += request.path.ends_with("delta") ? 0 : 1;
    return net::Response{.body = R"({"applications":{"apps__hashcode":"","application":[]}})"};
  });
  Connection connection(
      {{.host = "127.0.0.1", .port = server.start_listening("127.0.0.1", 0), .path = "/"}});
  std::chrono::nanoseconds now{};
  Mirror mirror({}, [&] { return now; });
  for (const auto& [elapsed_time, expected_count] :
       {std::pair(0s, 1), {89s, 1}, {89s, 1}, {91s, 2}, {1s, 2}}) {
    now += elapsed_time;
    ASSERT_TRUE(mirror.refresh(connection));
    EXPECT_EQ(full_fetch_count, expected_count);
  }
}

TEST(Mirror, SendsLastReceivedCursor) {
  std::atomic<int> reply_count = 0;
  net::HttpServer server([&](const net::Request& request) {
    const int reply_index = reply_count++;
    EXPECT_EQ(request.get_header("Cookie"),
              reply_index == 0 ? "" : fmt::format("eureka-cursor={}", reply_index));
    return net::Response{
        .body = R"({"applications":{"apps__hashcode":"","application":[]}})",
        .headers = fmt::format("Set-Cookie: balancer=x\r\nSet-Cookie: eureka-cursor={}; Path=/\r\n",
                               reply_index + 1)};
  });
  Connection connection(
      {{.host = "127.0.0.1", .port = server.start_listening("127.0.0.1", 0), .path = "/"}});
  Mirror mirror;
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(mirror.refresh(connection));
  EXPECT_EQ(reply_count, 3);
}

}  // namespace
}  // namespace eurekapeer::client
