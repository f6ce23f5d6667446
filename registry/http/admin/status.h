#pragma once

#include "registry/http/context.h"

namespace eurekapeer::http {

net::Response get_status(const RequestContext& context);
net::Response get_saved_state(const RequestContext& context);
net::Response get_client_properties(const RequestContext& context);
net::Response end_self_preservation(const RequestContext& context);

}  // namespace eurekapeer::http
