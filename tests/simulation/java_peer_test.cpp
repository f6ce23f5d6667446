#include <gtest/gtest.h>

#include "tests/simulation/fleet.h"

namespace eurekapeer::simulation {
namespace {

struct JavaPeer : testing::Test, Fleet {
  JavaPeer() : Fleet(2, {.replication = {.queue_size = 50}}) {
    for (const std::size_t host : {0, 1}) mesh.set_peers(host, {0, 1, kJavaHost});
    add_clients(200);
    scheduler.run_for(1min);
  }

  [[nodiscard]] std::string_view get_java_status(const Client& client) const {
    const protocol::Instance* instance =
        mesh.java_server.find_instance(core::InstanceKey(client.get_key()));
    return instance != nullptr ? to_string(instance->server_fields.status) : "gone";
  }
};

TEST_F(JavaPeer, ReceivesCancelsAndOverridesDespiteFullQueue) {
  mesh.partition_hosts({kJavaHost});
  cancel_client(0, clients[0]);
  drain_client(0, clients[1]);
  add_clients(100);
  mesh.faults.blocked_routes.clear();
  scheduler.run_for(10s);
  EXPECT_EQ(get_java_status(clients[0]), "gone");
  EXPECT_EQ(get_java_status(clients[1]), "OUT_OF_SERVICE");
}

TEST_F(JavaPeer, ReceivesOverrideAfterOriginServerCrashes) {
  mesh.faults.blocked_routes = {{0, kJavaHost}};
  drain_client(0, clients[1]);
  scheduler.run_for(1s);
  mesh.kill_host(0);
  scheduler.run_for(5s);
  EXPECT_EQ(get_java_status(clients[1]), "OUT_OF_SERVICE");
}

TEST_F(JavaPeer, StaleListRevertsNoCancelOrOverrideRemoval) {
  drain_client(0, clients[1]);
  scheduler.run_for(31s);
  mesh.partition_hosts({kJavaHost});
  cancel_client(0, clients[0]);
  undrain_client(0, clients[1]);
  // The restarted host can reach only the Java server.
  mesh.faults.blocked_routes = {{0, kJavaHost}, {0, 1}, {1, 0}};
  mesh.start_host(1);
  scheduler.run_for(8s);
  ASSERT_EQ(format_statuses(clients[0]), "gone UP");
  mesh.faults.blocked_routes = {{0, kJavaHost}};
  scheduler.run_for(10s);
  EXPECT_EQ(format_statuses(clients[0]), "gone gone");
  EXPECT_EQ(format_statuses(clients[1]), "UP UP");
}

}  // namespace
}  // namespace eurekapeer::simulation
