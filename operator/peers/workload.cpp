#include "operator/peers/workload.h"

#include <fmt/format.h>

#include "operator/peers/config.h"
#include "operator/peers/state_copy_worker.h"

namespace eurekapeer::peers {
namespace {

constexpr const char* kConfigDirectory = "/etc/eurekapeer";
constexpr const char* kTlsDirectory = "/etc/eurekapeer-tls";
constexpr const char* kStateDirectory = "/etc/eurekapeer-state";

Json build_selector(const PeerSet& set) {
  return {{kSetLabel, set.key.name}};
}

void add_port(Json& service, const char* port_name, std::uint16_t port) {
  service["spec"]["ports"].push_back(
      {{"name", port_name}, {"port", port}, {"targetPort", port_name}, {"protocol", "TCP"}});
}

// Adds the user's labels and annotations from `overrides`. Keys that the operator has set take
// precedence.
void add_metadata(Json& object, const Json& overrides) {
  for (const char* section : {"labels", "annotations"}) {
    for (const auto& [key, value] : kube::get_field(overrides, {section}).items()) {
      object["metadata"][section].emplace(key, value);
    }
  }
}

Json build_probe(const std::string& group, int period_seconds, int failure_threshold) {
  return {{"httpGet", {{"path", "/actuator/health/" + group}, {"port", kPortName}}},
          {"periodSeconds", period_seconds},
          {"timeoutSeconds", 3},
          {"failureThreshold", failure_threshold}};
}

Json build_container(const Image& image) {
  Json registry{
      {"name", "registry"},
      {"image", image.name},
      {"imagePullPolicy", image.pull_policy},
      {"command", Json::array({"/usr/bin/eureka-registry"})},
      {"readinessProbe", build_probe("readiness", 1, 3)},
      {"livenessProbe", build_probe("liveness", 10, 6)},
      {"resources", {{"requests", {{"cpu", "50m"}, {"memory", "128Mi"}}}}},
      {"terminationMessagePolicy", "FallbackToLogsOnError"},
      {"securityContext",
       {{"allowPrivilegeEscalation", false},
        {"readOnlyRootFilesystem", true},
        {"capabilities", {{"drop", Json::array({"ALL"})}}}}},
  };
  for (const char* file : kFiles) {
    registry["args"].push_back("--config");
    registry["args"].push_back(fmt::format("{}/{}", kConfigDirectory, file));
  }
  registry["args"].push_back(
      fmt::format("--spring.config.additional-location=optional:{0}/{1},optional:{0}/{2}",
                  kConfigDirectory, kLegacyTlsFile, kLegacyLinksFile));
  registry["args"].push_back("--eurekapeer.auth.confined=" + get_namespace_user("*"));
  registry["ports"].push_back({{"name", kPortName}, {"containerPort", kPort}, {"protocol", "TCP"}});
  registry["volumeMounts"].push_back(
      {{"name", "config"}, {"mountPath", kConfigDirectory}, {"readOnly", true}});
  return registry;
}

// Builds a single projected volume, so that the kubelet updates all settings files atomically.
Json build_config_volume(const PeerSet& set) {
  Json volume{{"name", "config"}};
  Json& sources = volume["projected"]["sources"];
  sources[0]["configMap"]["name"] = set.get_child_key(kConfigSuffix).name;
  sources[1]["secret"]["name"] = set.get_child_key(kLoginsSuffix).name;
  return volume;
}

// The pod has no writable volume, since `kubectl drain` refuses a pod with an emptyDir.
void add_state_volume(Json& spec, const PeerSet& set) {
  spec["volumes"].push_back(
      {{"name", "state"},
       {"configMap",
        {{"name", make_state_key(set.key.ns, set.cluster).name}, {"optional", true}}}});
  Json& registry = spec["containers"][0];
  registry["volumeMounts"].push_back(
      {{"name", "state"}, {"mountPath", kStateDirectory}, {"readOnly", true}});
  registry["args"].push_back("--eurekapeer.state-dir=none");
  registry["args"].push_back(
      fmt::format("--eurekapeer.state-seed={}/{}", kStateDirectory, kStateFile));
}

// Configures TLS through container arguments, not the ConfigMap: during a rollout, pods of the
// previous template load the same ConfigMap but do not mount the TLS Secret.
void add_tls(Json& spec, const std::string& secret) {
  spec["volumes"].push_back({{"name", "tls"}, {"secret", {{"secretName", secret}}}});
  Json& registry = spec["containers"][0];
  registry["volumeMounts"].push_back(
      {{"name", "tls"}, {"mountPath", kTlsDirectory}, {"readOnly", true}});
  registry["ports"].push_back(
      {{"name", kTlsPortName}, {"containerPort", kTlsPort}, {"protocol", "TCP"}});
  registry["args"].push_back(fmt::format("--eurekapeer.tls.port={}", kTlsPort));
  registry["args"].push_back(
      fmt::format("--eurekapeer.tls.certificate-file={}/tls.crt", kTlsDirectory));
  registry["args"].push_back(fmt::format("--eurekapeer.tls.key-file={}/tls.key", kTlsDirectory));
}

// The CRD restricts `spec.template` to fields that can neither access a Secret nor change the
// executed code.
void merge_template(Json& spec, Json overrides) {
  if (overrides.is_null()) return;
  for (const Json& container : kube::get_field(overrides, {"containers"})) {
    if (container.contains("resources"))
      spec["containers"][0]["resources"] = container["resources"];
  }
  overrides.erase("containers");
  spec.merge_patch(overrides);
}

// The pod template must not depend on the peer list or the replica count: any change to the
// template restarts every pod.
Json build_pod_template(const PeerSet& set, const Image& image) {
  Json spec{
      {"containers", Json::array({build_container(image)})},
      {"volumes", Json::array({build_config_volume(set)})},
      {"automountServiceAccountToken", false},
      {"enableServiceLinks", false},  // Service link variables would be parsed as settings.
      {"securityContext",
       {{"runAsNonRoot", true}, {"seccompProfile", {{"type", "RuntimeDefault"}}}}},
  };
  // Zones use anti-affinity instead of a second entry in `topologySpreadConstraints`, since the
  // scheduler ignores all constraints on a node that lacks one of their labels.
  const Json label_selector{{"matchLabels", build_selector(set)}};
  spec["topologySpreadConstraints"].push_back({{"topologyKey", "kubernetes.io/hostname"},
                                               {"maxSkew", 1},
                                               {"whenUnsatisfiable", "ScheduleAnyway"},
                                               {"labelSelector", label_selector}});
  spec["affinity"]["podAntiAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"].push_back(
      {{"weight", 100},
       {"podAffinityTerm",
        {{"topologyKey", "topology.kubernetes.io/zone"}, {"labelSelector", label_selector}}}});
  for (const std::string& secret_name : image.pull_secrets) {
    spec["imagePullSecrets"].push_back({{"name", secret_name}});
  }
  add_state_volume(spec, set);
  if (!set.get_tls_secret_name().empty()) add_tls(spec, set.get_tls_secret_name());
  merge_template(spec, kube::get_field(set.spec, {"template", "spec"}));

  Json pod{{"spec", spec}};
  pod["metadata"]["labels"] = set.make_owned_object(kube::kPod)["metadata"]["labels"];
  pod["metadata"]["annotations"]["eurekapeer.io/start-settings"] =
      compute_restart_fingerprint(set.get_config());
  add_metadata(pod, kube::get_field(set.spec, {"template", "metadata"}));
  return pod;
}

}  // namespace

Json build_client_service(const PeerSet& set) {
  Json object = set.make_owned_object(kube::kService);
  Json overrides = set.spec.value("service", Json::object());
  add_metadata(object, overrides);
  for (const char* section : {"labels", "annotations", "url", "nodePorts"})
    overrides.erase(section);
  object["spec"] = overrides;
  object["spec"]["type"] = overrides.value("type", "ClusterIP");
  object["spec"]["selector"] = build_selector(set);
  if (!set.is_tls_required()) add_port(object, kPortName, kPort);
  if (!set.get_tls_secret_name().empty()) add_port(object, kTlsPortName, kTlsPort);
  for (Json& port : object["spec"]["ports"]) {
    const Json& node_port =
        kube::get_field(set.spec, {"service", "nodePorts", kube::get_string(port, {"name"})});
    if (!node_port.is_null()) port["nodePort"] = node_port;
  }
  return object;
}

Json build_peer_service(const PeerSet& set) {
  Json object = set.make_owned_object(kube::kService, kPeersSuffix);
  object["metadata"]["labels"]["app.kubernetes.io/component"] = "peers";
  // Peer discovery precedes readiness, so this Service also publishes unready pods.
  object["spec"] = {
      {"clusterIP", "None"}, {"publishNotReadyAddresses", true}, {"selector", build_selector(set)}};
  add_port(object, kPortName, kPort);
  if (!set.get_tls_secret_name().empty()) add_port(object, kTlsPortName, kTlsPort);
  // Istio routes HTTP by host name, which fails calls to a pod's address under strict mTLS, so
  // `appProtocol` is `tcp`.
  for (Json& port : object["spec"]["ports"]) port["appProtocol"] = "tcp";
  return object;
}

Json build_disruption_budget(const PeerSet& set) {
  Json object = set.make_owned_object(kube::kDisruptionBudget);
  // Unlike `minAvailable`, `maxUnavailable` allows evicting the pod of a single-replica set.
  object["spec"] = {{"maxUnavailable", 1},
                    {"unhealthyPodEvictionPolicy", "AlwaysAllow"},
                    {"selector", {{"matchLabels", build_selector(set)}}}};
  return object;
}

Json build_stateful_set(const PeerSet& set, const Image& image) {
  Json object = set.make_owned_object(kube::kStatefulSet);
  object["spec"] = {{"replicas", set.get_replica_count()},
                    {"serviceName", set.get_child_key(kPeersSuffix).name},
                    // Peers start in any order. Updates still replace one pod at a time, each after
                    // the previous pod has copied the registry and been in the Service for
                    // `minReadySeconds`.
                    {"minReadySeconds", 1},
                    {"podManagementPolicy", "Parallel"},
                    {"selector", {{"matchLabels", build_selector(set)}}},
                    {"template", build_pod_template(set, image)}};
  return object;
}

std::string format_pod_selector(const PeerSet& set) {
  return fmt::format("{}={}", kSetLabel, set.key.name);
}

}  // namespace eurekapeer::peers
