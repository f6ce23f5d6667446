#include <ranges>

#include "registry/http/dashboard/pages.h"

namespace eurekapeer::http::dashboard {
namespace {

using namespace std::chrono_literals;
using protocol::NodeStatus;

constexpr std::size_t kMaxDisplayedConflictCount = 5;

Html render_server_notices(const RequestContext& context, const NodeStatus& status) {
  Html notices;
  if (!status.is_ready) {
    notices += render_notice("This server is not serving yet",
                             format_html("Lists are withheld until the initial copy from a peer is "
                                         "complete, or no peer is available to copy from."));
  }
  if (status.restart_wait) {
    notices += render_notice(
        "Lists are withheld after a restart",
        format_html("This server started {} with no peer to copy from, and has clients that "
                    "registered before the restart. An incomplete list would clear their caches, "
                    "so lists are withheld while they register again. Remaining time: {}.",
                    render_relative_time(status.start_time, status.now),
                    format_duration(*status.restart_wait)));
  }
  if (status.durability_error) {
    notices += render_notice("Overrides and metadata edits may not survive a restart",
                             format_html("Cause: {}.", *status.durability_error));
  }
  if (!status.is_self_preservation_active) return notices;
  notices += render_notice(
      "Self-preservation is on",
      format_html(
          R"(<a href="?view=instances&amp;show=late">{} of {} instances</a> have missed their heartbeats, )"
          "which indicates a network fault rather than instance failures. Their eviction is "
          "suspended, so failed instances may be listed. Self-preservation started {}, and ends "
          "when heartbeats resume. An instance is evicted after {} without a heartbeat while other "
          "leases are renewed.",
          format_count(status.late_lease_count), format_count(status.renewing_lease_count),
          render_relative_time(status.now - status.self_preservation_age.count(), status.now),
          format_duration(status.max_preservation_duration)),
      render_action_link(context, "end-self-preservation"));
  return notices;
}

}  // namespace

std::optional<std::string> describe_peer_fault(const protocol::PeerStatus& peer) {
  if (!peer.is_reachable) return peer.error.value_or("no response yet");
  if (!peer.is_serving)
    return "reachable, but not serving lists. See the peer's dashboard for the cause";
  const auto agreement_age = peer.last_agreement_age.value_or(peer.age);
  if (peer.kind == protocol::PeerKind::native && agreement_age > 1min)
    return "the peer's list has differed from the local list for " + format_duration(agreement_age);
  if (peer.lag > 30s) return "replication lag is " + format_duration(peer.lag);
  return std::nullopt;
}

Html render_notices(const RequestContext& context) {
  const NodeStatus status = context.node.get_status();
  if (context.caller.get_view_filter().is_restricted()) {
    if (!status.is_serving_lists())
      return render_notice("This server is not serving yet",
                           format_html("The instance list may be incomplete."));
    return status.is_self_preservation_active
               ? render_notice("Self-preservation is on",
                               format_html("Failed instances may be listed."))
               : Html();
  }
  Html notices = render_server_notices(context, status);
  for (const protocol::PeerStatus& peer : status.peers) {
    if (const auto fault = peer.is_distinct() ? describe_peer_fault(peer) : std::nullopt)
      notices += render_notice("Peer " + peer.authority + " is unhealthy",
                               format_html("{}: {}.", peer.url, *fault));
  }
  for (const protocol::LinkStatus& link : status.links) {
    if (!link.error) continue;
    notices += render_notice("Link " + link.name + " is down",
                             format_html("{}. {} of its instances are still listed.", *link.error,
                                         format_count(link.instance_count)));
  }
  for (const auto& [key, addresses] :
       context.node.get_id_conflicts() | std::views::take(kMaxDisplayedConflictCount)) {
    notices += render_notice(
        "Duplicate instance id",
        format_html("{} of {} is registered from {}. Only one registration is listed at a time. "
                    "Configure a unique instance id for each client.",
                    render_instance_link(key.first, key.second), key.first,
                    fmt::to_string(fmt::join(
                        addresses | std::views::take(kMaxDisplayedConflictCount), " and "))));
  }
  return notices;
}

}  // namespace eurekapeer::http::dashboard
