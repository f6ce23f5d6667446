#include "registry/client/balancer.h"

#include <gtest/gtest.h>

namespace eurekapeer::client {
namespace {

using protocol::Action;
using protocol::Status;

// The first letter of `id` is the zone.
protocol::Instance make_orders_instance(const std::string& id,
                                        protocol::ServerFields server_fields = {}) {
  return {.app = "ORDERS",
          .id = id,
          .metadata = {{"zone", id.substr(0, 1)}},
          .server_fields = server_fields};
}

Balancer make_balancer(const std::string& zone) {
  Balancer balancer(zone);
  for (const char* id : {"a1", "a2", "b1"}) balancer.update_instance(make_orders_instance(id));
  return balancer;
}

std::string choose_ids(Balancer& balancer, int selection_count) {
  std::string ids;
  for (int i = 0; i < selection_count; ++i) {
    const auto instance = balancer.choose_instance("orders");
    ids += (i == 0 ? "" : " ") + (instance ? instance->id : "none");
  }
  return ids;
}

TEST(Balancer, UsesOtherZonesOnlyWithoutLocalUpInstance) {
  Balancer balancer = make_balancer("a");
  EXPECT_EQ(choose_ids(balancer, 3), "a1 a2 a1");
  balancer.update_instance(make_orders_instance("a1", {.status = Status::out_of_service}));
  balancer.update_instance(make_orders_instance("a2", {.action = Action::deleted}));
  EXPECT_EQ(choose_ids(balancer, 2), "b1 b1");
  balancer.update_instance(make_orders_instance("b1", {.status = Status::down}));
  EXPECT_EQ(choose_ids(balancer, 1), "none");
  balancer.update_instance(make_orders_instance("b1"));
  balancer.update_instance(make_orders_instance("a1"));
  EXPECT_EQ(choose_ids(balancer, 2), "a1 a1");
}

TEST(Balancer, UpdateSkipsNoInstanceInRotation) {
  Balancer balancer = make_balancer("");
  EXPECT_EQ(choose_ids(balancer, 1), "a1");
  balancer.update_instance(make_orders_instance("a1", {.action = Action::deleted}));
  EXPECT_EQ(choose_ids(balancer, 3), "a2 b1 a2");
}

TEST(Balancer, FallsBackToAmazonAvailabilityZone) {
  protocol::Instance instance{.amazon_metadata = {{"availability-zone", "east"}}};
  EXPECT_EQ(get_zone(instance), "east");
  instance.metadata["zone"] = "west";
  EXPECT_EQ(get_zone(instance), "west");
}

}  // namespace
}  // namespace eurekapeer::client
