// Each action links to a confirmation form that posts it, so a single click never changes state.

#include <algorithm>
#include <cassert>

#include "registry/http/dashboard/dashboard.h"
#include "registry/http/dashboard/pages.h"
#include "registry/http/eureka/instances.h"

namespace eurekapeer::http::dashboard {
namespace {

using node::Node;
using node::Sender;
using node::WriteResult;

// A {} in `confirmation_prompt` or `success_message` is a placeholder for the instance name.
struct Action {
  std::string_view name;
  const char* label;
  const char* confirmation_prompt;
  const char* effect_description;
  const char* success_message;
  WriteResult (*handler)(Node&, core::InstanceKeyView, const Sender&);
  bool has_reason_input = false;
};

constexpr auto kActions = std::to_array<Action>({
    {"drain", "Take out of service", "Take {} out of service?",
     "It stays out until somebody puts it back, or it cancels.", "{} was taken out of service.",
     [](Node& node, core::InstanceKeyView key, const Sender& sender) {
       return node.set_override(key, protocol::Status::out_of_service, 0, sender);
     },
     true},
    {"restore", "Put back", "Put {} back?", "It then has the status that its client reports.",
     "{} was put back.",
     [](Node& node, core::InstanceKeyView key, const Sender& sender) {
       return node.remove_override(key, std::nullopt, 0, sender);
     },
     true},
    {"remove", "Remove", "Remove {}?",
     "That also ends its override. A client that is still running registers again.",
     "{} was removed.",
     [](Node& node, core::InstanceKeyView key, const Sender& sender) {
       return node.cancel_instance(key, sender);
     }},
    {"end-self-preservation", "End self-preservation", "End self-preservation?",
     "All peers then evict the instances that are silent now.", "Self-preservation was ended.",
     [](Node& node, core::InstanceKeyView /*key*/, const Sender& sender) {
       node.end_self_preservation(sender);
       return WriteResult::ok;
     }},
});

const Action* find_action(std::string_view name) {
  const auto* iterator = std::ranges::find(kActions, name, &Action::name);
  return iterator != kActions.end() ? iterator : nullptr;
}

Html render_target_name(const RequestContext& context) {
  return format_html("<b>{}</b> of <b>{}</b>", context.id, context.app);
}

std::string build_target_href(const RequestContext& context, const char* key = "",
                              std::string_view value = {}) {
  return build_href({{"app", context.app}, {"id", context.id}, {key, std::string(value)}});
}

bool is_last_up_instance(const RequestContext& context) {
  std::size_t up_count = 0;
  bool is_target_up = false;
  for (const auto& page : context.node.get_records(context.app, node::kInsideNetworkFilter)) {
    for (const core::RecordPtr& record : page->records) {
      if (record->server_fields.status != protocol::Status::up) continue;
      ++up_count;
      is_target_up |= record->instance.get_key() == context.get_key();
    }
  }
  return is_target_up && up_count == 1;
}

// A browser sends credentials with a form from any site, but identifies that site in the
// Sec-Fetch-Site or Origin header.
bool is_cross_site_request(const net::Request& request) {
  const std::string_view site = request.get_header("Sec-Fetch-Site");
  if (!site.empty()) return site != "same-origin";
  const std::string_view origin = request.get_header("Origin");
  const std::string_view host = origin.substr(origin.rfind('/') + 1);
  return !origin.empty() && host != request.get_header("Host") &&
         host != request.get_header("X-Forwarded-Host");
}

net::Response make_rejection_response(const RequestContext& context, int status,
                                      const Html& reason) {
  return net::Response::make_deferred(
      [context, status, reason] {
        HtmlPage page = render_view(context, "");
        page.status = status;
        page.action_result =
            format_html(R"(<p class="outcome bad" role="alert">Action failed: {}</p>)", reason);
        return render_page_response(context, page);
      },
      net::WorkerPool::bulk);
}

}  // namespace

Html render_action_link(const RequestContext& context, std::string_view action) {
  if (!is_admin(context)) return {};
  const Action* definition = find_action(action);
  assert(definition != nullptr);
  const bool is_instance_action = std::string_view(definition->confirmation_prompt).contains("{}");
  return format_html(R"(<a class="button" href="{}">{}</a>)",
                     is_instance_action ? build_target_href(context, "ask", action)
                                        : build_href({{"ask", std::string(action)}}),
                     definition->label);
}

Html render_confirmation(const RequestContext& context) {
  const Action* action = find_action(get_trimmed_parameter(context, "ask"));
  if (action == nullptr || !is_admin(context)) return {};
  const Html warning = !context.id.empty() && is_last_up_instance(context)
                           ? format_html(" <b>It is the app's last UP instance.</b>")
                           : Html();
  return format_html(
      R"(<section class="question"><h2>{}</h2><p>{}{}</p><form method="post" action="{}">{})"
      R"(<button name="action" value="{}">Yes, {}</button><a class="button" href="{}">No</a></form></section>)",
      format_html(action->confirmation_prompt, render_target_name(context)),
      action->effect_description, warning, build_target_href(context),
      format_html(
          action->has_reason_input
              ? R"(<input name="reason" maxlength="100" placeholder="Reason" aria-label="Reason">)"
              : ""),
      action->name, text::to_lower(action->label), build_target_href(context));
}

Html render_action_result(const RequestContext& context) {
  const Action* action = find_action(get_trimmed_parameter(context, "done"));
  if (action == nullptr) return {};
  return format_html(R"(<p class="outcome" role="status">{}</p>)",
                     format_html(action->success_message, render_target_name(context)));
}

net::Response handle_action(const RequestContext& context) {
  if (!context.settings->is_dashboard_enabled) return {.status = 404};
  if (is_cross_site_request(context.request))
    return net::Response::make_text(403, "cross-site form submission rejected");
  const RequestContext target = resolve_target_instance(context);
  RequestContext form = context;
  form.query = net::parse_query(context.request.body);
  const Action* action = find_action(get_trimmed_parameter(form, "action"));
  if (action == nullptr)
    return net::Response::make_text(
        400, "unknown action " + text::quote_text(get_trimmed_parameter(form, "action")));
  const auto sender = attach_reason(context.make_sender(), form.find_parameter("reason"));
  if (!sender) return make_rejection_response(target, 400, format_html("{}.", sender.error()));
  const WriteResult result = action->handler(context.node, target.get_key(), *sender);
  if (result != WriteResult::ok) {
    return make_rejection_response(
        target, to_http_status(result),
        format_html(result == WriteResult::not_found ? "{} is no longer listed."
                                                     : "this login has no write permission for {}.",
                    render_target_name(target)));
  }
  return delay_until_durable(
      {.status = 303,
       .headers = "Location: " + build_target_href(target, "done", action->name) + "\r\n"},
      target);
}

}  // namespace eurekapeer::http::dashboard
