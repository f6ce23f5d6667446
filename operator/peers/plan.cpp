#include "operator/peers/plan.h"

#include <absl/time/time.h>

#include <cassert>

#include "operator/peers/config.h"

namespace eurekapeer::peers {
namespace {

std::chrono::seconds parse_overlap_duration(const Json& auth) {
  absl::Duration overlap_duration = absl::Hours(24);
  absl::ParseDuration(kube::get_string(auth, {"overlap"}), &overlap_duration);
  return absl::ToChronoSeconds(overlap_duration);
}

Keyring::DesiredState build_desired_passwords(const ObservedMesh& mesh) {
  Keyring::DesiredState desired_state{{kMeshKeyName},
                                      mesh.custom_passwords.value_or(Properties()),
                                      0,
                                      parse_overlap_duration(mesh.auth)};
  for (const auto& [user_name, user] : mesh.users) desired_state.users.insert(user_name);
  // `auth.generation` is ignored while the Secret `auth.secretName` is unusable, because a rotation
  // would replace the custom passwords.
  if (mesh.custom_passwords)
    desired_state.generation = kube::get_integer(mesh.auth, {"generation"});
  return desired_state;
}

// The groups include unready pods, which need a peer to copy from, and terminating pods, which
// still serve clients. Each Service's DNS name resolves pods that move while the operator is down.
std::vector<MemberGroup> build_member_groups(const ObservedMesh& mesh) {
  std::vector<MemberGroup> members;
  for (const ObservedSet& set : mesh.managed_sets) {
    if (!set.is_runnable) continue;
    MemberGroup& group = members.emplace_back(
        MemberGroup{set.key.name, {}, set.get_url().host, set.ca_certificates});
    for (const kube::Endpoint& pod : set.pods)
      group.urls.push_back(build_eureka_url(pod.address, pod.port == kTlsPort));
    group.urls.push_back(set.get_peers_url(set.is_tls_required()));
  }
  return members;
}

void add_client_secrets(SetPlan& plan, const ObservedSet& set, const Installation& installation,
                        const Keyring& keyring) {
  if (!set.get_tls_secret_name().empty() && set.ca_certificates.empty()) return;
  const auto build_secret = [&](const std::string& ns, const std::string& user) {
    return build_client_secret(set, ns, keyring.get_login(user), set.ca_certificates,
                               installation.is_ipv6_only);
  };
  plan.objects.push_back({kube::kSecret, build_secret(set.key.ns, kClientUser), false});
  if (set.key.name != installation.client_set) return;
  for (const auto& [ns, apps] : installation.namespaces) {
    if (ns != set.key.ns) plan.client_secrets.push_back(build_secret(ns, get_namespace_user(ns)));
  }
}

SetPlan plan_set(const ObservedMesh& mesh, const ObservedSet& set, const Installation& installation,
                 const Keyring& keyring) {
  const Json logins =
      build_logins_secret(set, mesh.users, keyring, mesh.external_servers, mesh.secret_settings);
  const ConfigBundle config_bundle = build_config_bundle(
      set, build_member_groups(mesh), kube::get_string(mesh.auth, {"anonymous"}), logins);
  // The client Service is written first, since a Eureka server that is being replaced is likely to
  // have the same name.
  SetPlan plan{{{kube::kService, build_client_service(set)},
                {kube::kService, build_peer_service(set)},
                {kube::kSecret, logins},
                {kube::kConfigMap, config_bundle.config_map},
                {kube::kDisruptionBudget, build_disruption_budget(set)},
                {kube::kStatefulSet, build_stateful_set(set, installation.image), false},
                {kube::kSecret, build_login_secret(set, keyring.get_login(kAdminUser))},
                {kube::kSecret, build_login_secret(set, keyring.get_login(kMonitorUser))}},
               {},
               config_bundle.revision};
  for (const Json& login : kube::get_field(mesh.auth, {"logins"})) {
    const net::BasicCredentials credentials = keyring.get_login(kube::get_string(login, {"name"}));
    const std::vector<net::Url> urls = set.get_client_urls(login);
    if (urls.empty()) continue;
    plan.objects.push_back({kube::kSecret,
                            build_named_login_secret(set, credentials, urls, set.ca_certificates),
                            false});
  }
  add_client_secrets(plan, set, installation, keyring);
  return plan;
}

}  // namespace

MeshPlan plan_mesh(const ObservedMesh& mesh, const Installation& installation, kube::WallTime now,
                   const std::function<std::string()>& generate_password) {
  if (!mesh.custom_passwords && mesh.keyring_secret.is_null()) return {};
  assert(!mesh.managed_sets.empty());
  MeshPlan plan{Keyring(mesh.keyring_secret), true, parse_overlap_duration(mesh.auth)};
  plan.keyring.reconcile_passwords(build_desired_passwords(mesh), now, generate_password);
  if (std::ranges::any_of(mesh.managed_sets, &ObservedSet::is_established))
    plan.keyring.mark_established();
  for (const ObservedSet& set : mesh.managed_sets) {
    if (!set.is_runnable || set.is_paused()) continue;
    plan.sets[set.key.name] = plan_set(mesh, set, installation, plan.keyring);
  }
  for (const ObservedSet& set : mesh.external_sets) {
    const std::vector<net::Url> urls =
        mesh.managed_sets.front().get_client_urls(set.spec["external"]);
    if (set.is_paused() || urls.empty()) continue;
    const net::BasicCredentials login = plan.keyring.get_login(make_external_user_name(set));
    plan.sets[set.key.name].objects.push_back(
        {kube::kSecret, build_external_secret(set, urls, login)});
  }
  return plan;
}

}  // namespace eurekapeer::peers
