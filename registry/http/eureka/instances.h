#pragma once

#include "registry/http/context.h"

// Handlers for single-instance routes. Each may throw protocol::MalformedInput before it changes
// any state.
namespace eurekapeer::http {

// Serves the instance `context.id`. Searches all apps if `context.app` is empty.
net::Response get_instance(const RequestContext& context);

// Returns the override with its author and reason.
net::Response get_override(const RequestContext& context);

net::Response register_instance(const RequestContext& context);
net::Response handle_heartbeat(const RequestContext& context);
net::Response cancel_instance(const RequestContext& context);
net::Response set_override(const RequestContext& context);
net::Response remove_override(const RequestContext& context);
net::Response edit_metadata(const RequestContext& context);
net::Response hold_instance(const RequestContext& context);

// Delays `response` until the admin state of `context`'s instance is durable. On a failure or
// timeout, adds `kDurableHeader` and `kReasonHeader`. Call after a successful write.
net::Response delay_until_durable(net::Response response, const RequestContext& context);

// Returns whether `request` is marked as a Java peer's replication of a client write.
bool is_replication(const net::Request& request);

}  // namespace eurekapeer::http
