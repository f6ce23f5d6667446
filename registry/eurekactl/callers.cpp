#include <fmt/format.h>

#include "registry/client/status.h"
#include "registry/eurekactl/commands.h"

namespace eurekapeer::ctl {
namespace {

Json make_caller_row(const protocol::CallerInfo& caller) {
  std::vector<std::string> notes;
  if (caller.uses_plain_http) notes.emplace_back("plain HTTP");
  if (caller.uses_previous_password) notes.emplace_back("previous password");
  if (caller.refused_count > 0) notes.push_back(fmt::format("{} refused", caller.refused_count));
  if (caller.link) notes.emplace_back("registry");
  if (caller.list_age && !caller.has_cursor && !caller.link) notes.emplace_back("no cursor");
  return {{"instance", caller.instance},
          {"login", caller.login},
          {"address", caller.address},
          {"client", caller.client},
          {"interval", format_seconds(caller.fetch_interval)},
          {"list-age", format_seconds(caller.list_age)},
          {"renewed", format_seconds(caller.last_renewal_age)},
          {"notes", fmt::to_string(fmt::join(notes, ", "))}};
}

}  // namespace

int list_callers(const ServerGroup& servers, const std::string& filter_name,
                 const OutputPrinter& output) {
  auto response = client::fetch_callers(servers.urls, servers.options, filter_name);
  if (is_not_found(response))
    throw ExitError(kFailure, "the server does not support caller reports (HTTP 404)");
  const protocol::CallerReport report = require_success(std::move(response));
  Json rows = Json::array();
  for (const protocol::CallerInfo& caller : report.callers) {
    rows.push_back(output.is_json ? to_json_object(caller) : make_caller_row(caller));
  }
  if (filter_name == protocol::kJavaFilterName) {
    output.print_table(rows, {"instance", "address", "renewed"});
  } else {
    output.print_table(rows,
                       {"login", "address", "client", "interval", "list-age", "renewed", "notes"});
  }
  for (const std::string& coverage_gap : report.coverage_gaps)
    print_error("the caller list may be incomplete: " + escape_control_characters(coverage_gap));
  return kSuccess;
}

}  // namespace eurekapeer::ctl
