#pragma once

#include "registry/http/admin/callers.h"

namespace eurekapeer::http::dashboard {

// Serves the page that the `view` parameter selects, or `default_view` if `context.query` is empty.
net::Response serve_page(const RequestContext& context, std::string_view default_view,
                         const QueryPeersCallback& query_peers);

// Executes an action that an admin has confirmed.
net::Response handle_action(const RequestContext& context);

}  // namespace eurekapeer::http::dashboard
