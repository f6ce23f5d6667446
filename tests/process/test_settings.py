import pytest

from support.polling import wait_until
from support.processes import REPOSITORY_ROOT, run_registry


def test_unknown_key_fails_startup(tmp_path):
    config_file = tmp_path / "application.yml"
    config_file.write_text("eureka:\n  server:\n    enable-self-preservaton: false\n")
    result = run_registry("--config", config_file)
    assert result.returncode == 2
    assert f"{config_file}:3" in result.stderr
    assert "the closest match is eureka.server.enable-self-preservation" in result.stderr


def test_check_prints_effective_settings_without_secrets(tmp_path):
    config_file = tmp_path / "application.properties"
    config_file.write_text(
        "spring.security.user.password=hush\neureka.server.a-s-g-query-timeout-ms=1\n"
    )
    peer_env = {"EUREKA_CLIENT_SERVICEURL_DEFAULTZONE": "http://me:hush@127.0.0.1:1/eureka"}
    result = run_registry("--check", "--config", config_file, env=peer_env)
    assert result.returncode == 0
    assert f"spring.security.user.password=(hidden)  # {config_file}:1" in result.stdout
    assert "defaultzone=http://127.0.0.1:1/eureka/  # the environment" in result.stdout
    assert "have no effect: eureka.server.a-s-g-query-timeout-ms" in result.stderr
    assert "hush" not in result.stdout + result.stderr


def test_settings_reference_is_up_to_date():
    assert run_registry("--reference").stdout == (REPOSITORY_ROOT / "docs/settings.md").read_text()


def test_password_reloads_and_invalid_config_is_ignored(start_registry, tmp_path):
    config_file = tmp_path / "application.yml"
    config_file.write_text("spring.security.user.password: first\n")
    registry = start_registry("--config", config_file, "--server.address=127.0.0.1")

    def is_password_accepted(password):
        return registry.send_request("GET", "apps", auth=("user", password)).ok

    config_file.write_text(
        "spring.security.user.password: second\nserver.servlet.context-path: /x\n"
    )
    wait_until(lambda: is_password_accepted("second"))
    assert not is_password_accepted("first")
    wait_until(lambda: "require a restart: server.servlet.context-path" in registry.read_log())

    config_file.write_text("spring.security.user.password: [third\n")
    wait_until(lambda: "keeping the previous settings" in registry.read_log())
    assert is_password_accepted("second")

    config_file.write_text("spring.security.user: {password: fourth, previous-password: second}\n")
    wait_until(lambda: is_password_accepted("fourth"))
    assert is_password_accepted("second")


def test_first_password_logs_that_address_change_needs_restart(start_registry, tmp_path):
    config_file = tmp_path / "application.yml"
    config_file.write_text("spring.config.import: optional:secrets.yml\n")
    registry = start_registry("--config", config_file)
    (tmp_path / "secrets.yml").write_text("spring.security.user.password: first\n")
    wait_until(lambda: "require a restart: server.address" in registry.read_log())
    assert registry.send_request("GET", "apps").status_code == 401


@pytest.mark.parametrize("address", ["", "127.0.0.1"], ids=["public", "behind a proxy"])
def test_emptying_config_file_does_not_disable_authentication(start_registry, tmp_path, address):
    config_file = tmp_path / "application.yml"
    config_file.write_text("spring.security.user.password: first\n")
    registry = start_registry("--config", config_file, f"--server.address={address}")
    config_file.write_text("")
    wait_until(lambda: "would disable authentication" in registry.read_log())
    assert registry.send_request("GET", "apps").status_code == 401
