#include "operator/bridge/export/instances.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace eurekapeer::bridge {
namespace {

using kube::Json;
using protocol::Instance;
using testing::ElementsAre;
using testing::HasSubstr;

// A Service with a ready pod, an unready pod and a terminating pod.
class ServiceExportTest : public testing::Test {
 protected:
  void set_annotation(const std::string& annotation_name, const char* annotation_value) {
    service["metadata"]["annotations"]
           [!annotation_name.contains('/') ? "eurekapeer.io/" + annotation_name : annotation_name] =
               annotation_value;
  }

  [[nodiscard]] ServiceInputs make_service_inputs() const {
    const auto find_pod = [this](const std::string& pod_name) {
      return pods.contains(pod_name) ? std::optional(pods.at(pod_name)) : std::nullopt;
    };
    const auto get_routes = [this](AddressKind address_kind) {
      return address_kind == AddressKind::ingress ? Ingress::from_object(ingress).routes
                                                  : HttpRoute::from_object(http_route).routes;
    };
    ServiceInputs service_inputs{{}, get_routes, find_pod, self_registered};
    for (const Json& slice : slices)
      service_inputs.slices.push_back(kube::EndpointSlice::from_object(slice));
    return service_inputs;
  }

  [[nodiscard]] std::expected<ServiceExport, std::string> export_service() const {
    const Service parsed_service = Service::from_object(service);
    return ExportOptions::from_service(parsed_service, {.address = "Pod"}, allowed_apps)
        .and_then([&](const ExportOptions& options) {
          return build_export(parsed_service, options, make_service_inputs(), {"bridge-id"});
        });
  }

  [[nodiscard]] std::vector<Instance> export_instances() const {
    return export_service().value().instances;
  }

  [[nodiscard]] std::vector<std::string> format_instances() const {
    std::vector<std::string> lines;
    for (const Instance& instance : export_instances()) {
      lines.push_back(
          fmt::format("{} {}", instance.home_page_url, to_string(instance.server_fields.status)));
    }
    return lines;
  }

  Json service = R"({"metadata": {"namespace": "shop", "name": "web"},
      "spec": {"clusterIP": "10.96.0.9", "ports": [
          {"name": "admin", "port": 81, "nodePort": 30081, "protocol": "TCP"},
          {"name": "http", "port": 80, "nodePort": 30080, "protocol": "TCP"}]},
      "status": {"loadBalancer": {"ingress": [{"hostname": "lb.test"}]}}})"_json;
  std::vector<Json> slices{R"({"addressType": "IPv4",
      "ports": [{"name": "http", "port": 8080}, {"name": "admin", "port": 8443}],
      "endpoints": [
          {"addresses": ["10.0.0.1"], "targetRef": {"name": "web-1"}, "zone": "a"},
          {"addresses": ["10.0.0.2"], "targetRef": {"name": "web-2"}, "conditions": {"ready": false}},
          {"addresses": ["10.0.0.3"], "targetRef": {"name": "web-3"},
           "conditions": {"serving": true, "terminating": true}}]})"_json};
  Json ingress = R"({"spec": {"tls": [{"hosts": ["*.shop.test"]}], "rules": [
      {"host": "www.shop.test", "http": {"paths": [{"path": "/"}]}},
      {"host": "api.test", "http": {"paths": [{"path": "/web"}]}}]}})"_json;
  Json http_route = R"({"spec": {"parentRefs": [{"port": 80}], "hostnames": ["web.test", "*.test"],
      "rules": [{"backendRefs": [{"name": "web"}]}]}})"_json;
  Json first_pod = R"({"status": {"hostIP": "192.0.2.7", "podIPs": [{"ip": "10.0.0.1"}]}})"_json;
  std::map<std::string, Pod> pods{{"web-1", Pod::from_object(first_pod)},
                                  {"web-2", Pod::from_object(first_pod)}};
  SelfRegisteredIndex self_registered;
  std::vector<std::string> allowed_apps{"WEB*"};
};

TEST_F(ServiceExportTest, ExportsWithoutAnnotations) {
  EXPECT_THAT(format_instances(),
              ElementsAre("http://10.0.0.1:8080/ UP", "http://10.0.0.2:8080/ DOWN",
                          "http://10.0.0.3:8080/ OUT_OF_SERVICE"));
  const Instance first_instance = export_instances().front();
  EXPECT_EQ(
      first_instance.app + ' ' + first_instance.vip + ' ' + first_instance.metadata.at("zone"),
      "WEB web a");
  EXPECT_EQ(find_source_service(first_instance, "bridge-id"), (kube::ObjectKey{"shop", "web"}));
  EXPECT_FALSE(find_source_service(first_instance, "other-bridge-id"));
}

