// Tests compatibility with real Spring configurations, beyond the supported keys.

#include "registry/settings/reload.h"
#include "tests/registry/settings/memory_sources.h"

namespace eurekapeer::settings {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

LoadedSettings load_settings_with_auth(const std::string& yaml, const StringMap& environment = {}) {
  return load_from_memory({{"a.yml", yaml}}, environment,
                          {"--eurekapeer.auth.users.u.password=p", "--server.port=1"});
}

TEST(SpringBoot1, EnablesAuthAndIsOverriddenByNewerKeys) {
  const LoadedSettings loaded_settings =
      load_from_memory({{"a.yml", "security.user: {name: me, password: old}"}});
  EXPECT_EQ(loaded_settings.settings.auth.users.at("me").password, "old");
  EXPECT_EQ(loaded_settings.settings.auth.anonymous, AnonymousAccess::none);
  EXPECT_THAT(loaded_settings.warnings,
              testing::Each(HasSubstr("Spring Boot 2 and later ignore it")));
  const auto both_keys_yaml = "server.servlet.context-path: /new\nserver.context-path: /old";
  EXPECT_EQ(load_settings_with_auth(both_keys_yaml).settings.context_path, "/new");
}

TEST(SpringKeys, UnsupportedKeysWarnWithHint) {
  const std::pair<const char*, const char*> cases[] = {
      {"spring.cloud.config.uri: http://me:hush@a.test", "Copy the remote settings"},
      {"spring.cloud.nacos.config.server-addr: a.test", "Copy the remote settings"},
      {"eureka.client.use-dns-for-fetching-service-urls: true", "service-url.defaultZone"},
      {"eureka.client.service-url.east: http://a.test/", "availability-zones.us-east-1"},
      {"eureka.serviceUrl.default: http://a.test/", "eureka.client.service-url.defaultZone"},
      {"eureka.enableSelfPreservation: false", "closest match is eureka.server.enable-self-pres"},
      {"server.forward-headers-strategy: native", "eurekapeer.trusted-proxies"},
      {"security.basic.enabled: false", "eurekapeer.auth.anonymous"},
      {"spring.autoconfigure.exclude: [a.Other, a.SecurityAutoConfiguration]", "anonymous=write"},
      {"spring.security.oauth2.resourceserver.jwt.issuer-uri: x", "Only HTTP Basic"},
      {"management.endpoint.health.group.mine.include: ping", "`liveness` and `readiness`"},
      {"server.ssl.key-stor: a.p12", "spelling"},
      {"eurekapeer.mesh.secret: $HUSH", "unsubstituted template variable"},
      {"eurekapeer.mesh.secret: '{{ hush }}'", "unsubstituted template variable"},
      {"eurekapeer.mesh.secret: 0123", "quote the intended value"},
      {"eurekapeer.mesh.secret: yes", "quote the intended value"},
      {"eureka.instance.instance-id: reg-${HOST}", "references \"HOST\", which is not set"},
      {"spring.application.name: '@project.artifactId@'", "Maven"},
  };
  for (const auto& [yaml, expected_hint] : cases) {
    EXPECT_THAT(load_settings_with_auth(yaml).warnings,
                ElementsAre(AllOf(HasSubstr(expected_hint), Not(HasSubstr("hush")))))
        << yaml;
  }
}

TEST(SpringKeys, NoOpKeysProduceNoWarning) {
  for (const char* yaml :
       {"eureka.client.use-dns-for-fetching-service-urls: false",
        "spring.cloud.config.enabled: false", "spring.autoconfigure.exclude: a.Other",
        "eurekapeer.mesh.secret: '0123'",
        "management.endpoint.health.group.readiness.include: ping", "info.version: '@version@'",
        "eureka.server.host: a\neureka.user: b\nx: ${eureka.server.host}${eureka.user}",
        "eureka.instance.hostname: ${EUREKA_SERVER_NAME}", "server:\n  ssl:\n"}) {
    EXPECT_EQ(
        load_settings_with_auth(yaml, {{"EUREKA_SERVER_NAME", "a"}, {"X", "${EUREKA_SERVER_NAME}"}})
            .warnings,
        StringList())
        << yaml;
  }
}

TEST(SpringKeys, RejectsKeysThatAreUnsafeToIgnore) {
  const std::pair<const char*, const char*> cases[] = {
      {"spring.security.oauth2.resourceserver.jwt.issuer-uri: x", "Only HTTP Basic"},
      {"security.basic.enabled: true", "if and only if a password is set"},
      {"spring.security.user.name: me", "the password is empty"},
      {"spring.security.user.password: ${UNSET:}", "the password is empty"},
      {"server.ssl.enabled: true", "TLS requires"},
      {"security.require-ssl: true", "TLS requires"},
      {"server.ssl.bundle: web", "defines no such bundle"},
      {"management.server.ssl.key-store: a.p12", "no separate TLS configuration"},
      {"spring.security.user.password: ENC(hush)", "encrypted for another tool"},
      {"x: '{cipher}hush'\neurekapeer.mesh.urls: http://me:${x}@a.test", "encrypted for another"},
      {"spring.security.user.password: $2a$10$hush", "is a hash"},
      {"server.port: '@port@'", "Maven"},
      {"spring.application:\n  name: @project.artifactId@", "a.yml:2: not valid YAML"},
      {"spring.application:\n  name: @project.artifactId@", "unsubstituted Maven token"},
      {"server.port: {{ port }}", "unrendered template expression"},
      {"spring.config.activate.on-profile: a & (b", "malformed"},
  };
  for (const auto& test_case : cases) {
    EXPECT_THAT([&] { load_from_memory({{"a.yml", test_case.first}}); },
                ThrowsMessage<Error>(AllOf(HasSubstr(test_case.second), Not(HasSubstr("hush")))))
        << test_case.first;
  }
}

TEST(SpringValues, ParsesAllFormats) {
  const auto settings = load_settings_with_auth(R"(
server.max-http-request-header-size: 64KB
eurekapeer.limits.idle-time: P1DT2H
eurekapeer.limits.body-bytes: 0x10
eureka.instance.instance-id: reg-${HOST}
)")
                            .settings;
  EXPECT_EQ(settings.limits.server.max_header_bytes, 65536U);
  EXPECT_EQ(settings.limits.server.idle_timeout, 26h);
  EXPECT_EQ(settings.limits.server.max_body_bytes, 16U);
  EXPECT_EQ(settings.self.id, "reg-${HOST}");
}

TEST(SpringDefaults, WarnsAboutDifferingDefaults) {
  EXPECT_THAT(load_from_memory({}).warnings,
              ElementsAre(AllOf(HasSubstr("loopback only"), HasSubstr("user.password"),
                                HasSubstr("anonymous=write"))));
  const StringList open_arguments{"--eurekapeer.auth.anonymous=write"};
  EXPECT_THAT(
      load_from_memory({{"a.yml", "spring.application.name: a"}}, {}, open_arguments).warnings,
      ElementsAre(HasSubstr("8080")));
  EXPECT_THAT(
      load_from_memory({{"application.yml", ""}, {"z/a.yml", ""}}, {}, open_arguments).warnings,
      ElementsAre(HasSubstr("--config application.yml")));
}

TEST(Reload, TruncatedFileGrantsNoPermission) {
  const std::string full_yaml = R"(spring.security.user.password: secret
eurekapeer.auth.users:
  view_filter:
    password: secret
    role: reader
  shop:
    password: secret
    role: client
    apps: '*-SHOP'
    max-instances: 50
)";
  const LoadedSettings full_settings = load_from_memory({{"a.yml", full_yaml}});
  // The second `current_settings` value simulates an edit that adds users.
  for (const LoadedSettings& current_settings :
       {full_settings,
        load_from_memory({{"a.yml", full_yaml.substr(0, full_yaml.find('\n') + 1)}})}) {
    for (std::size_t prefix_length = 0; prefix_length <= full_yaml.size(); ++prefix_length) {
      try {
        const LoadedSettings reloaded_settings =
            load_from_memory({{"a.yml", full_yaml.substr(0, prefix_length)}});
        validate_reload(current_settings, reloaded_settings, {});
        EXPECT_EQ(reloaded_settings.settings.auth.anonymous, AnonymousAccess::none)
            << prefix_length;
        for (auto [user_name, user] : reloaded_settings.settings.auth.users) {
          const User& expected_user = full_settings.settings.auth.users.at(user_name);
          if (!current_settings.settings.auth.users.contains(user_name))
            user.max_instances = expected_user.max_instances;
          EXPECT_EQ(user, expected_user) << prefix_length;
        }
      } catch (const Error& error) {
        EXPECT_NE(prefix_length, full_yaml.size()) << error.what();
      }
    }
  }
}

}  // namespace
}  // namespace eurekapeer::settings
