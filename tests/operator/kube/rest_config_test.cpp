#include "operator/kube/rest_config.h"

#include <gmock/gmock.h>

#include <fstream>

#include "operator/kube/credentials.h"
#include "registry/base/crypto.h"

namespace eurekapeer::kube {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Kubeconfig : public testing::Test {
 protected:
  Kubeconfig() {
    std::filesystem::create_directory(directory);
    std::ofstream(directory / "client.crt") << "from a file";
    std::ofstream(directory / "config") << R"(
current-context: main
contexts:
  - {name: main, context: {cluster: one, user: admin, namespace: shop}}
  - {name: plugin, context: {cluster: one, user: cloud}}
  - {name: basic, context: {cluster: one, user: old}}
clusters:
  - name: one
    cluster:
      server: https://192.0.2.1:6443
      tls-server-name: kubernetes
      certificate-authority: ignored.crt
      certificate-authority-data: aW5saW5l
users:
  - {name: admin, user: {client-certificate: client.crt, tokenFile: token}}
  - {name: old, user: {username: me}}
  - name: cloud
    user:
      exec:
        command: sh
        env: [{name: UNTIL, value: "1970-01-01T01:00:00Z"}]
        args:
          - -c
          - |
            printf '{"status": {"token": "%s", "expirationTimestamp": "%s"}}' $$ $UNTIL
)";
  }
  ~Kubeconfig() override { std::filesystem::remove_all(directory); }

  [[nodiscard]] RestConfig load_config(const std::string& context) const {
    return RestConfig::from_kubeconfig(directory / "config", context);
  }

  std::filesystem::path directory = testing::TempDir() + base::generate_token(8);
};

TEST_F(Kubeconfig, ResolvesRelativePathsAndPrefersInlineData) {
  const RestConfig config = load_config("");
  EXPECT_EQ(config.server.to_string(), "https://kubernetes:6443/");
  EXPECT_EQ(config.address, "192.0.2.1");
  EXPECT_EQ(config.tls.ca_certificates, "inline");
  EXPECT_EQ(config.tls.certificate, "from a file");
  EXPECT_EQ(config.token_file, directory / "token");
  EXPECT_EQ(config.ns, "shop");
}

TEST_F(Kubeconfig, ErrorNamesUnsupportedKeyOrMissingContext) {
  EXPECT_THAT([this] { return load_config("basic"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("'username' is not supported")));
  EXPECT_THAT([this] { return load_config("typo"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("no context named 'typo'")));
}

TEST_F(Kubeconfig, CachesPluginTokenUntilExpiredOrRejected) {
  using namespace std::chrono_literals;
  Credentials credentials(load_config("plugin"), 1s);
  const std::string first_token = credentials.get_session(WallTime(0h)).token;
  EXPECT_EQ(credentials.get_session(WallTime(30min)).token, first_token);
  credentials.invalidate_session();
  const std::string second_token = credentials.get_session(WallTime(30min)).token;
  EXPECT_NE(second_token, first_token);
  EXPECT_NE(credentials.get_session(WallTime(1h)).token, second_token);
}

TEST_F(Kubeconfig, RereadsRotatedTokenFile) {
  Credentials credentials(load_config(""), std::chrono::seconds(1));
  for (const std::string token : {"first", "second"}) {
    std::ofstream(directory / "token") << token << '\n';
    EXPECT_EQ(credentials.get_session({}).token, token);
  }
}

TEST(InCluster, DoesNotFallBackToKubeconfigOutsidePod) {
  EXPECT_THAT(
      [] { return RestConfig::from_service_account({{"KUBECONFIG", "/home/admin/config"}}); },
      ThrowsMessage<std::runtime_error>(HasSubstr("--kubeconfig")));
}

}  // namespace
}  // namespace eurekapeer::kube
