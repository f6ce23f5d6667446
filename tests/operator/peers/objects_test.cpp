#include <fmt/format.h>
#include <gmock/gmock.h>

#include "operator/peers/config.h"
#include "operator/peers/secrets.h"
#include "operator/peers/workload.h"
#include "registry/settings/load.h"

namespace eurekapeer::peers {
namespace {

using testing::HasSubstr;
using testing::Not;

PeerSet make_peer_set(const Properties& config = {}) {
  return {{"shop", "eureka"}, "1", "eureka", {{"replicas", 3}, {"config", config}}};
}

Json make_logins_secret(const PeerSet& set) {
  Keyring keyring(nullptr);
  keyring.reconcile_passwords(
      {{kAdminUser, kClientUser, kBridgeUser, kMonitorUser, kMeshKeyName},
       {{kAdminUser, "secret-${x}"}, {kMeshKeyName, "secret-of-the-mesh-${y}"}}},
      {}, [password_count = 0]() mutable { return fmt::format("secret-{}", ++password_count); });
  return build_logins_secret(set, make_standard_users(), keyring, {}, {});
}

std::string get_config_error(const Properties& config) {
  return validate_config(config).error_or(SpecError{}).message;
}

Json make_pod_template(const PeerSet& set) {
  return build_stateful_set(set, {"image"})["spec"]["template"];
}

TEST(PodTemplate, ChangesOnlyWithSettingsThatAreReadAtStart) {
  PeerSet scaled_set = make_peer_set();
  scaled_set.spec["replicas"] = 5;
  scaled_set.is_established = true;
  EXPECT_EQ(make_pod_template(scaled_set), make_pod_template(make_peer_set()));
  EXPECT_EQ(make_pod_template(make_peer_set({{"eurekapeer.revision", "live"}})),
            make_pod_template(make_peer_set()));
  EXPECT_NE(make_pod_template(make_peer_set({{"server.port", "1"}})),
            make_pod_template(make_peer_set()));
}

TEST(PodTemplate, MergesUserTemplateAndPreservesOperatorLabels) {
  PeerSet set = make_peer_set();
  set.spec["template"] = R"({"metadata": {"labels": {"team": "a", "eurekapeer.io/set": "other"}},
      "spec": {"securityContext": {"fsGroup": 5},
               "containers": [{"name": "registry", "resources": {"limits": {"cpu": 1}}}]}})"_json;
  const Json pod = make_pod_template(set);
  EXPECT_EQ(pod["metadata"]["labels"]["team"], "a");
  EXPECT_EQ(pod["metadata"]["labels"][kSetLabel], "eureka");
  EXPECT_EQ(pod["spec"]["securityContext"]["fsGroup"], 5);
  EXPECT_EQ(pod["spec"]["securityContext"]["runAsNonRoot"], true);
  EXPECT_EQ(pod["spec"]["containers"][0]["resources"], R"({"limits": {"cpu": 1}})"_json);
}

TEST(ClientSecret, ContainsProfileVariablesAndLegacyKeys) {
  PeerSet set = make_peer_set();
  const auto get_secret_data = [&] {
    return kube::decode_secret_data(build_client_secret(set, "shop", {"client", "pw"}, ""));
  };
  const std::string uri = "http://client:pw@eureka.shop.svc:8761/eureka/";
  EXPECT_EQ(get_secret_data()["EUREKA_CLIENT_REGISTRY_FETCH_INTERVAL_SECONDS"], "1");
  EXPECT_EQ(get_secret_data()["eureka.client.service-url.defaultZone"], uri);
  EXPECT_EQ(Json::parse(get_secret_data()["SPRING_APPLICATION_JSON"]),
            (Json{{"eureka.client.service-url.defaultZone", uri},
                  {"eureka.instance.prefer-ip-address", true}}));

  set.spec["clients"] = R"({"fetchInterval": "30s", "properties": {"uri": "mine",
      "ribbon.ServerListRefreshInterval": "", "spring.cloud.loadbalancer.cache.ttl": "35s",
      "eureka.instance.metadata-map.myKey": "a"}})"_json;
  EXPECT_EQ(get_secret_data()["EUREKA_CLIENT_REGISTRY_FETCH_INTERVAL_SECONDS"], "30");
  EXPECT_EQ(get_secret_data()["SPRING_CLOUD_LOADBALANCER_CACHE_TTL"], "35s");
  EXPECT_EQ(get_secret_data()["eureka.instance.metadata-map.myKey"], "a");
  EXPECT_FALSE(get_secret_data().contains("RIBBON_SERVERLISTREFRESHINTERVAL"));
  EXPECT_EQ(get_secret_data()["uri"], uri);
}

