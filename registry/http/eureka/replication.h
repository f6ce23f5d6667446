#pragma once

#include "registry/http/context.h"

namespace eurekapeer::http {

// Applies the writes that a Java peer replicates. Throws protocol::MalformedInput.
net::Response handle_batch(const RequestContext& context);

}  // namespace eurekapeer::http
