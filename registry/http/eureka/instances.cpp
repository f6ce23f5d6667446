#include "registry/http/eureka/instances.h"

#include <fmt/format.h>

#include "registry/base/text.h"
#include "registry/base/unicode.h"
#include "registry/http/negotiation.h"
#include "registry/protocol/decode.h"
#include "registry/protocol/encode.h"

namespace eurekapeer::http {
namespace {

using net::Response;
using node::WriteResult;
using protocol::MalformedInput;
using protocol::Status;

node::Sender get_sender(const RequestContext& context) {
  return context.make_sender(is_replication(context.request) ? core::WriteSource::java_peer
                                                             : core::WriteSource::client);
}

protocol::Timestamp parse_dirty_timestamp(const RequestContext& context) {
  constexpr std::string_view kName = "lastDirtyTimestamp";
  return protocol::parse_timestamp(kName, context.find_parameter(kName).value_or(""));
}

std::optional<Status> parse_status_parameter(const RequestContext& context, std::string_view name) {
  const auto value = context.find_parameter(name);
  if (!value) return std::nullopt;
  if (const auto status = protocol::parse_status(*value)) return status;
  throw MalformedInput(fmt::format("parameter '{}' must be one of {}, not {}", name,
                                   fmt::join(protocol::kStatusNames, ", "),
                                   text::quote_text(*value)));
}

std::string format_quota_limit(std::size_t limit) {
  return limit == core::kUnlimitedQuota.size_bytes ? "unlimited" : std::to_string(limit);
}

Response make_write_response(WriteResult result, const RequestContext& context) {
  const int status = to_http_status(result);
  switch (result) {
    case WriteResult::capacity_exceeded:
      return Response::make_text(
          status, fmt::format("instance limit reached (eurekapeer.limits.instances): {} instances",
                              context.settings->node.core.max_instances));
    case WriteResult::over_quota:
      return Response::make_text(
          status,
          fmt::format("quota exceeded for user {0} (eurekapeer.auth.users.{0}.max-instances or "
                      "max-bytes): max-instances is {1}, max-bytes is {2}",
                      context.caller.get_name(),
                      format_quota_limit(context.caller.get_quota().instance_count),
                      format_quota_limit(context.caller.get_quota().size_bytes)));
    case WriteResult::forbidden:
      return Response::make_text(status, "access denied: the instance is owned by another login");
    default: return {.status = status};
  }
}

// A write replicated by a Java peer skips delay_until_durable(), because that peer already stores
// it.
Response make_admin_write_response(WriteResult result, const RequestContext& context) {
  Response response = make_write_response(result, context);
  if (result != WriteResult::ok || is_replication(context.request)) return response;
  return delay_until_durable(std::move(response), context);
}

std::string format_durability_headers(const node::DurabilityResult& result) {
  if (result) return "";
  std::string reason = result.error();
  std::ranges::replace_if(reason, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  return fmt::format("{}: false\r\n{}: {}\r\n", protocol::kDurableHeader, protocol::kReasonHeader,
                     reason);
}

Response make_instance_response(int status, const protocol::Instance& instance,
                                protocol::Format format) {
  return {status, get_content_type(format), protocol::encode_instance(instance, format)};
}

}  // namespace

Response delay_until_durable(Response response, const RequestContext& context) {
  if (!context.node.has_saved_state(context.get_key())) return response;
  response.await_headers = [&node = context.node, key = core::InstanceKey(context.get_key())](
                               std::function<void(std::string)> resume) {
    node.await_durability(key, [resume = std::move(resume)](const node::DurabilityResult& result) {
      resume(format_durability_headers(result));
    });
  };
  return response;
}

bool is_replication(const net::Request& request) {
  return request.get_header("x-netflix-discovery-replication") == "true";
}

Response get_instance(const RequestContext& context) {
  const auto format = negotiate_reply_format(context.request);
  if (!format) return {.status = 406};
  const auto instance =
      context.node.find_instance(context.get_key(), context.caller.get_view_filter());
  return instance ? make_instance_response(200, *instance, *format) : Response{.status = 404};
}

Response get_override(const RequestContext& context) {
  const auto detail = context.node.find_instance_detail(context.get_key());
  if (!detail || detail->override.kind != core::Override::Kind::set) return {.status = 404};
  return {200, "application/json", node::encode_override(detail->override)};
}

Response register_instance(const RequestContext& context) {
  const auto format = get_body_format(context.request);
  if (!format)
    return Response::make_text(415,
                               "Content-Type must be application/json or application/xml, not " +
                                   text::quote_text(context.request.get_header("Content-Type")));
  protocol::Instance instance =
      protocol::decode_instance(context.request.body, *format, context.settings->limits.input);
  if (instance.app != context.app) {
    throw MalformedInput(
        fmt::format("Mismatched appName, expecting {} but was {}", context.app, instance.app));
  }
  // Spring clients resolve an app by its VIP, so each VIP requires write permission too.
  for (const std::string* vips : {&instance.vip, &instance.secure_vip}) {
    for (const std::string_view vip : text::split_nonempty(*vips, ',')) {
      if (auto denial = context.caller.check_access(Permission::write, vip)) return *denial;
    }
  }
  const WriteResult result =
      context.node.register_instance(std::move(instance), get_sender(context));
  return result == WriteResult::ok ? Response{.status = 204} : make_write_response(result, context);
}

Response handle_heartbeat(const RequestContext& context) {
  const auto dirty_timestamp = parse_dirty_timestamp(context);
  const auto overridden_status =
      protocol::parse_status(context.find_parameter("overriddenstatus").value_or(""));
  const auto [write_result, newer_instance] = context.node.renew_lease(
      context.get_key(), dirty_timestamp, overridden_status, get_sender(context));
  if (!newer_instance) return {.status = to_http_status(write_result)};
  return make_instance_response(
      409, *newer_instance,
      negotiate_reply_format(context.request).value_or(protocol::Format::xml));
}

Response cancel_instance(const RequestContext& context) {
  return make_admin_write_response(
      context.node.cancel_instance(context.get_key(), get_sender(context)), context);
}

Response set_override(const RequestContext& context) {
  const auto status = parse_status_parameter(context, "value");
  if (!status) throw MalformedInput("parameter 'value' is missing");
  const auto dirty_timestamp = parse_dirty_timestamp(context);
  const auto sender = attach_reason(get_sender(context), context.find_parameter("reason"));
  if (!sender) return Response::make_text(400, sender.error());
  return make_admin_write_response(
      context.node.set_override(context.get_key(), *status, dirty_timestamp, *sender), context);
}

Response remove_override(const RequestContext& context) {
  const auto status = parse_status_parameter(context, "value");
  const auto dirty_timestamp = parse_dirty_timestamp(context);
  const auto sender = attach_reason(get_sender(context), context.find_parameter("reason"));
  if (!sender) return Response::make_text(400, sender.error());
  return make_admin_write_response(
      context.node.remove_override(context.get_key(), status, dirty_timestamp, *sender), context);
}

Response hold_instance(const RequestContext& context) {
  constexpr unsigned kMaxHoldSeconds = 600;
  const auto address = context.find_parameter("address");
  const auto seconds = text::to_number<unsigned>(context.find_parameter("seconds").value_or(""));
  if (!address || !seconds || *seconds > kMaxHoldSeconds) {
    throw MalformedInput(fmt::format(
        "parameters 'address' and 'seconds' (0 to {}) are required; got address {} and seconds {}",
        kMaxHoldSeconds, text::quote_text(address.value_or("")),
        text::quote_text(context.find_parameter("seconds").value_or(""))));
  }
  return make_write_response(
      context.node.set_hold(context.get_key(), *address, std::chrono::seconds(*seconds),
                            context.make_sender()),
      context);
}

Response edit_metadata(const RequestContext& context) {
  protocol::Metadata changes;
  for (const auto& [name, value] : context.query) {
    if (!unicode::is_valid_utf8(name) || !unicode::is_valid_utf8(value)) {
      throw MalformedInput(
          fmt::format("metadata entry {} is not valid UTF-8", text::quote_text(name)));
    }
    if (protocol::is_metadata_key(name)) changes.emplace(name, value);
  }
  const WriteResult result = context.node.edit_metadata(
      context.get_key(), changes, context.settings->limits.input, context.make_sender());
  return make_admin_write_response(result, context);
}

}  // namespace eurekapeer::http
