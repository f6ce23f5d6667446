#include "registry/http/admin/callers.h"

#include "registry/http/admin/mesh.h"

namespace eurekapeer::http {
namespace {

protocol::CallerReport build_local_report(const RequestContext& context,
                                          const protocol::CallerFilter& filter) {
  return node::build_caller_report(context.node, context.callers, filter, context.clock().steady);
}

}  // namespace

protocol::CallerReport collect_callers(const RequestContext& context,
                                       const QueryPeersCallback& query_peers,
                                       const protocol::CallerFilter& filter) {
  protocol::CallerReport report = query_peers ? query_peers(filter) : protocol::CallerReport();
  report.merge_report(build_local_report(context, filter));
  report.erase_stopped_links();
  return report;
}

net::Response get_callers(const RequestContext& context, const QueryPeersCallback& query_peers) {
  const auto& filter =
      protocol::parse_caller_filter(context.find_parameter("only").value_or("all"));
  const auto build_response = [context, &filter, &query_peers] {
    return net::Response{200, "application/json",
                         encode_callers(collect_callers(context, query_peers, filter))};
  };
  return net::Response::make_deferred(build_response, net::WorkerPool::blocking);
}

net::Response get_caller_summary(const RequestContext& context,
                                 const QueryPeersCallback& query_peers) {
  const auto build_response = [context, &query_peers] {
    const protocol::CallerReport report =
        collect_callers(context, query_peers, protocol::parse_caller_filter("fetching"));
    return net::Response{200, "application/json", encode_callers(anonymize_report(report))};
  };
  return net::Response::make_deferred(build_response, net::WorkerPool::blocking);
}

net::Response report_local_callers(const RequestContext& context) {
  const auto admission = authorize_peer(context);
  if (!admission) return admission.error();
  const auto& filter = protocol::parse_caller_filter(context.request.body);
  const auto build_response = [context, &filter, is_member = *admission] {
    return make_peer_response(context, is_member,
                              encode_callers(build_local_report(context, filter)));
  };
  return net::Response::make_deferred(build_response, net::WorkerPool::bulk);
}

}  // namespace eurekapeer::http
