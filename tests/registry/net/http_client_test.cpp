#include "registry/net/client/http_client.h"

#include <gmock/gmock.h>

#include <atomic>

#include "registry/net/server/http_server.h"
#include "tests/wait_until.h"

namespace eurekapeer::net {
namespace {

TEST(HttpClient, ConnectsWhenOnlyOneResolvedAddressListens) {
  HttpServer server([](const Request& /*request*/) { return Response::make_text(200, "here"); });
  const HttpClient client({.host = "localhost", .port = server.start_listening("127.0.0.1", 0)});
  EXPECT_EQ(client.send_request({}).body, "here");
}

// The server sends one chunk of 1,000 bytes each time `should_send_chunk` is set, like a Kubernetes
// watch.
class HttpStreamingTest : public testing::Test {
 protected:
  // The stream holds a reference to `connection_token` while the connection is open.
  [[nodiscard]] Response make_stream_response() {
    const auto open_stream = [this](const std::function<void()>& wake_connection) {
      return [this, token_reference = connection_token, wake_connection] {
        wake_connection();
        return should_send_chunk.exchange(false) ? "3e8\r\n" + std::string(1000, 'x') + "\r\n" : "";
      };
    };
    return {.headers = "Transfer-Encoding: chunked\r\n", .open_stream = open_stream};
  }

  std::atomic<bool> should_send_chunk = true;
  std::shared_ptr<int> connection_token = std::make_shared<int>();
  HttpServer server{[this](const Request& /*request*/) { return make_stream_response(); }};
  HttpClient client{{.host = "127.0.0.1", .port = server.start_listening("127.0.0.1", 0)},
                    {.max_reply_bytes = 3000}};
};

TEST_F(HttpStreamingTest, StreamsBeyondSizeLimitWhileBacklogIsConsumed) {
  std::stop_source stop_source;
  std::size_t received_bytes = 0;
  const auto consume_data = [&](std::string_view chunk) {
    received_bytes += chunk.size();
    should_send_chunk = true;
    if (received_bytes >= 6000) stop_source.request_stop();
  };
  EXPECT_EQ(client.stream_response({}, consume_data, stop_source.get_token()).failure,
            HttpFailure::cancelled);
}

TEST_F(HttpStreamingTest, FailsWhenBacklogExceedsSizeLimit) {
  const auto block_consumer = [&](std::string_view /*chunk*/) {
    EXPECT_TRUE(wait_until([&] {
      should_send_chunk = true;
      return connection_token.use_count() == 1;
    }));
  };
  EXPECT_EQ(client.stream_response({}, block_consumer, {}).failure, HttpFailure::too_large);
}

}  // namespace
}  // namespace eurekapeer::net
