#pragma once

#include <string>
#include <vector>

#include "registry/eurekactl/commands.h"

namespace eurekapeer::ctl {

// Returns the instances of `app`, or of all apps if `app` is empty, sorted by app and id.
std::vector<protocol::Instance> fetch_instances(client::Connection& connection,
                                                const std::string& app = {});

// Returns the instances that match every non-empty field of `selection`. Throws ExitError if none
// matches or `selection.pod` matches several IP addresses.
std::vector<protocol::Instance> select_instances(
    const std::vector<protocol::Instance>& listed_instances, const Selection& selection);

// Returns the apps whose UP instances are all in `selected_instances`.
std::vector<std::string> find_apps_left_without_up_instance(
    const std::vector<protocol::Instance>& listed_instances,
    const std::vector<protocol::Instance>& selected_instances);

}  // namespace eurekapeer::ctl
