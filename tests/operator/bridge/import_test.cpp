#include "operator/bridge/import/objects.h"

#include <gmock/gmock.h>

namespace eurekapeer::bridge {
namespace {

TEST(ServiceName, IsValidAndUniqueForAnyApp) {
  EXPECT_EQ(make_service_name("LEGACY-ORDERS"), "legacy-orders");
  const std::vector<std::string> apps{
      "LEGACY-ORDERS", "LEGACY_ORDERS",      "LEGACY.ORDERS",     "3D", "A-", "订单",
      "库存",          std::string(70, 'A'), std::string(71, 'A')};
  std::set<std::string> service_names;
  for (const std::string& app : apps) {
    service_names.insert(make_service_name(app));
    EXPECT_THAT(make_service_name(app), testing::MatchesRegex("[a-z]([-a-z0-9]{0,61}[a-z0-9])?"));
  }
  EXPECT_EQ(service_names.size(), apps.size());
}

TEST(Import, GroupsEndpointsByFamilyAndPortAndSkipsForbiddenOnes) {
  std::vector<SelfRegisteredInstance> instances;
  instances.reserve(110);
  for (int i = 0; i < 101; ++i)
    instances.push_back({.ip = "192.0.2." + std::to_string(i), .port = {80, true}});
  instances.push_back(SelfRegisteredInstance::from_instance(
      {.ip = "FD00:0::1", .port = {81, true}, .server_fields = {protocol::Status::down}}));
  const std::vector<std::string> forbidden_ips{"127.0.0.1",   "::1",     "0.0.0.0",
                                               "169.254.1.1", "fe80::1", "vm.test"};
  for (const std::string& ip : forbidden_ips) instances.push_back({.ip = ip, .port = {80, true}});

  const AppImport app_import = build_import({{"shop", "eureka"}}, "VM", instances);
  EXPECT_EQ(app_import.skipped_addresses, forbidden_ips);
  ASSERT_EQ(app_import.slices.size(), 3U);
  EXPECT_EQ(app_import.slices[0]["endpoints"].size(), 100U);
  EXPECT_EQ(app_import.slices[2]["endpoints"],
            R"([{"addresses": ["fd00::1"], "conditions": {"ready": false}}])"_json);
}

}  // namespace
}  // namespace eurekapeer::bridge
