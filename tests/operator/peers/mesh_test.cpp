#include "operator/peers/mesh.h"

#include <gmock/gmock.h>

#include "operator/bridge/registry_endpoint.h"
#include "operator/peers/config.h"
#include "registry/settings/load.h"
#include "tests/operator/fake_cluster.h"

namespace eurekapeer::peers {
namespace {

using testing::HasSubstr;
using testing::Not;

// Fixture that runs reconcile passes over the mesh `eureka`.
class MeshReconcileTest : public testing::Test {
 protected:
  void put_peer_set(const std::string& set_name, Json spec = Json::object()) {
    Json resource = kube::make_object(kEurekaPeer, {"shop", set_name});
    spec.update({{"cluster", "eureka"}, {"replicas", 1}});
    resource["spec"] = spec;
    cluster.put_object(kEurekaPeer, resource);
  }

  void put_labelled_secret(const std::string& secret_name, const Properties& secret_data) {
    Json secret = kube::make_object(kube::kSecret, {"shop", secret_name});
    secret["metadata"]["labels"]["eurekapeer.io/use"] = "true";
    cluster.put_object(kube::kSecret, kube::set_secret_data(secret, secret_data));
  }

  void run_pass() {
    reconcile_mesh(cluster.api, writers, {.revision = "this"}, key,
                   list_mesh_resources(cluster.api, key));
  }

  [[nodiscard]] std::string get_condition(const std::string& set_name,
                                          const std::string& condition_type) const {
    const Json resource = cluster.get_object(kEurekaPeer, set_name);
    for (const Json& condition : kube::get_field(resource, {"status", "conditions"})) {
      if (condition["type"] != condition_type) continue;
      return kube::get_string(condition, {"status"}) + ": " +
             kube::get_string(condition, {"reason"});
    }
    return "absent";
  }

  [[nodiscard]] Properties get_secret_data(const std::string& secret_name) const {
    return kube::decode_secret_data(cluster.get_object(kube::kSecret, secret_name));
  }

  [[nodiscard]] std::string get_logins_file() const {
    return get_secret_data("eureka-logins")[kLoginsFile];
  }

  [[nodiscard]] Properties get_delivered_files() const {
    auto files = cluster.get_object(kube::kConfigMap, "eureka-config")["data"].get<Properties>();
    files.merge(get_secret_data("eureka-logins"));
    return files;
  }

  // Returns the settings that a pod with the current template would load from the delivered files.
  [[nodiscard]] settings::Settings load_delivered_settings() const {
    const Json arguments = cluster.get_object(
        kube::kStatefulSet, "eureka")["spec"]["template"]["spec"]["containers"][0]["args"];
    settings::PropertySources sources = make_sources();
    for (const std::string argument : arguments) {
      if (argument.starts_with('/')) sources.files.emplace_back(argument);
      if (argument.starts_with("--spring.")) sources.arguments.push_back(argument);
    }
    return settings::load_settings(sources).settings;
  }

  [[nodiscard]] settings::PropertySources make_sources() const {
    return {.read_path = [files = get_delivered_files()](const std::filesystem::path& path) {
      return files.contains(path.filename()) ? std::optional(files.at(path.filename()))
                                             : std::nullopt;
    }};
  }

