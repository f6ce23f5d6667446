#include "registry/http/eureka/replication.h"

#include "registry/base/log.h"
#include "registry/base/text.h"
#include "registry/http/negotiation.h"

namespace eurekapeer::http {
namespace {

using net::Response;

Response process_batch(const RequestContext& context) {
  protocol::ReplicationBatch batch =
      protocol::decode_batch(context.request.body, context.settings->limits.input);
  const auto invalid_task = std::ranges::find_if(
      batch, [](const protocol::ReplicationTask& task) { return task.decode_error.has_value(); });
  if (invalid_task != batch.end()) {
    base::log_warning("rejected a replication task from {} for instance {}: {}", context.address,
                      text::quote_text(invalid_task->id), *invalid_task->decode_error);
  }
  const protocol::BatchReply reply =
      context.node.handle_batch(std::move(batch), context.make_sender());
  return {200, get_content_type(protocol::Format::json), protocol::encode_batch_reply(reply)};
}

}  // namespace

Response handle_batch(const RequestContext& context) {
  if (get_body_format(context.request) != protocol::Format::json) {
    return Response::make_text(415,
                               "Content-Type must be application/json, not " +
                                   text::quote_text(context.request.get_header("Content-Type")));
  }
  if (!context.has_large_body()) return process_batch(context);
  return Response::make_deferred([context] { return process_batch(context); });
}

}  // namespace eurekapeer::http
