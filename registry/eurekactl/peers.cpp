#include <algorithm>

#include "registry/base/text.h"
#include "registry/client/status.h"
#include "registry/eurekactl/commands.h"
#include "registry/protocol/document_node.h"

namespace eurekapeer::ctl {

namespace {

void add_stock_peers(const protocol::DocumentNode& node, Json& rows) {
  node.for_each_field([&](std::string_view field_name, const protocol::DocumentNode& field_value) {
    const bool is_available = field_name == "available-replicas";
    if (field_name.ends_with("StatusInfo") || field_name == "applicationStats")
      add_stock_peers(field_value, rows);
    if (!is_available && field_name != "unavailable-replicas") return;
    for (const std::string_view url :
         text::split_nonempty(field_value.get_text().value_or(""), ',')) {
      // The stock server's peer URLs contain passwords, which Url::to_string() omits.
      rows.push_back({{"url", net::Url::parse(text::trim_whitespace(url)).to_string()},
                      {"reachable", is_available}});
    }
  });
}

Json fetch_stock_peers(const ServerGroup& servers) {
  // The stock server responds with 500 if the `status` route is requested as JSON.
  const std::string status_xml =
      require_success(servers.open_connection().fetch_document("status", protocol::Format::xml));
  Json rows = Json::array();
  protocol::DocumentNode::parse_document(
      status_xml, protocol::Format::xml, {},
      [&](const protocol::DocumentNode& root) { add_stock_peers(root, rows); });
  return rows;
}

std::string format_peer_state(const protocol::PeerStatus& peer) {
  if (!peer.is_reachable) return "unreachable";
  return peer.is_serving ? "serving" : "not-serving";
}

}  // namespace

int list_peers(const ServerGroup& servers, const OutputPrinter& output) {
  auto response = client::fetch_status(servers.urls, servers.options);
  if (is_not_found(response)) {
    const Json rows = fetch_stock_peers(servers);
    output.print_table(rows, {"url", "reachable"});
    const auto is_reachable = [](const Json& peer) { return peer.at("reachable") == true; };
    return std::all_of(rows.begin(), rows.end(), is_reachable) ? kSuccess : kMismatch;
  }
  const protocol::NodeStatus status = require_success(std::move(response));
  Json rows = Json::array();
  bool are_all_serving = true;
  for (const protocol::PeerStatus& peer : status.peers) {
    if (!peer.is_distinct()) continue;
    are_all_serving &= peer.is_reachable && peer.is_serving;
    Json& row = rows.emplace_back(to_json_object(peer));
    if (output.is_json) continue;
    row.update({{"state", format_peer_state(peer)},
                {"lag", format_seconds(peer.lag)},
                {"last-agreed", format_seconds(peer.last_agreement_age)},
                {"last-heard", format_seconds(peer.last_request_age)}});
  }
  output.print_table(
      rows, {"url", "address", "kind", "state", "lag", "last-agreed", "last-heard", "error"});
  return are_all_serving ? kSuccess : kMismatch;
}

}  // namespace eurekapeer::ctl
