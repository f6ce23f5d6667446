#include "registry/http/eureka/stock_status.h"

#include <fmt/format.h>

#include "registry/base/process.h"
#include "registry/http/negotiation.h"
#include "registry/protocol/encode.h"

namespace eurekapeer::http {
namespace {

// Maps the URL of each other server to whether any of its addresses is reachable.
std::map<std::string, bool> get_replica_availability(const protocol::NodeStatus& status) {
  std::map<std::string, bool> availability_by_url;
  for (const protocol::PeerStatus& peer : status.peers) {
    if (peer.kind != protocol::PeerKind::self) availability_by_url[peer.url] |= peer.is_reachable;
  }
  return availability_by_url;
}

void write_replicas(protocol::DocumentWriter& writer, const std::map<std::string, bool>& replicas) {
  std::vector<std::string_view> urls;
  std::array<std::string, 2> urls_by_availability;
  for (const auto& [url, is_available] : replicas) {
    urls.push_back(url);
    urls_by_availability.at(is_available ? 1 : 0) += url + ",";
  }
  writer.write_text("registered-replicas", fmt::to_string(fmt::join(urls, ", ")));
  writer.write_text("available-replicas", urls_by_availability[1]);
  writer.write_text("unavailable-replicas", urls_by_availability[0]);
}

}  // namespace

net::Response get_stock_status(const RequestContext& context, const protocol::Instance& self) {
  const auto format = negotiate_reply_format(context.request);
  if (!format) return {.status = 406};
  const protocol::NodeStatus status = context.node.get_status();
  const auto uptime_minutes = (status.now - self.last_dirty_timestamp) / 60'000;

  constexpr std::string_view kRoot = "com.netflix.eureka.util.StatusInfo";
  net::Response response{.content_type = get_content_type(*format)};
  protocol::DocumentWriter writer(response.body, {*format});
  writer.open_item(kRoot);
  writer.open_element("generalStats");
  writer.write_text("num-of-cpus", std::to_string(base::get_usable_core_count()));
  writer.write_text("current-memory-usage", fmt::format("{}mb", base::get_resident_bytes() >> 20));
  writer.write_text("server-uptime",
                    fmt::format("{:02}:{:02}", uptime_minutes / 60, uptime_minutes % 60));
  writer.close_element("generalStats");
  writer.open_element("applicationStats");
  write_replicas(writer, get_replica_availability(status));
  writer.close_element("applicationStats");
  writer.open_element("instanceInfo");
  write_fields(writer, self);
  writer.close_element("instanceInfo");
  writer.close_element(kRoot);
  return response;
}

}  // namespace eurekapeer::http
