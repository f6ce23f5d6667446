#include "tests/registry/settings/memory_sources.h"

namespace eurekapeer::settings {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

// Components that are usable without settings define their own defaults.
TEST(Settings, TableDefaultsMatchComponentDefaults) {
  const auto to_tuple = [](const protocol::InputLimits& input, const net::ServerLimits& server) {
    return std::tuple(input.max_nesting_depth, input.max_instance_bytes, input.max_name_bytes,
                      input.max_vip_count, input.max_batch_items, server.max_header_bytes,
                      server.max_body_bytes, server.max_buffered_bytes, server.max_connections,
                      server.transfer_timeout, server.idle_timeout);
  };
  const Settings settings = load_from_memory({}).settings;
  EXPECT_EQ(to_tuple(settings.limits.input, settings.limits.server), to_tuple({}, {}));

  // An empty value selects the default from the key table.
  const auto load_webhook = [](StringList arguments) {
    arguments.emplace_back("--eurekapeer.webhooks.a.url=http://a.test/");
    return load_from_memory({}, {}, arguments).settings.webhooks.at("a");
  };
  for (const std::string key : {"template", "batch-size", "batch-wait", "retries"}) {
    EXPECT_EQ(load_webhook({"--eurekapeer.webhooks.a." + key + "="}), load_webhook({})) << key;
  }
}

TEST(Settings, AcceptsAllRelaxedSpellings) {
  const std::pair<const char*, const char*> files[] = {
      {"a.yml", "eureka:\n  server:\n    eviction-interval-timer-in-ms: 5000\n"},
      {"a.yml", "eureka.server:\r\n  evictionIntervalTimerInMs: 5s   # 清理间隔\r\n"},
      {"a.yml",
       "\xEF\xBB\xBF"
       "eureka.server.eviction_interval_timer_in_ms: 'PT5S'"},
      {"a.yml", "# \xD6\xD0\xCE\xC4\neureka.server.eviction-interval-timer-in-ms: ${X:${Y:5000}}"},
      {"a.yml", "base: &b {eviction-interval-timer-in-ms: 5000}\neureka.server: {<<: *b}"},
      {"a.yml",
       "x: 5\neureka:\n  server:\n  client:\n---\neureka.server.evictionIntervalTimerInMs: ${x}s"},
      {"a.properties", "eureka.server.eviction-interval-timer-in-ms=5000  \r\n"},
      {"a.PROPERTIES", "\xEF\xBB\xBF! \xE9\r  EUREKA.SERVER.EVICTION-INTERVAL-TIMER-IN-MS : 5000"},
      {"a.properties", "eureka.server.eviction-interval-timer-in-ms \\u0035\\\n    000\n"},
  };
  for (const auto& [file_name, content] : files) {
    EXPECT_EQ(load_from_memory({{file_name, content}}).settings.node.core.eviction_interval, 5s)
        << content;
  }
  for (const char* variable_name :
       {"EUREKA_SERVER_EVICTION_INTERVAL_TIMER_IN_MS", "EUREKA_SERVER_EVICTIONINTERVALTIMERINMS"}) {
    EXPECT_EQ(load_from_memory({}, {{variable_name, "5000"}}).settings.node.core.eviction_interval,
              5s);
  }
}

TEST(Settings, ArgumentsOverrideEnvironmentAndFiles) {
  const StringMap file{{"a.yml", "server.port: ${UNSET}"}};
  EXPECT_EQ(load_from_memory(file, {{"SERVER_PORT", "2"}}).settings.port, 2);
  EXPECT_EQ(load_from_memory(file, {{"SERVER_PORT", "2"}}, {"--server.port=3"}).settings.port, 3);
  EXPECT_EQ(load_from_memory({}, {{"SERVER_PORT", "tcp://192.0.2.1:80"}}).settings.port, 8761);
}

TEST(Settings, SelfReferencingPlaceholderUsesDefault) {
  const StringMap file{
      {"a.yml",
       "server.port: ${SERVER_PORT:9000}\nspring.profiles.active: ${SPRING_PROFILES_ACTIVE:dev}"}};
  EXPECT_EQ(load_from_memory(file).settings.port, 9000);
  EXPECT_EQ(load_from_memory(file, {{"SERVER_PORT", "2"}}).settings.port, 2);
}

TEST(Settings, PreservesEscapedPlaceholders) {
  const auto loaded_settings = load_from_memory({}, {}, {"--eurekapeer.revision=a\\${b}\\${c"});
  EXPECT_EQ(loaded_settings.settings.revision, "a${b}${c");
}

TEST(Settings, AppliesActiveProfiles) {
  const StringMap files{{"a.yml", R"(
server.port: 1
spring.profiles.active: ${PROFILE:}
---
spring.config.activate.on-profile: peer1 | peer2
server.port: 2
---
spring.profiles: old
server.port: 3
---
spring.config.activate.on-profile: "peer2 & !eu"
server.port: 4
)"},
                        {"a-prod.yml", "server.port: 5"}};
  const std::pair<const char*, int> cases[] = {{"", 1},      {"peer1", 2},     {"old", 3},
                                               {"peer2", 4}, {"peer2, eu", 2}, {"prod", 5}};
  for (const auto& [profile, port] : cases) {
    EXPECT_EQ(load_from_memory(files, {{"PROFILE", profile}}).settings.port, port) << profile;
  }
}

TEST(Settings, ReadsImportedFiles) {
  const auto load_with_imports = [](const std::string& imports) {
    return load_from_memory({{"a/b.properties", "server.port=2\nspring.config.import=z.yml"},
                             {"a/.env", "server.port=4"},
                             {"a/c.yml", "spring.profiles.active: prod"},
                             {"a/c-prod.yml", "server.port: 3"},
                             {"a/z.yml", "spring.config.import: " + imports + "\nserver.port: 1"}},
                            {}, {"--server.address=127.0.0.1"});
  };
  const std::pair<const char*, int> cases[] = {{"b.properties", 2},
                                               {"file:a/b.properties", 2},
                                               {"classpath:/b.properties", 2},
                                               {"${NAME:b}.properties", 2},
                                               {"[b.properties, c.yml]", 3},
                                               {"optional:file:none.yml", 1},
                                               {"./z.yml", 1},
                                               {"optional:file:a/.env[.properties]", 4}};
  for (const auto& [imports, port] : cases) {
    const LoadedSettings loaded_settings = load_with_imports(imports);
    EXPECT_EQ(loaded_settings.settings.port, port) << imports;
    EXPECT_EQ(loaded_settings.warnings, StringList()) << imports;
  }
  EXPECT_THAT([&] { load_with_imports("none.yml"); },
              ThrowsMessage<Error>(HasSubstr("a/none.yml")));
  EXPECT_THAT(load_with_imports("optional:configserver:http://me:hush@a.test").warnings,
              testing::ElementsAre(AllOf(HasSubstr("configserver"), Not(HasSubstr("hush")))));
}

TEST(Settings, WarnsWhenLoopbackDefaultBlocksPeers) {
  const std::string peer_argument = "--eureka.client.service-url.defaultZone=http://a.test/";
  EXPECT_THAT(load_from_memory({}, {}, {peer_argument}).warnings,
              testing::ElementsAre(HasSubstr("loopback")));
  for (const char* argument : {"--server.address=127.0.0.1", "--spring.security.user.password=a"}) {
    EXPECT_EQ(load_from_memory({}, {}, {peer_argument, argument}).warnings, StringList());
  }
}

TEST(Settings, SelectsServiceUrlsLikeSpring) {
  const auto join_hosts = [](const StringMap& files, const StringMap& environment = {}) {
    std::string joined_hosts;
    const Settings settings = load_from_memory(files, environment).settings;
    for (const PeerGroup& group : settings.peers.groups) {
      for (const net::Url& url : group.urls) joined_hosts += url.host;
    }
    return joined_hosts;
  };
  EXPECT_EQ(join_hosts({}), "");
  EXPECT_EQ(join_hosts({}, {{"EUREKA_CLIENT_SERVICEURL_DEFAULTZONE", "http://a, http://b,"}}),
            "ab");
  EXPECT_EQ(
      join_hosts({{"a.yml", "eureka.client.serviceUrl.defaultZone: ['http://a', 'http://b']"}}),
      "ab");
  EXPECT_EQ(join_hosts({{"a.yml", R"(
eureka.client:
  region: eu
  availability-zones.eu: eu-1, eu-2
  service-url: {eu-1: "http://a", defaultZone: "http://b", us-1: "http://c"})"}}),
            "ab");
}

TEST(Settings, BuildsOnePeerGroupListFromAllPeerKeys) {
  const Settings settings = load_from_memory({{"a.yml", R"(
eurekapeer.peers.groups.x: {urls: "http://e.test", network: outside}
eurekapeer.mesh.groups.x: {urls: "http://d.test", tls-name: mesh.test}
eurekapeer.mesh: {urls: "http://c.test", secret: s}
eureka.client.service-url: {defaultZone: "http://a.test, http://b.test", unused: "http://f.test"}
eureka.server.my-url: http://a.test)"}})
                                .settings;
  using enum PeerGroup::Kind;
  using enum protocol::NetworkScope;
  const auto matches_group = [](auto kind, auto name, auto host, auto tls_name, auto network) {
    return testing::FieldsAre(kind, name,
                              testing::ElementsAre(testing::Field(&net::Url::host, host)), tls_name,
                              "", network);
  };
  EXPECT_THAT(settings.peers.groups,
              testing::ElementsAre(matches_group(zone, "", "b.test", "", inside),
                                   matches_group(mesh, "", "c.test", "", inside),
                                   matches_group(mesh, "x", "d.test", "mesh.test", inside),
                                   matches_group(login, "x", "e.test", "", outside)));
}

TEST(Settings, ReportsErrorsWithoutSecrets) {
  const std::pair<const char*, const char*> cases[] = {
      {"\nserver.port: 99999", "a.yml:2: server.port is \"99999\": expected an integer"},
      {"eureka.server.renewal-percent-threshold: 85", "a ratio from 0 to 1"},
      {"eureka.server.disable-delta: flase", "expected true or false"},
      {"eureka.server.eviction-interval-timer-in-ms: 0", "a positive duration"},
      {"eurekapeer.mesh.secrte: hush", "the closest match is eurekapeer.mesh.secret"},
      {"eurekapeer.mesh: {secret:hush}", "unknown setting"},
      {"eureka.client.service-url.defaultZone: me:hush@host", "must start with http://"},
      {"spring.security.user.password: ${hush}", "references a placeholder, which is not set"},
      {"spring.security.user.password: ${PASSWORD}", "references \"PASSWORD\", which is not set"},
      {"spring.security.user.password: '{bcrypt}hush'", "plain text"},
      {"server.port: ${server.port}", "circular placeholder reference"},
      {"server:\n  port: 1\nserver:\n  address: a", "a.yml:3: duplicate key \"server\""},
      {"a: b\n\tc: hush", "a.yml:2: not valid YAML"},
      {"server:\n\tport: 1", "indent with spaces"},
      {"server:\n\u00A0\u00A0port: 1", "a.yml:2: the key contains the character U+00A0"},
      {"spring.security.user:\n  password:hush", "a space must follow"},
      {"eureka.client.service-url: http://me:hush@host", "cannot have a value"},
      {"server.port=1", "expected lines of the form"},
      {"a: &a {b: *a}", "too deeply nested"},
      {"eurekapeer.auth.users.ci.role: reader", "eurekapeer.auth.users.ci.password is not set"},
      {"server.ssl.key-store: missing.p12", "\"missing.p12\": no such file"},
  };
  for (const auto& test_case : cases) {
    EXPECT_THAT([&] { load_from_memory({{"a.yml", test_case.first}}); },
                ThrowsMessage<Error>(AllOf(HasSubstr(test_case.second), Not(HasSubstr("hush")))))
        << test_case.first;
  }
}

TEST(Settings, OnlyWarnsAboutUnknownEnvironmentKeys) {
  EXPECT_EQ(
      load_from_memory({}, {{"EUREKA_SERVER_SERVICE_HOST", "192.0.2.1"}, {"SERVER_ADDRESS", "::1"}})
          .warnings.size(),
      1U);
}

TEST(Settings, IdentifiesLiveKeys) {
  EXPECT_TRUE(is_live("eurekapeer.auth.users.ci.previousPassword"));
  EXPECT_FALSE(is_live("eureka.server.enableSelfPreservation"));
}

}  // namespace
}  // namespace eurekapeer::settings