TEST_F(ServiceExportTest, AppliesAnnotations) {
  const std::string original_fingerprint = get_fingerprint(export_instances().front());
  set_annotation("app", " Web-Shop ");
  set_annotation("port", "80");
  set_annotation("secure-port", "admin");
  set_annotation("health-path", "/health?full");
  set_annotation("metadata.eurekapeer.io/zone", "mine");
  set_annotation("metadata.eurekapeer.io/eurekapeer.bridge", "forged");
  const Instance first_instance = export_instances().front();
  EXPECT_EQ(first_instance.app + ' ' + first_instance.secure_vip + ' ' +
                first_instance.metadata.at("zone"),
            "WEB-SHOP web-shop mine");
  EXPECT_EQ(first_instance.secure_port, (protocol::Port{8443, true}));
  EXPECT_EQ(first_instance.health_check_url, "http://10.0.0.1:8080/health?full");
  EXPECT_TRUE(find_source_service(first_instance, "bridge-id"));
  EXPECT_NE(get_fingerprint(first_instance), original_fingerprint);
}

TEST_F(ServiceExportTest, DefaultsToSecurePortOnlyWithoutPlainPort) {
  const std::pair<const char*, const char*> cases[] = {
      {R"([{"name": "https", "port": 1}, {"name": "http", "port": 2}])", "2 0"},
      {R"([{"name": "https", "port": 1}, {"name": "metrics", "port": 2}])", "0 1"},
      {R"([{"name": "https", "port": 443}, {"name": "plain", "port": 80}])", "80 0"},
      {R"([{"name": "http", "port": 1, "appProtocol": "HTTPS"}])", "0 1"},
      {R"([{"name": "http", "port": 1, "appProtocol": "tcp"}, {"name": "metrics", "port": 2}])",
       "1 0"},
      {R"([{"name": "a", "port": 1}, {"name": "b", "port": 2, "appProtocol": "kubernetes.io/h2c"}])",
       "2 0"},
      {R"([{"name": "a", "port": 1, "appProtocol": "mysql"}, {"name": "b", "port": 2}])", "2 0"}};
  for (const auto& [ports, expected] : cases) {
    for (Json& port : service["spec"]["ports"] = Json::parse(ports)) port["protocol"] = "TCP";
    const ExportOptions options =
        ExportOptions::from_service(Service::from_object(service), {.address = "Pod"}, allowed_apps)
            .value();
    const Service::Port empty_port;
    EXPECT_EQ(fmt::format("{} {}", options.port.value_or(empty_port).number,
                          options.secure_port.value_or(empty_port).number),
              expected)
        << ports;
  }
}

TEST_F(ServiceExportTest, AlwaysHasAHealthUrl) {
  const auto get_health_url = [this] { return export_instances().front().health_check_url; };
  EXPECT_EQ(get_health_url(), "http://10.0.0.1:8080/");
  first_pod["spec"]["containers"] = R"([{}, {"readinessProbe": {"httpGet": {"port": 4191}}}])"_json;
  pods["web-1"] = Pod::from_object(first_pod);
  EXPECT_EQ(get_health_url(), "http://10.0.0.1:8080/");
  first_pod["spec"]["containers"] = R"([
      {"ports": [{"name": "extra", "containerPort": 15000}], "readinessProbe": {"httpGet": {"port": 15021}}},
      {"ports": [{"containerPort": 8080}, {"name": "admin", "containerPort": 9090}],
       "readinessProbe": {"httpGet": {"port": "admin", "path": "/actuator/health"}}}])"_json;
  pods["web-1"] = Pod::from_object(first_pod);
  EXPECT_EQ(get_health_url(), "http://10.0.0.1:9090/actuator/health");
  EXPECT_EQ(export_instances().front().metadata.at("management.port"), "9090");
  set_annotation("health-port", "extra");
  EXPECT_EQ(get_health_url(), "http://10.0.0.1:15000/");
  set_annotation("health-port", "admin");
  set_annotation("health-path", "/health");
  EXPECT_EQ(get_health_url(), "http://10.0.0.1:9090/health");
  set_annotation("address", "NodePort");
  EXPECT_EQ(get_health_url(), "http://192.0.2.7:30081/health");
}