  const kube::ObjectKey key{"shop", "eureka"};
  kube::FakeCluster cluster;
  Writers writers{cluster.api};
};

TEST_F(MeshReconcileTest, ReportsFailedWriteWithoutBlockingOtherSets) {
  const std::tuple<int, const char*, const char*> cases[] = {
      {400, "admission webhook denied the request", "True: Refused"},
      {500, "failed to create typed patch object: field not declared in schema", "True: Refused"},
      {500, "failed calling webhook", "False: Retrying"}};
  for (const auto& [status, message, expected_stalled_condition] : cases) {
    const std::string second_set_name =
        fmt::format("later-{}", cluster.list_objects(kEurekaPeer).size());
    put_peer_set("eureka");
    put_peer_set(second_set_name);
    cluster.inject_failure("PATCH statefulsets/eureka", status, message);
    run_pass();
    EXPECT_EQ(get_condition("eureka", "Stalled"), expected_stalled_condition);
    EXPECT_FALSE(cluster.get_object(kube::kConfigMap, second_set_name + "-config").is_null());
  }
  EXPECT_EQ(cluster.list_objects(kube::kEvent).size(), std::size(cases));
}

TEST_F(MeshReconcileTest, ContinuesWhenPodRefreshFails) {
  net::HttpServer stale_pod([](const net::Request&) { return net::Response{.status = 401}; });
  Json slice =
      R"({"metadata": {"name": "a", "labels": {"kubernetes.io/service-name": "eureka-peers"}},
      "endpoints": [{"addresses": ["127.0.0.1"], "targetRef": {"name": "eureka-0"}}]})"_json;
  slice["ports"][0] = {{"name", kPortName}, {"port", stale_pod.start_listening("127.0.0.1", 0)}};
  cluster.put_object(kube::kEndpointSlice, slice);
  cluster.inject_failure("PATCH pods/eureka-0", 400);
  put_peer_set("eureka");
  run_pass();
  EXPECT_EQ(get_condition("eureka", "Converged"), "False: SettingsPending");
}

TEST_F(MeshReconcileTest, SupersededOperatorReportsUpdating) {
  put_peer_set("eureka", R"({"config": {"eurekapeer.key-of-the-next-version": "1"}})"_json);
  Json resource = cluster.get_object(kEurekaPeer, "eureka");
  resource["metadata"]["annotations"]["eurekapeer.io/await-operator"] = "next";
  cluster.put_object(kEurekaPeer, resource);
  run_pass();
  EXPECT_EQ(get_condition("eureka", "Reconciling"), "True: Updating");
  EXPECT_EQ(get_condition("eureka", "Stalled"), "False: Updating");
}

TEST_F(MeshReconcileTest, RestoresLinkLoginWhenSecretIsInvalid) {
  put_labelled_secret("west", {{"uri", "https://east:hunter2@west.test/eureka/\n"}});
  put_peer_set("eureka",
               R"({"links": [{"name": "west-1", "secretName": "west", "apps": ["PAY-*"]}]})"_json);
  run_pass();
  const settings::Link link = load_delivered_settings().links.at("west-1");
  EXPECT_EQ(link.urls.at(0).to_string_with_login(), "https://east:hunter2@west.test:443/eureka/");
  EXPECT_EQ(link.apps, settings::StringList{"PAY-*"});
  EXPECT_EQ(get_condition("eureka", "Linked"), "False: LinkDown");
  for (const char* invalid_uri : {"", "east:hunter2@west.test"}) {
    put_labelled_secret("west", {{"uri", invalid_uri}});
    run_pass();
    EXPECT_EQ(get_condition("eureka", "Ready"), "False: SecretUnusable");
    EXPECT_EQ(load_delivered_settings().links.at("west-1"), link);
    EXPECT_THAT(cluster.get_object(kEurekaPeer, "eureka").dump() +
                    cluster.get_object(kube::kConfigMap, "eureka-config").dump(),
                Not(HasSubstr("hunter2")));
  }
}

