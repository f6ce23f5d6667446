#include "registry/client/registration.h"

#include <gmock/gmock.h>

#include "registry/net/server/http_server.h"
#include "tests/wait_until.h"

namespace eurekapeer::client {
namespace {

using protocol::Status;

TEST(Registration, SendsStatusChangeBeforeNextHeartbeat) {
  std::atomic<Status> status = Status::unknown;
  std::vector<protocol::Timestamp> dirty_timestamps;
  net::HttpServer server([&](const net::Request& request) {
    if (request.method == "POST") {
      const auto instance = decode_instance(request.body, protocol::Format::json);
      dirty_timestamps.push_back(instance.last_dirty_timestamp);
      status = instance.server_fields.status;
    }
    return net::Response{};
  });
  Connection connection({{.host = "127.0.0.1", .port = server.start_listening("127.0.0.1", 0)}});
  Registration registration(connection, instance_at("shop", "192.0.2.1", 80));

  ASSERT_TRUE(wait_until([&] { return status == Status::up; }));
  registration.set_status(Status::down);
  ASSERT_TRUE(wait_until([&] { return status == Status::down; }));
  EXPECT_LT(dirty_timestamps.at(0), dirty_timestamps.at(1));
}

}  // namespace
}  // namespace eurekapeer::client
