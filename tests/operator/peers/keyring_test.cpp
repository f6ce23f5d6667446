#include "operator/peers/keyring.h"

#include <gtest/gtest.h>

namespace eurekapeer::peers {
namespace {

using namespace std::chrono_literals;
using AcceptedPasswords = std::pair<std::string, std::string>;

// Each pass starts from the stored Secret, as after a restart of the operator.
class KeyringRotationTest : public testing::Test {
 protected:
  Keyring run_pass(std::chrono::seconds elapsed_time, bool is_delivered = false) {
    Keyring keyring(secret);
    keyring.reconcile_passwords(desired_state, kube::WallTime(elapsed_time),
                                [this] { return std::to_string(++generated_count); });
    if (is_delivered) keyring.confirm_delivery(kube::WallTime(elapsed_time));
    secret = keyring.to_secret(secret);
    return keyring;
  }

  Keyring::DesiredState desired_state{
      .users = {kClientUser}, .generation = 7, .overlap_duration = 1h};
  Json secret;
  int generated_count = 0;
};

TEST_F(KeyringRotationTest, ActivatesPasswordOnlyAfterPeersAcceptIt) {
  EXPECT_EQ(run_pass(0h).get_accepted_passwords(kClientUser), AcceptedPasswords("1", ""));
  ++desired_state.generation;
  EXPECT_EQ(run_pass(1h).get_accepted_passwords(kClientUser), AcceptedPasswords("2", "1"));
  EXPECT_EQ(run_pass(5h).get_login(kClientUser).password, "1");
  EXPECT_EQ(run_pass(5h, true).get_login(kClientUser).password, "2");
  EXPECT_EQ(run_pass(6h - 1s).get_accepted_passwords(kClientUser), AcceptedPasswords("2", "1"));
  EXPECT_EQ(run_pass(6h).get_accepted_passwords(kClientUser), AcceptedPasswords("2", ""));
}

TEST_F(KeyringRotationTest, WaitsForTheLastOverlapToEnd) {
  run_pass(0h);
  ++desired_state.generation;
  run_pass(1h, true);
  ++desired_state.generation;
  EXPECT_EQ(run_pass(90min).get_accepted_passwords(kClientUser), AcceptedPasswords("2", "1"));
  EXPECT_EQ(run_pass(2h).get_accepted_passwords(kClientUser), AcceptedPasswords("3", "2"));
}

TEST_F(KeyringRotationTest, UsesCustomPasswordAndNeverRegeneratesIt) {
  desired_state.custom_passwords[kClientUser] = "mine";
  EXPECT_EQ(run_pass(0h).get_accepted_passwords(kClientUser), AcceptedPasswords("mine", ""));
  ++desired_state.generation;
  EXPECT_FALSE(run_pass(1h).is_rotating());
  desired_state.custom_passwords[kClientUser] = "new";
  EXPECT_EQ(run_pass(2h).get_accepted_passwords(kClientUser), AcceptedPasswords("new", "mine"));
}

TEST_F(KeyringRotationTest, RestoredUserGetsNewPasswordAfterRotation) {
  const auto remove_and_restore_user = [this](int generation_increment) {
    desired_state.users = {kClientUser};
    desired_state.generation += generation_increment;
    run_pass(1h, true);
    desired_state.users.insert("namespace-shop");
    return run_pass(1h).get_accepted_passwords("namespace-shop");
  };
  EXPECT_EQ(remove_and_restore_user(0), AcceptedPasswords("2", ""));
  EXPECT_EQ(remove_and_restore_user(0), AcceptedPasswords("2", ""));
  EXPECT_EQ(remove_and_restore_user(1), AcceptedPasswords("4", ""));
}

TEST_F(KeyringRotationTest, DropsStoredPasswordWithInvalidUtf8) {
  run_pass(0h);
  secret = kube::set_secret_data(secret, {{"client", "1"}, {"client.next", "caf\xE9"}});
  EXPECT_EQ(run_pass(1h).get_accepted_passwords(kClientUser), AcceptedPasswords("1", ""));
}

}  // namespace
}  // namespace eurekapeer::peers