TEST_F(MeshReconcileTest, OutsideLoginsGetOutsideUrlAndView) {
  put_peer_set("eureka",
               R"({"service": {"url": "https://a.test:1/eureka/,https://b.test:1/eureka/"},
      "auth": {"logins": [{"name": "vms", "role": "client", "reads": ["A", "B"], "network": "outside"},
                          {"name": "alice", "role": "admin"}]}})"_json);
  put_peer_set(
      "legacy",
      R"({"external": {"urls": ["http://vm.test:1/eureka/"], "network": "outside"}})"_json);
  run_pass();
  EXPECT_THAT(get_secret_data("eureka-login-vms")["uri"],
              testing::MatchesRegex("https://vms:.*@a.test.*,https://vms:.*@b.test.*"));
  EXPECT_THAT(get_secret_data("legacy-peer")["uri"], HasSubstr("@a.test"));
  EXPECT_THAT(get_secret_data("eureka-login-alice")["uri"], HasSubstr("@eureka.shop.svc"));
  const settings::Settings loaded_settings = load_delivered_settings();
  EXPECT_EQ(loaded_settings.auth.users.at("vms").view_filter,
            protocol::ViewFilter({"A", "B"}, protocol::NetworkScope::outside));
  EXPECT_EQ(loaded_settings.auth.users.at("peer-legacy").network, protocol::NetworkScope::outside);
  EXPECT_EQ(loaded_settings.peers.groups.back().network, protocol::NetworkScope::outside);
  EXPECT_FALSE(std::ranges::contains(loaded_settings.peers.groups, settings::PeerGroup::Kind::zone,
                                     &settings::PeerGroup::kind));
}

TEST_F(MeshReconcileTest, SkipsOnlyInvalidDeclaredInstance) {
  put_peer_set("eureka", R"({"declared": [{"name": "bad", "host": "db:5432", "port": 1},
      {"name": "good", "host": "db", "port": 5432, "secure": true, "metadata": {"a": "${b}"}}]})"_json);
  run_pass();
  EXPECT_EQ(get_condition("eureka", "Ready"), "False: InvalidDeclared");
  const auto declared_instances = load_delivered_settings().declared_instances;
  ASSERT_EQ(declared_instances.size(), 1U);
  EXPECT_EQ(declared_instances.at("good").metadata, settings::StringList{"a=${b}"});
}

TEST_F(MeshReconcileTest, WritesNoSettingsAfterFailedRead) {
  put_peer_set("eureka", R"({"webhooks": {"secretName": "hooks"}})"_json);
  cluster.inject_failure("GET secrets/hooks", 500);
  EXPECT_THROW(run_pass(), kube::ApiError);
  EXPECT_EQ(get_logins_file(), "");
}

TEST_F(MeshReconcileTest, RejectsNonUtf8SecretBeforeStoringIt) {
  put_peer_set("eureka");
  run_pass();
  const Properties original_passwords = get_secret_data("eureka-passwords");
  put_labelled_secret("mine", {{"admin", "caf\xE9"}, {"ca.crt", "\xE9"}});
  for (const char* spec_field : {"auth", "webhooks"}) {
    put_peer_set("eureka", {{spec_field, {{"secretName", "mine"}}}});
    run_pass();
    EXPECT_EQ(get_condition("eureka", "Ready"), "False: SecretUnusable");
  }
  put_peer_set("legacy", R"({"external": {"secretName": "mine"}})"_json);
  EXPECT_EQ(get_secret_data("eureka-passwords"), original_passwords);
  run_pass();
  EXPECT_EQ(get_condition("legacy", "Ready"), "False: SecretUnusable");
}

TEST_F(MeshReconcileTest, AllowsBinaryValuesInUnusedSecretKeys) {
  put_labelled_secret("mine", {{"admin", "café"}, {"keystore.p12", "\xE9"}});
  put_peer_set("eureka", R"({"auth": {"secretName": "mine"}})"_json);
  run_pass();
  EXPECT_EQ(get_secret_data("eureka-admin")["password"], "café");
}

