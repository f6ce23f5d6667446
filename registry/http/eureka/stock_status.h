#pragma once

#include "registry/http/context.h"

namespace eurekapeer::http {

// Serves the stock server's status page, in which `self` describes this server.
net::Response get_stock_status(const RequestContext& context, const protocol::Instance& self);

}  // namespace eurekapeer::http