TEST(Labels, OmitsArgoTrackingLabelOnUnownedObjects) {
  const auto get_instance_label = [](const Json& object) {
    return kube::get_string(object, {"metadata", "labels", "app.kubernetes.io/instance"});
  };
  const PeerSet set = make_peer_set();
  EXPECT_EQ(get_instance_label(make_pod_template(set)), "eureka");
  EXPECT_EQ(get_instance_label(build_client_service(set)), "eureka");
  EXPECT_EQ(get_instance_label(build_login_secret(set, {kAdminUser})), "");
  EXPECT_EQ(get_instance_label(build_client_secret(set, "shop", {kClientUser}, "")), "");
}

TEST(Delivery, RevisionChangesWithEveryFile) {
  const PeerSet set = make_peer_set();
  const std::set<std::string> revisions{
      build_config_bundle(set, {}, "", nullptr).revision,
      build_config_bundle(set, {{"eureka", {build_eureka_url("fd00::2")}}}, "", nullptr).revision,
      build_config_bundle(set, {}, "read", nullptr).revision,
      build_config_bundle(set, {}, "", make_logins_secret(set)).revision,
      build_config_bundle(make_peer_set({{"a", "b"}}), {}, "", nullptr).revision};
  EXPECT_EQ(revisions.size(), 5);
}

TEST(Delivery, LoadsAsRegistrySettingsAndContainsNoPassword) {
  const PeerSet set = make_peer_set({{"eureka.server.renewal-percent-threshold", "0.5"}});
  const Json logins = make_logins_secret(set);
  const ConfigBundle config_bundle =
      build_config_bundle(set,
                          {{"eureka", {build_eureka_url("fd00::2"), set.get_peers_url()}},
                           {"b", {build_eureka_url("b-0", true)}, "b.shop.svc"}},
                          "", logins);
  EXPECT_THAT(config_bundle.config_map.dump(), Not(HasSubstr("secret-")));

  auto files = config_bundle.config_map["data"].get<Properties>();
  files.merge(kube::decode_secret_data(logins));
  const auto read_file = [&](const std::filesystem::path& path) {
    return files.contains(path) ? std::optional(files.at(path)) : std::nullopt;
  };
  const auto loaded_settings =
      settings::load_settings({{kFiles.begin(), kFiles.end()}, {}, {}, read_file}).settings;
  EXPECT_EQ(loaded_settings.revision, config_bundle.revision);
  EXPECT_EQ(loaded_settings.node.core.renewal_threshold, 0.5);
  EXPECT_EQ(loaded_settings.auth.anonymous, settings::AnonymousAccess::none);
  EXPECT_EQ(loaded_settings.auth.users.at(kAdminUser).password, "secret-${x}");
  EXPECT_EQ(loaded_settings.peers.mesh_secret, "secret-of-the-mesh-${y}");
  EXPECT_EQ(loaded_settings.peers.groups.at(0).urls.at(0).to_string(),
            "http://[fd00::2]:8761/eureka/");
  EXPECT_EQ(loaded_settings.peers.groups.at(0).urls.size(), 2U);
  EXPECT_EQ(loaded_settings.peers.groups.at(1).urls.at(0).to_string(), "https://b-0:8762/eureka/");
}

TEST(Config, RejectsReservedKeysInAnySpelling) {
  for (const char* key : {"server.port", "eureka.client.serviceUrl.defaultZone",
                          "eurekapeer.auth.anonymous", "spring.security.user.password"}) {
    EXPECT_THAT(get_config_error({{key, "1"}}),
                HasSubstr(fmt::format("{} is set by the operator", key)));
  }
}

TEST(Config, RejectsPlaceholdersAndMissingFiles) {
  EXPECT_THAT(get_config_error({{"spring.application.name", "${eurekapeer.mesh.secret:}"}}),
              HasSubstr("placeholder"));
  EXPECT_THAT(get_config_error({{"eureka.client.tls.trust-store", "/x.p12"}}),
              HasSubstr("cannot read"));
}

}  // namespace
}  // namespace eurekapeer::peers