TEST_F(MeshReconcileTest, APausedExternalSetStaysConnected) {
  put_peer_set("eureka");
  put_peer_set("legacy", R"({"paused": true, "external": {"urls": ["http://a.test/"]}})"_json);
  run_pass();
  EXPECT_THAT(get_logins_file(), HasSubstr("http://a.test:80/"));
  EXPECT_TRUE(get_secret_data("legacy-peer").empty());
}

TEST_F(MeshReconcileTest, RestoresExternalLoginWhenSecretIsMissing) {
  put_labelled_secret("login", {{"username", "u"}, {"password", "p@"}});
  put_peer_set("eureka");
  put_peer_set("legacy",
               R"({"external": {"urls": ["http://a.test/"], "secretName": "login"}})"_json);
  run_pass();
  const std::string original_logins = get_logins_file();
  cluster.api.delete_object(kube::kSecret, {"shop", "login"});
  for (int i = 0; i < 2; ++i) run_pass();
  EXPECT_EQ(get_condition("legacy", "Ready"), "False: SecretUnusable");
  EXPECT_THAT(original_logins, HasSubstr("a.test"));
  EXPECT_EQ(get_logins_file(), original_logins);
}

TEST_F(MeshReconcileTest, RestoresConfigAfterInvalidEdit) {
  put_peer_set("eureka", R"({"config": {"eureka.server.renewal-percent-threshold": "0.5"}})"_json);
  run_pass();
  put_peer_set("eureka",
               R"({"config": {"server.port": "1"}, "clients": {"fetchInterval": "7s"}})"_json);
  run_pass();
  EXPECT_EQ(get_condition("eureka", "Ready"), "False: InvalidConfig");
  EXPECT_EQ(load_delivered_settings().node.core.renewal_threshold, 0.5);
  EXPECT_THAT(get_delivered_files()[kPeersFile], HasSubstr(R"(fetch-interval": "7")"));
}

TEST_F(MeshReconcileTest, DoesNotRestoreMalformedConfigFile) {
  put_peer_set("eureka");
  const PeerSet set = PeerSet::from_object(cluster.get_object(kEurekaPeer, "eureka"));
  Json config_map = set.make_owned_object(kube::kConfigMap, kConfigSuffix);
  for (const std::string file : {"{}", "", "[]", R"({"a": 1})", R"({"server.port": "1"})"}) {
    config_map["data"][kConfigFile] = file;
    cluster.put_object(kube::kConfigMap, config_map);
    EXPECT_EQ(read_delivered_config(cluster.api, set).spec.has_value(), file == "{}") << file;
  }
}

TEST_F(MeshReconcileTest, WritesEveryFileThatPreviousReleaseRequires) {
  put_peer_set("eureka");
  run_pass();
  settings::PropertySources sources = make_sources();
  sources.files = {"defaults.yaml", "config.yaml", "logins.yaml",
                   "peers.yaml",    "tls.yaml",    "links.yaml"};
  EXPECT_EQ(settings::load_settings(sources).settings.auth.users.at("admin").password,
            get_secret_data("eureka-admin")["password"]);
}

TEST_F(MeshReconcileTest, LoadsAndRestoresSettingsFromFilesOfPreviousRelease) {
  put_peer_set("eureka", R"({"links": [{"name": "west", "secretName": "missing"}]})"_json);
  put_peer_set("legacy",
               R"({"external": {"urls": ["http://b.test/"], "secretName": "missing"}})"_json);
  run_pass();
  Properties files = get_secret_data("eureka-logins");
  files["links.yaml"] = R"({"eurekapeer.links.west.url": "http://east:p@west.test/",
      "eurekapeer.peers.groups.legacy.urls": "http://u:p%2C@a.test/"})";
  cluster.put_object(kube::kSecret, kube::set_secret_data(
                                        cluster.get_object(kube::kSecret, "eureka-logins"), files));
  // After a rollback, a pod of this release reads `kLegacyLinksFile`.
  const settings::Link link = load_delivered_settings().links.at("west");
  // After an upgrade, the operator restores the logins from `kLegacyLinksFile`.
  run_pass();
  EXPECT_EQ(get_secret_data("eureka-logins")["links.yaml"], "{}\n");
  EXPECT_EQ(load_delivered_settings().links.at("west"), link);
  EXPECT_THAT(get_logins_file(), HasSubstr("http://u:p%2C@b.test:80/"));
}

TEST_F(MeshReconcileTest, RecreatedSetRemainsEstablished) {
  const auto get_peers_file = [this] {
    return kube::get_string(cluster.get_object(kube::kConfigMap, "eureka-config"),
                            {"data", kPeersFile});
  };
  put_peer_set("eureka");
  run_pass();
  EXPECT_THAT(get_peers_file(), HasSubstr(R"("eurekapeer.restarted": "false")"));
  cluster.api.apply_status(kEurekaPeer, key, {{"established", true}});
  run_pass();
  put_peer_set("eureka");
  run_pass();
  EXPECT_THAT(get_peers_file(), HasSubstr(R"("eurekapeer.restarted": "true")"));
}

TEST_F(MeshReconcileTest, LimitsClientSecretChecksPerPass) {
  std::vector<Json> secrets(50);
  for (int i = 0; Json& secret : secrets)
    secret = kube::make_object(kube::kSecret, {"shop", fmt::format("s{}", i++)});
  kube::Instant now;
  const auto distribute_secrets = [&] {
    return writers.distributor.distribute_secrets(secrets, now += std::chrono::seconds(10));
  };
  cluster.inject_failure("PATCH secrets/s49", 403);
  EXPECT_EQ(distribute_secrets().at("shop").reason, "Refused");
  cluster.inject_failure("PATCH secrets/s49", 0);
  cluster.api.delete_object(kube::kSecret, {"shop", "s48"});
  const int initial_call_count = cluster.get_request_count();
  EXPECT_TRUE(distribute_secrets().empty());
  EXPECT_EQ(cluster.get_request_count() - initial_call_count, 22);
  for (int i = 0; i < 2; ++i) distribute_secrets();
  EXPECT_EQ(cluster.list_objects(kube::kSecret).size(), secrets.size());
}

TEST_F(MeshReconcileTest, EachOfSeveralUrlsInOneItemGetsTheLogin) {
  put_labelled_secret("login", {{"username", "u"}, {"password", "p"}});
  put_peer_set("eureka");
  put_peer_set("legacy", R"({"external": {"urls": ["http://a.test/,http://b.test/"],
                                     "secretName": "login"}})"_json);
  put_peer_set("odd", R"({"external": {"urls": ["http://c.test/x,y"]}})"_json);
  run_pass();
  EXPECT_THAT(get_logins_file(), HasSubstr("http://u:p@a.test:80/,http://u:p@b.test:80/"));
  EXPECT_THAT(get_logins_file(), Not(HasSubstr("c.test")));
  EXPECT_EQ(get_condition("odd", "Ready"), "False: InvalidExternal");
}

TEST_F(MeshReconcileTest, BridgeUsesDeliveredTlsSettings) {
  put_peer_set("eureka");
  run_pass();
  const bridge::RegistryEndpoint plain_endpoint =
      bridge::resolve_registry_endpoint(cluster.api, key).value();
  put_peer_set("eureka", R"({"tls": {"secretName": "typo", "required": true}})"_json);
  run_pass();
  EXPECT_EQ(bridge::resolve_registry_endpoint(cluster.api, key), plain_endpoint);

  // Simulate a Secret that was valid and then deleted.
  const PeerSet set = PeerSet::from_object(cluster.get_object(kEurekaPeer, "eureka"));
  cluster.put_object(kube::kConfigMap, build_config_bundle(set, {}, "", nullptr).config_map);
  cluster.put_object(kube::kSecret, build_client_secret(set, "shop", {}, "last good"));
  const RegistryServers tls_servers =
      bridge::resolve_registry_endpoint(cluster.api, key).value().servers;
  EXPECT_TRUE(tls_servers.urls.at(0).is_tls);
  EXPECT_EQ(tls_servers.ca_certificates, "last good");
}

TEST_F(MeshReconcileTest, BridgeSkipsFaultyExternalSet) {
  put_peer_set("bad", R"({"external": {"urls": ["http://a.test/"], "secretName": "typo"}})"_json);
  EXPECT_THAT(bridge::resolve_registry_endpoint(cluster.api, key).error_or(""),
              HasSubstr("Secret typo"));
  put_peer_set("good", R"({"external": {"urls": ["http://b.test/"]}})"_json);
  EXPECT_EQ(bridge::resolve_registry_endpoint(cluster.api, key).value().servers.urls.size(), 1U);
}

}  // namespace
}  // namespace eurekapeer::peers