TEST_F(ServiceExportTest, CopiesSelectedPodLabelsAndAnnotations) {
  first_pod["metadata"] = R"({"labels": {"app.kubernetes.io/version": "2", "other": "x"},
      "annotations": {"weight": "5", "eurekapeer.service": "forged"}})"_json;
  pods["web-1"] = Pod::from_object(first_pod);
  set_annotation("metadata.eurekapeer.io/version", "1");
  set_annotation("pod-labels", "missing, app.kubernetes.io/version");
  set_annotation("pod-annotations", "weight,eurekapeer.service");
  const protocol::Metadata canary_metadata = export_instances().front().metadata;
  EXPECT_THAT(canary_metadata,
              testing::IsSupersetOf(protocol::Metadata{
                  {"version", "2"}, {"weight", "5"}, {"eurekapeer.service", "shop/web"}}));
  EXPECT_FALSE(canary_metadata.contains("other"));
  EXPECT_EQ(export_instances().back().metadata.at("version"), "1");
}

TEST_F(ServiceExportTest, ListsEachKindOfAddressOnce) {
  const std::pair<const char*, const char*> cases[] = {{"clusterip", "http://10.96.0.9:80/ UP"},
                                                       {"NodePort", "http://192.0.2.7:30080/ UP"},
                                                       {"LoadBalancer", "http://lb.test:80/ UP"},
                                                       {"Ingress", "https://www.shop.test:443/ UP"},
                                                       {"HTTPRoute", "http://web.test:80/ UP"}};
  for (const auto& [address, expected] : cases) {
    set_annotation("address", address);
    EXPECT_THAT(format_instances(), ElementsAre(expected));
  }
}

TEST_F(ServiceExportTest, ComputesReadyIdsForEveryAddressKind) {
  std::set<std::string> expected_ids;
  for (const char* address :
       {"Pod", "ClusterIP", "NodePort", "LoadBalancer", "Ingress", "HTTPRoute"}) {
    set_annotation("address", address);
    expected_ids.insert(
        {export_instances().front().id, export_instances().front().id + ":outside"});
  }
  EXPECT_EQ(compute_ready_ids(Service::from_object(service), make_service_inputs(), "bridge-id"),
            expected_ids);
}

TEST_F(ServiceExportTest, SetsNetworkMetadataForEachAddressKind) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"Pod", "None", "10.0.0.1= 10.0.0.2= 10.0.0.3= "},
      {"ClusterIP", "NodePort", "10.96.0.9= 192.0.2.7=outside "},
      {"NodePort", "", "192.0.2.7=any "},
      {"NodePort", "nodeport", "192.0.2.7=any "},
      {"NodePort", "Ingress", "192.0.2.7= www.shop.test=outside "}};
  for (const auto& [address, outside_address, expected] : cases) {
    set_annotation("address", address);
    set_annotation("outside-address", outside_address);
    std::string network_summary;
    for (Instance& instance : export_instances())
      network_summary += instance.ip + '=' + instance.metadata["eurekapeer.network"] + ' ';
    EXPECT_EQ(network_summary, expected);
  }
}

TEST_F(ServiceExportTest, CopiesSelfRegisteredNamesAndStatusToOutsideInstance) {
  set_annotation("outside-address", "LoadBalancer");
  const auto export_outside_instance = [&](const char* app, protocol::Status status) {
    self_registered.record_instance({.app = app,
                                     .id = "own",
                                     .ip = "10.0.0.1",
                                     .vip = "webs",
                                     .port = {8080},
                                     .server_fields = {.status = status}});
    const Instance last_instance = export_instances().back();
    self_registered.record_instance(
        {.app = app, .id = "own", .server_fields = {.action = protocol::Action::deleted}});
    return fmt::format("{} {} {} {}", last_instance.app, last_instance.vip, last_instance.ip,
                       to_string(last_instance.server_fields.status));
  };
  EXPECT_EQ(export_outside_instance("WEB-SHOP", protocol::Status::up), "WEB-SHOP webs lb.test UP");
  EXPECT_EQ(export_outside_instance("WEB-SHOP", protocol::Status::out_of_service),
            "WEB-SHOP webs lb.test DOWN");
  EXPECT_EQ(export_outside_instance("BANK", protocol::Status::up), "WEB web lb.test DOWN");
}

TEST_F(ServiceExportTest, ExportsPodsWhenOutsideAddressIsMissing) {
  set_annotation("outside-address", "LoadBalancer");
  service.erase("status");
  const ServiceExport service_export = export_service().value();
  EXPECT_EQ(service_export.instances.size(), 3U);
  EXPECT_THAT(service_export.warning, testing::Optional(HasSubstr("no load balancer address")));
}

