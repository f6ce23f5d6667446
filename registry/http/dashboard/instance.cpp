#include "registry/http/dashboard/pages.h"

namespace eurekapeer::http::dashboard {
namespace {

using core::LeaseStage;
using node::InstanceDetail;
using protocol::Instance;
using protocol::Status;

Html render_field_row(std::string_view label, const Html& value) {
  return value.empty() ? Html() : format_html("<div><dt>{}</dt><dd>{}</dd></div>", label, value);
}

Html render_field_row(std::string_view label, const std::string& value) {
  return render_field_row(label, render_link_or_text(value));
}

std::string describe_expiry(const InstanceDetail& detail) {
  if (!detail.is_ended) {
    return fmt::format("In {} without another heartbeat",
                       format_duration(detail.last_heartbeat_time +
                                       detail.lease_terms.compute_ttl() - detail.now.steady));
  }
  if (detail.stage <= LeaseStage::grace_period)
    return "Lease expired; eviction is deferred by a grace period";
  return detail.stage == LeaseStage::preserved
             ? "Lease expired; eviction is suspended by self-preservation"
             : "Lease expired; eviction is queued by the eviction rate limit";
}

Html render_attribution(const core::Attribution& attribution, protocol::Timestamp now) {
  const std::string_view login = attribution.principal.get_user();
  return format_html("{} from {}, {}{}{}", login.empty() ? "an anonymous caller" : login,
                     attribution.principal.get_address(),
                     render_relative_time(attribution.time, now),
                     attribution.reason.empty() ? "" : ": ", attribution.reason);
}

Html render_lease_rows(const InstanceDetail& detail, const Instance& instance) {
  const protocol::ServerFields& server_fields = instance.server_fields;
  const auto bridge_iterator = instance.metadata.find(protocol::kBridgeKey);
  const core::Principal& principal = detail.record->principal;
  Html rows = render_field_row(
      "Status",
      format_html(
          "{}{}", render_status_badge(server_fields.status),
          detail.stage >= LeaseStage::late
              ? render_badge("late", "silent for " + format_duration(detail.now.steady -
                                                                     detail.last_heartbeat_time))
              : Html()));
  if (server_fields.overridden_status != Status::unknown) {
    rows += render_field_row(
        "Override", format_html("{} The client itself says {}.",
                                render_status_badge(server_fields.overridden_status),
                                to_string(detail.record->instance.get_header_fields().status)));
    rows += render_field_row("Set by",
                             render_attribution(detail.override.attribution, detail.now.wall));
  }
  if (detail.hold.is_active() && server_fields.status == Status::starting) {
    rows += render_field_row("Held by", format_html("{}, as its pod cannot serve",
                                                    detail.hold.attribution.principal.get_user()));
  }
  rows += render_field_row(
      "Last heartbeat",
      format_html("{}; due every {}",
                  render_relative_time(core::to_wall_time(detail.last_heartbeat_time, detail.now),
                                       detail.now.wall),
                  format_duration(detail.lease_terms.get_interval())));
  rows += render_field_row("Expires", describe_expiry(detail));
  rows += render_field_row(
      "Registered",
      format_html("{} by {} from {}",
                  render_relative_time(server_fields.registration_timestamp, detail.now.wall),
                  principal.get_user().empty() ? "an anonymous client" : principal.get_user(),
                  principal.get_address().empty() ? instance.ip : principal.get_address()));
  if (bridge_iterator != instance.metadata.end())
    rows += render_field_row("Kept by bridge", bridge_iterator->second);
  return rows;
}

Html render_address_rows(const Instance& instance) {
  const auto format_port = [](protocol::Port port) {
    return port.is_enabled ? std::to_string(port.number) : "";
  };
  const std::pair<const char*, std::string> fields[] = {
      {"Host", instance.host_name},
      {"Address", instance.ip},
      {"Port", format_port(instance.port)},
      {"Secure port", format_port(instance.secure_port)},
      {"VIP", instance.vip},
      {"Home page", instance.home_page_url},
      {"Status page", instance.status_page_url},
      {"Health check", instance.health_check_url}};
  Html rows;
  for (const auto& [label, value] : fields) rows += render_field_row(label, value);
  return rows;
}

Html render_metadata_rows(const Instance& instance) {
  Html rows;
  for (const protocol::Metadata* map : {&instance.metadata, &instance.amazon_metadata}) {
    for (const auto& [key, value] : *map)
      rows += format_html("<tr><td>{}</td><td>{}</td></tr>", key, render_link_or_text(value));
  }
  return rows;
}

// A bridged instance's `id` starts with the pod name. For a self-registered pod, `login` is
// `kPrefix` followed by the namespace.
Html render_cluster_rows(const Instance& instance, std::string_view login) {
  const auto service_iterator = instance.metadata.find("eurekapeer.service");
  if (service_iterator == instance.metadata.end()) {
    constexpr std::string_view kPrefix = "namespace-";
    return login.starts_with(kPrefix)
               ? render_field_row("Namespace", format_html("{}", login.substr(kPrefix.size())))
               : Html();
  }
  const auto [namespace_name, name] = text::split_once(service_iterator->second, '/');
  const std::string pod =
      instance.id.substr(0, instance.id.rfind(fmt::format(":{}:", namespace_name)));
  return format_html("{}{}{}", render_field_row("Pod", pod != instance.ip ? pod : ""),
                     render_field_row("Service", std::string(name)),
                     render_field_row("Namespace", std::string(namespace_name)));
}

HtmlPage render_unlisted_instance_page(const RequestContext& context) {
  return {
      context.id,
      format_html(
          R"(<div class="title"><h1>{} / {}</h1></div><section><h2>Instance not found</h2>{}</section>)",
          render_app_link(context.app), context.id, render_change_table(context)),
      "instances", get_trimmed_parameter(context, "done").empty() ? 404 : 200};
}

}  // namespace

HtmlPage render_instance_page(const RequestContext& context) {
  const protocol::ViewFilter& view_filter = context.caller.get_view_filter();
  const auto detail = context.node.find_instance_detail(context.get_key(), view_filter);
  auto optional_instance =
      detail ? Instance() : context.node.find_instance(context.get_key(), view_filter);
  if (!optional_instance) return render_unlisted_instance_page(context);
  Instance& instance = *optional_instance;
  if (detail) detail->record->unpack_into(instance);
  // A linked instance has no local lease. The lease is hidden from restricted logins, since it
  // contains login names and addresses.
  const bool has_lease = detail && !view_filter.is_restricted();
  const Html lease =
      has_lease ? render_lease_rows(*detail, instance)
                : render_field_row("Status", render_status_badge(instance.server_fields.status));
  const Html confirmation = render_confirmation(context);
  const Html actions =
      !detail || !confirmation.empty()
          ? Html()
          : format_html("{}{}",
                        render_action_link(
                            context, instance.server_fields.overridden_status == Status::unknown
                                         ? "drain"
                                         : "restore"),
                        render_action_link(context, "remove"));
  return {
      instance.id,
      format_html(
          R"(<div class="title"><h1>{} / {}</h1><div class="actions">{}</div></div>{}<div class="pair">)"
          R"(<section><h2>Lease</h2><dl class="facts">{}</dl></section>)"
          R"(<section><h2>Where</h2><dl class="facts">{}{}</dl></section></div>)"
          "<section><h2>Metadata</h2>{}</section><section><h2>Changes</h2>{}</section>",
          render_app_link(instance.app), instance.id, actions, confirmation, lease,
          render_cluster_rows(instance, has_lease ? detail->record->principal.get_user() : ""),
          render_address_rows(instance),
          render_table(render_header_cells({"Key", "Value"}), render_metadata_rows(instance),
                       "It has none."),
          render_change_table(context)),
      "instances"};
}

}  // namespace eurekapeer::http::dashboard
