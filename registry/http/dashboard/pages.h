#pragma once

#include <optional>

#include "registry/base/text.h"
#include "registry/http/admin/callers.h"
#include "registry/http/dashboard/html.h"

// The dashboard's components, each implemented in its own file.
namespace eurekapeer::http::dashboard {

struct HtmlPage {
  std::string title;
  Html content;
  std::string_view tab;  // The navigation tab to highlight.
  int status = 200;
  Html action_result;  // Live updates do not replace `action_result`.
};

// Wraps `page` with the header, the notices, the style and the script.
net::Response render_page_response(const RequestContext& context, const HtmlPage& page);

// Renders the faults of the server and its peers. Every page includes the result.
Html render_notices(const RequestContext& context);
// Returns a description of the fault of `peer`, or nullopt if `peer` is healthy.
std::optional<std::string> describe_peer_fault(const protocol::PeerStatus& peer);

// render_overview_page() and render_instance_list_page() take time linear in the number of
// instances.
HtmlPage render_overview_page(const RequestContext& context);
HtmlPage render_instance_list_page(const RequestContext& context);

HtmlPage render_instance_page(const RequestContext& context);
HtmlPage render_changes_page(const RequestContext& context);
// Renders the changes, filtered by `context.app` and `context.id` if they are set.
Html render_change_table(const RequestContext& context);
// render_callers_page() blocks on `query_peers`.
HtmlPage render_callers_page(const RequestContext& context, const QueryPeersCallback& query_peers);

// Renders the link to the confirmation form of `action`.
Html render_action_link(const RequestContext& context, std::string_view action);
// Renders the confirmation form that the `ask` parameter selects, if any.
Html render_confirmation(const RequestContext& context);
Html render_action_result(const RequestContext& context);

// Renders the page for `view` and the query. Does not handle the callers page.
HtmlPage render_view(const RequestContext& context, std::string_view view);
// Returns `context` with `app` and `id` set from the query.
RequestContext resolve_target_instance(RequestContext context);

inline bool is_admin(const RequestContext& context) {
  return !context.caller.check_access(Permission::administer);
}

inline std::string_view get_trimmed_parameter(const RequestContext& context,
                                              std::string_view name) {
  return text::trim_whitespace(context.find_parameter(name).value_or(""));
}

}  // namespace eurekapeer::http::dashboard