TEST_F(ServiceExportTest, AcceptsHttpRouteOnlyIfItMatchesAllRequests) {
  const std::tuple<const char*, const char*, std::size_t> cases[] = {
      {"/rules/0/matches", R"([{"path": {"type": "PathPrefix", "value": "/"}}])", 1},
      {"/rules/0/matches", R"([{"path": {"type": "Exact", "value": "/"}}])", 0},
      {"/rules/0/matches", R"([{"path": {"type": "PathPrefix", "value": "/"}, "method": "GET"}])",
       0},
      {"/rules/0/backendRefs/0/namespace", R"("other")", 0},
      {"/rules/0/backendRefs/0/weight", "0", 0},
      {"/parentRefs/0", R"({"sectionName": "https-shop"})", 1},
      {"/parentRefs/0", R"({"sectionName": "https", "port": 8443})", 0},
      {"/parentRefs/0", R"({"name": "gateway"})", 0}};
  for (const auto& [path, json_text, expected_route_count] : cases) {
    Json modified_route = http_route;
    modified_route["spec"][Json::json_pointer(path)] = Json::parse(json_text);
    EXPECT_EQ(HttpRoute::from_object(modified_route).routes.size(), expected_route_count)
        << path << ' ' << json_text;
  }
}

TEST_F(ServiceExportTest, AcceptsOnlyRootIngressPath) {
  const std::tuple<const char*, const char*, std::size_t> cases[] = {
      {"/", "Prefix", 1},
      {"", "ImplementationSpecific", 1},
      {"/*", "ImplementationSpecific", 1},
      {"/*", "Prefix", 0},
      {"/", "Exact", 1}};
  for (const auto& [path, path_type, expected_route_count] : cases) {
    ingress["spec"]["rules"][0]["http"]["paths"][0] = {{"path", path}, {"pathType", path_type}};
    EXPECT_EQ(Ingress::from_object(ingress).routes.size(), expected_route_count)
        << path << ' ' << path_type;
  }
}

TEST_F(ServiceExportTest, DistinguishesPortsOfOneAddressByTargetRef) {
  slices.push_back(R"({"addressType": "IPv4", "ports": [{"name": "http", "port": 8081}],
      "endpoints": [{"addresses": ["10.0.0.1"], "targetRef": {"name": "web-1-8081"}}]})"_json);
  EXPECT_THAT(format_instances(),
              testing::IsSupersetOf({"http://10.0.0.1:8080/ UP", "http://10.0.0.1:8081/ UP"}));
}

TEST_F(ServiceExportTest, ListsADualStackPodUnderTheServicesFamily) {
  slices.push_back(R"({"addressType": "IPv6", "ports": [{"name": "http", "port": 8080}],
      "endpoints": [{"addresses": ["fd00::1"], "targetRef": {"name": "web-1"}}]})"_json);
  service["spec"]["ipFamilies"] = {"IPv6", "IPv4"};
  EXPECT_EQ(format_instances().size(), 3U);
  EXPECT_EQ(format_instances().front(), "http://[fd00::1]:8080/ UP");
  EXPECT_EQ(export_instances().front().host_name, "[fd00::1]");
}

TEST_F(ServiceExportTest, TreatsPodBlockedOnlyByBridgeGateAsReady) {
  pods["web-2"] = Pod::from_object(
      R"({"spec": {"readinessGates": [{"conditionType": "eurekapeer.io/registered"}]},
      "status": {"conditions": [{"type": "ContainersReady", "status": "True"}]}})"_json);
  EXPECT_EQ(format_instances().at(1), "http://10.0.0.2:8080/ UP");
}

TEST_F(ServiceExportTest, SkipsSelfRegisteredPodButNotPodWithReusedIp) {
  self_registered.record_instance(
      {.app = "STORE", .id = "any id", .ip = "10.0.0.1", .port = {8080}});
  self_registered.record_instance(
      {.app = "STORE", .id = "web-22:store:8080", .ip = "10.0.0.2", .port = {8080}});
  self_registered.record_instance({.app = "WEB", .id = "custom", .ip = "10.0.0.3", .port = {8080}});
  EXPECT_THAT(format_instances(), ElementsAre("http://10.0.0.2:8080/ DOWN"));
}

TEST_F(ServiceExportTest, ReturnsDescriptiveErrorForInvalidService) {
  const Json valid_service = service;
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"prot", "80", "the supported names are"},
      {"port", "8080", "no such TCP port"},
      {"address", "Node", "one of Pod"},
      {"outside-address", "Pod", "one of NodePort"},
      {"health-path", "health", "starts with /"},
      {"app", "web shop", "no whitespace"},
      {"app", "bank", "not \"BANK\""},
      {"vip", "web,bank", "not \"bank\""}};
  for (const auto& [annotation_name, annotation_value, message] : cases) {
    service = valid_service;
    set_annotation(annotation_name, annotation_value);
    EXPECT_THAT(export_service().error_or(""), HasSubstr(message));
  }
  service = valid_service;
  service["metadata"]["labels"][kImportLabel] = "eureka";
  EXPECT_FALSE(export_service());
}

}  // namespace
}  // namespace eurekapeer::bridge
