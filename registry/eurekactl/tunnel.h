#pragma once

#include "registry/eurekactl/commands.h"

namespace eurekapeer::ctl {

// Reads an EurekaPeer and its login with the user's kubectl, which then forwards a port to the
// EurekaPeer's Service until this process exits. `peer_set` is NAMESPACE/NAME; an empty `login`
// selects the admin login. Call on the main thread, before any other thread starts.
ServerGroup connect_via_kubectl(const std::string& peer_set, const std::string& login);

}  // namespace eurekapeer::ctl
