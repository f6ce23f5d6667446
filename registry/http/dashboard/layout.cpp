#include <absl/strings/escaping.h>
#include <dashboard_assets.h>

#include "registry/base/crypto.h"
#include "registry/http/dashboard/pages.h"
#include "registry/net/dns.h"

namespace eurekapeer::http::dashboard {
namespace {

// The Content-Security-Policy allows only `kStyle` and `kScript`, and forbids framing.
const std::string& get_page_headers() {
  const auto compute_hash = [](const char* asset) {
    return absl::Base64Escape(absl::HexStringToBytes(base::compute_sha256(asset)));
  };
  static const std::string headers = fmt::format(
      "Content-Security-Policy: default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; "
      "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors "
      "'none'\r\n"
      "Cache-Control: no-store\r\nReferrer-Policy: same-origin\r\nX-Content-Type-Options: "
      "nosniff\r\n",
      compute_hash(kStyle), compute_hash(kScript));
  return headers;
}

Html render_navigation(const RequestContext& context, std::string_view current_view) {
  Html links;
  for (const char* label : {"Overview", "Instances", "Callers", "Changes"}) {
    const std::string view = text::to_lower(label);
    if (view == "callers" && context.caller.get_view_filter().is_restricted()) continue;
    links += render_tab(build_href({{"view", view}}), label, view == current_view);
  }
  return format_html("<nav>{}</nav>", links);
}

// Renders the server's host name and port, because behind a load balancer each page update may come
// from a different peer.
Html render_origin(const RequestContext& context) {
  static const std::string host = net::get_local_host_name();
  const Html server =
      context.caller.get_view_filter().is_restricted()
          ? Html()
          : format_html("<span>From <b>{}:{}</b></span>", host, context.request.local_port);
  Html login;
  if (!context.caller.get_name().empty()) {
    login = format_html("<span>Logged in as <b>{}</b></span>", context.caller.get_name());
  } else if (!is_admin(context)) {
    login = format_html(R"(<a href="?view=login">Log in</a>)");
  }
  return format_html(R"(<p id="origin">{}<span>As of {}</span>{}</p>)", server,
                     render_clock_time(context.node.get_status().now), login);
}

}  // namespace

net::Response render_page_response(const RequestContext& context, const HtmlPage& page) {
  const Html body = format_html(
      R"(<title>{} · eurekapeer</title></head><body><p id="stale" role="alert" hidden></p>)"
      R"(<header><a class="brand" href="?view=overview">eureka<span>peer</span></a>{})"
      R"(<form role="search"><input type="search" name="q" value="{}" aria-label="Search" )"
      R"(placeholder="Search: id, 10.0.3.41:8080, version=1.4"></form></header>{})"
      R"(<main>{}<div id="notices">{}</div><div id="content">{}</div></main><footer>Version {}</footer>)",
      page.title, render_navigation(context, page.tab), get_trimmed_parameter(context, "q"),
      render_origin(context), page.action_result, render_notices(context), page.content,
      EUREKAPEER_VERSION);
  return {
      .status = page.status,
      .content_type = "text/html;charset=UTF-8",
      .body = fmt::format(
          R"(<!doctype html><html lang="en"><head><meta charset="utf-8">)"
          R"(<meta name="viewport" content="width=device-width,initial-scale=1">)"
          R"(<link rel="icon" href="data:,"><style>{}</style>{}<script>{}</script></body></html>)",
          kStyle, body.get_markup(), kScript),
      .headers = get_page_headers()};
}

}  // namespace eurekapeer::http::dashboard
