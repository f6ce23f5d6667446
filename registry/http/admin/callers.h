#pragma once

#include <functional>

#include "registry/http/context.h"

namespace eurekapeer::http {

// The route on which one peer queries another, relative to a service URL. The request body is a
// filter name.
inline constexpr std::string_view kLocalCallersRoute = "peerreplication/mesh/1/callers";

// Returns the caller reports of all other peers, merged, and blocks until they are received. An
// unresponsive peer is recorded in `coverage_gaps`.
using QueryPeersCallback = std::function<protocol::CallerReport(const protocol::CallerFilter&)>;

// Returns the callers of the whole mesh. Blocks on `query_peers`.
protocol::CallerReport collect_callers(const RequestContext& context,
                                       const QueryPeersCallback& query_peers,
                                       const protocol::CallerFilter& filter);

net::Response get_caller_summary(const RequestContext& context,
                                 const QueryPeersCallback& query_peers);

// `get_callers` and `report_local_callers` throw protocol::MalformedInput for a filter name that is
// not in `kCallerFilters`.
net::Response get_callers(const RequestContext& context, const QueryPeersCallback& query_peers);
net::Response report_local_callers(const RequestContext& context);

}  // namespace eurekapeer::http
