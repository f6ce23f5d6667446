#include "registry/http/admin/mesh.h"

#include <fmt/format.h>

#include "registry/base/text.h"

namespace eurekapeer::http {
namespace {

using net::Response;
using replication::kMessageType;
using replication::kSignatureHeader;
using replication::MessageDirection;

Response respond_to_message(const RequestContext& context, replication::Message request,
                            bool is_member) {
  return make_peer_response(
      context, is_member,
      encode_message(context.node.handle_message(std::move(request), context.caller.get_name())));
}

Response process_message(const RequestContext& context, bool is_slow_work_allowed) {
  const auto admission = authorize_peer(context);
  if (!admission) return admission.error();
  replication::Message message = replication::decode_message(context.request.body);
  if (!is_slow_work_allowed && (message.copy_bucket || !message.summaries.empty())) {
    return Response::make_deferred(
        [=] { return respond_to_message(context, message, *admission); });
  }
  return respond_to_message(context, std::move(message), *admission);
}

}  // namespace

std::expected<bool, Response> authorize_peer(const RequestContext& context) {
  const net::Request& request = context.request;
  const bool is_member = make_signer(*context.settings)
                             .verify_signature(MessageDirection::request, request.body,
                                               request.get_header(kSignatureHeader));
  if (!is_member) {
    if (is_missing_required_tls(request, *context.settings))
      return std::unexpected(make_tls_required_response());
    context.record_request();
    if (auto denial = context.caller.check_access(Permission::replicate))
      return std::unexpected(*denial);
    // Mesh messages include every instance, so a restricted login gets status 404, on which the
    // sender falls back to Eureka's replication batches.
    if (context.caller.get_view_filter().is_restricted())
      return std::unexpected(Response{.status = 404});
  }
  // Requiring `kMessageType` also blocks requests from web pages, since a browser sends that
  // Content-Type cross-origin only after a CORS preflight.
  if (request.get_header("Content-Type") != kMessageType) {
    return std::unexpected(Response::make_text(
        415, fmt::format("Content-Type must be {}, not {}", kMessageType,
                         text::quote_text(request.get_header("Content-Type")))));
  }
  return is_member;
}

Response make_peer_response(const RequestContext& context, bool is_member, std::string body) {
  Response response{200, kMessageType, std::move(body)};
  if (is_member) {
    response.headers = fmt::format(
        "{}: {}\r\n", kSignatureHeader,
        make_signer(*context.settings).sign_body(MessageDirection::reply, response.body));
  }
  return response;
}

Response handle_mesh_message(const RequestContext& context) {
  if (!context.has_large_body()) return process_message(context, false);
  return Response::make_deferred([context] { return process_message(context, true); });
}

}  // namespace eurekapeer::http
