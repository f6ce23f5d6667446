#pragma once

#include <array>
#include <string>
#include <string_view>

#include "registry/protocol/instance.h"

namespace eurekapeer::protocol {

struct TextField {
  std::string_view name;
  std::string Instance::* member;
};

// Every text field of an instance. The order is that of the packed form, which peers exchange.
inline constexpr auto kTextFields = std::to_array<TextField>({
    {"app", &Instance::app},
    {"instanceId", &Instance::id},
    {"ipAddr", &Instance::ip},
    {"vipAddress", &Instance::vip},
    {"secureVipAddress", &Instance::secure_vip},
    {"hostName", &Instance::host_name},
    {"sid", &Instance::sid},
    {"appGroupName", &Instance::app_group},
    {"homePageUrl", &Instance::home_page_url},
    {"statusPageUrl", &Instance::status_page_url},
    {"healthCheckUrl", &Instance::health_check_url},
    {"secureHealthCheckUrl", &Instance::secure_health_check_url},
    {"asgName", &Instance::asg_name},
});

}  // namespace eurekapeer::protocol
