#pragma once

#include "registry/http/context.h"

namespace eurekapeer::http {

// Serves the full list, the delta, one app or a VIP's instances, according to `scope`.
net::Response get_list(const RequestContext& context, cache::ListScope scope);

// Serves a map from instance id to overridden status.
net::Response get_overrides(const RequestContext& context);

}  // namespace eurekapeer::http
