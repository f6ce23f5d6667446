#include "operator/peers/mesh.h"

#include "operator/peers/apply.h"
#include "registry/base/crypto.h"

namespace eurekapeer::peers {

namespace {

// Prefers a set with `readyReplicas` > 0, and otherwise a set with any pod, including a terminating
// pod.
std::optional<StateSource> select_state_source(const kube::Api& api, const ObservedMesh& mesh,
                                               const Keyring& keyring) {
  const auto set =
      std::ranges::max_element(mesh.managed_sets, {}, [](const ObservedSet& candidate) {
        return std::pair(
            kube::get_integer(candidate.observation.stateful_set, {"status", "readyReplicas"}) > 0,
            !candidate.pods.empty());
      });
  if (set == mesh.managed_sets.end() || set->pods.empty()) return std::nullopt;
  const std::string address =
      kube::get_string(get_owned_object(api, kube::kService, *set), {"spec", "clusterIP"});
  if (address.empty()) return std::nullopt;
  net::Url url = set->get_url(set->is_tls_required());
  url.path = "/";
  url.login = keyring.get_login(kMonitorUser);
  return StateSource{url, address, set->ca_certificates};
}

}  // namespace

ReconcileResult reconcile_mesh(const kube::Api& api, Writers& writers,
                               const Installation& installation, const kube::ObjectKey& cluster,
                               std::vector<Json> resources) {
  ObservedMesh mesh = observe_mesh(api, installation, cluster, std::move(resources));
  MeshPlan mesh_plan = plan_mesh(mesh, installation, std::chrono::system_clock::now(),
                                 [] { return base::generate_token(24); });
  peers::apply_plan(api, writers, mesh, mesh_plan);

  Keyring& keyring = mesh_plan.keyring;
  std::vector<Member> members;
  for (ObservedSet& set : mesh.managed_sets) {
    if (set.observation.stateful_set.is_null())
      set.observation.stateful_set = get_owned_object(api, kube::kStatefulSet, set);
    set.observation.members = query_members(
        set.pods, {keyring.get_login(kMonitorUser), set.get_url().host, set.ca_certificates});
    members.append_range(set.observation.members);
    trigger_config_refresh(api, set);
    if (set.key.name == installation.client_set)
      annotate_service_monitor(api, set, installation.service_monitor);
    if (kube::get_integer(set.observation.stateful_set, {"status", "readyReplicas"}) <
        set.get_replica_count()) {
      api.list_objects({kube::kPod, set.key.ns, format_pod_selector(set)},
                       [&](const Json& pod) { set.observation.pods.push_back(pod); });
    }
  }
  ReconcileResult result{.is_converged = !keyring.is_rotating()};
  finish_rotation(api, mesh, keyring);
  result.state_source = select_state_source(api, mesh, keyring);
  const auto previous_password_callers =
      keyring.is_overlapping() ? query_previous_password_callers(members) : std::nullopt;

  for (std::vector<ObservedSet>* sets : {&mesh.managed_sets, &mesh.external_sets}) {
    for (ObservedSet& set : *sets) {
      set.observation.mesh_members = members;
      set.observation.is_rotating = keyring.is_rotating();
      if (keyring.is_overlapping())
        set.observation.overlap_end_time = keyring.get_rotation_time() + mesh_plan.overlap_duration;
      set.observation.previous_password_callers = previous_password_callers;
      kube::publish_status(api, kEurekaPeer, set.resource,
                           build_status_report(set, set.observation));
      result.is_converged &= is_set_converged(set, set.observation);
      result.revision += set.observation.revision;
    }
  }
  return result;
}

}  // namespace eurekapeer::peers
