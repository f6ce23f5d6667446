#include "operator/peers/member.h"

#include <algorithm>
#include <future>
#include <utility>

#include "operator/peers/keyring.h"
#include "operator/resources/peer_set.h"
#include "registry/client/status.h"

namespace eurekapeer::peers {

using protocol::to_hex;
using std::chrono::milliseconds;

namespace {

net::Url make_pod_url(const kube::Endpoint& pod, const PodCredentials& credentials) {
  const bool has_tls = pod.port == kTlsPort;
  return {.is_tls = has_tls,
          .host = has_tls ? credentials.tls_name : pod.address,
          .port = pod.port,
          .login = credentials.login};
}

net::HttpClient::Options make_client_options(const kube::Endpoint& pod,
                                             const PodCredentials& credentials,
                                             std::size_t max_reply_bytes) {
  return {milliseconds(1000),
          max_reply_bytes,
          pod.address,
          {.ca_certificates = credentials.ca_certificates}};
}

}  // namespace

Member Member::from_reply(const kube::Endpoint& pod, const net::ClientResponse& reply) {
  if (!reply.is_success())
    return {.pod = pod,
            .error = reply.format_summary(),
            .is_access_denied = reply.status == 401 || reply.status == 403};
  const auto decoded_status = protocol::decode_status(reply.body);
  if (!decoded_status)
    return {.pod = pod,
            .error = "invalid status response: the body is not a registry status document"};
  const protocol::NodeStatus& status = *decoded_status;
  Member member{.pod = pod,
                .id = to_hex(status.id),
                .revision = status.revision,
                .digest = to_hex(status.digest),
                .instance_count = static_cast<std::int64_t>(status.instance_count),
                .is_self_preserving = status.is_self_preservation_active,
                .is_in_restart_wait = status.restart_wait.has_value(),
                .link_statuses = status.links};
  for (const auto& [login, last_call_age] : status.callers) member.callers.insert(login);
  for (const protocol::PeerStatus& peer : status.peers) {
    std::optional<std::string>& peer_error = member.peer_errors[peer.url];
    if (!peer.is_reachable) peer_error = "no response yet";
    if (peer.error) peer_error = peer.error;
    if (peer.kind == protocol::PeerKind::native && peer.is_reachable) {
      member.replication_states[to_hex(peer.id)] = {peer.lag, peer.last_agreement_age};
    }
  }
  return member;
}

std::vector<Member> query_members(const std::vector<kube::Endpoint>& pods,
                                  const PodCredentials& credentials) {
  const auto query_member = [&credentials](const kube::Endpoint& pod) {
    const net::HttpClient client(make_pod_url(pod, credentials),
                                 make_client_options(pod, credentials, 1 << 20));
    Member member = Member::from_reply(
        pod, client.send_request({.target = std::string(protocol::kStatusRoute)}));
    member.credentials = credentials;
    return member;
  };
  std::vector<std::future<Member>> futures;
  for (const kube::Endpoint& pod : pods) {
    if (pod.health == kube::EndpointHealth::terminating) continue;
    futures.push_back(std::async(std::launch::async, query_member, pod));
  }
  std::vector<Member> members;
  members.reserve(futures.size());
  for (std::future<Member>& future : futures) members.push_back(future.get());
  return members;
}

std::optional<protocol::CallerReport> query_previous_password_callers(
    const std::vector<Member>& members) {
  const auto member =
      std::ranges::find_if(members, [](const Member& candidate) { return !candidate.error; });
  if (member == members.end()) return std::nullopt;
  auto response = client::fetch_callers(
      {make_pod_url(member->pod, member->credentials)},
      make_client_options(member->pod, member->credentials, 64 << 20), "previous-password");
  if (!response) return std::nullopt;
  // Exclude the operator's own calls, which switch passwords immediately. Prometheus also uses
  // `monitor`, so the client name distinguishes the operator from Prometheus.
  std::erase_if(response->callers, [](const protocol::CallerInfo& caller) {
    return caller.login == kBridgeUser ||
           (caller.login == kMonitorUser && caller.client.starts_with("eurekapeer/"));
  });
  return std::move(*response);
}

}  // namespace eurekapeer::peers
