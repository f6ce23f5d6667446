"""Runs the examples from the previous release's manual, unmodified, on the current programs."""

import re
import shlex
import socket

from support.certificates import CertificateAuthority
from support.commands import EUREKACTL, run_command
from support.polling import wait_until
from support.processes import BUILD_DIRECTORY, Process, run_registry


def extract_code_blocks(source_directory, page, language):
    return re.findall(
        f"```{language}\n(.*?)```", (source_directory / "docs" / page).read_text(), re.DOTALL
    )


def test_no_setting_was_removed(previous_release_directory):
    def parse_setting_keys(reference):
        return set(re.findall(r"^\| `(.*?)` \|", reference, re.MULTILINE))

    previous_keys = parse_setting_keys(
        (previous_release_directory / "docs/settings.md").read_text()
    )
    assert len(previous_keys) > 100
    assert previous_keys - parse_setting_keys(run_registry("--reference").stdout) == set()


def test_previous_settings_files_yield_same_effective_settings(
    previous_release_directory, tmp_path
):
    def get_effective_settings(program, config_path):
        output = run_command(program, "--config", config_path, "--check", env=env).stdout
        explicit_settings = {
            line.partition("  #")[0] for line in output.splitlines() if "  # " in line
        }
        assert explicit_settings, output
        return explicit_settings

    CertificateAuthority(tmp_path).issue_certificate("tls")
    config_texts = [
        config_text
        for page in ("configuration.md", "replication.md", "migration.md")
        for config_text in extract_code_blocks(previous_release_directory, page, "yaml")
    ]
    config_texts += [
        (previous_release_directory / name).read_text()
        for name in ("docs/examples/webhooks.yml", "packaging/application.yml")
    ]
    assert len(config_texts) == 9
    for config_text in config_texts:
        env = dict.fromkeys(re.findall(r"\$\{(\w+)", config_text), "secret")
        env |= {name: "http://127.0.0.1:1/" for name in env if name.endswith("URL")}
        (config_path := tmp_path / "old.yml").write_text(
            config_text.replace("/etc/eureka/", f"{tmp_path}/")
        )
        assert get_effective_settings(
            BUILD_DIRECTORY / "bin/eureka-registry", config_path
        ) == get_effective_settings(
            previous_release_directory / "build/bin/eureka-registry", config_path
        )


def test_previous_eurekactl_commands_succeed(
    previous_release_directory, registry, tmp_path, request
):
    def run_eurekactl(*arguments):
        return run_command(EUREKACTL, *arguments, env={"EUREKA_URL": registry.url}).stdout

    usage_block, _, run_block = extract_code_blocks(
        previous_release_directory, "eurekactl.md", "sh"
    )
    get_command, run_arguments = shlex.split(usage_block.splitlines()[1]), shlex.split(run_block)
    (service_script := tmp_path / "orders").write_text("#!/bin/sh\nexec sleep 60\n")
    service_script.chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
        arguments = [
            {"10.0.0.7": "127.0.0.1", "8080": port}.get(argument, argument)
            for argument in run_arguments[1:]
        ]
        process = Process(
            [EUREKACTL, *arguments], tmp_path / "log", {"EUREKA_URL": registry.url}, tmp_path
        )
        request.addfinalizer(process.stop)
        request.addfinalizer(process.popen.terminate)
        wait_until(lambda: " UP " in run_eurekactl(*get_command[1:]))
    registry.register_instance()
    for command in "apps", "peers", f"diff {registry.url} {registry.url}":
        run_eurekactl(*command.split())
    registry.register_instance(id="orders-2")
    for command, expected_status in (
        ("drain --wait 0", "OUT_OF_SERVICE"),
        ("undrain", "UP"),
        ("remove", None),
    ):
        run_eurekactl(*command.split(), "orders", "orders-1")
        assert registry.get_statuses().get("orders-1") == expected_status


def test_previous_library_example_builds_and_runs(previous_release_directory, registry, tmp_path):
    run_command("cmake", "--install", BUILD_DIRECTORY, "--prefix", tmp_path / "prefix")
    options = "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix"
    run_command(
        "cmake",
        "-S",
        previous_release_directory / "examples/discover",
        "-B",
        tmp_path / "build",
        *options,
    )
    run_command("cmake", "--build", tmp_path / "build")
    registry.register_instance()
    assert (
        run_command(tmp_path / "build/discover", registry.url, input="orders").stdout
        == "orders-1\n"
    )
