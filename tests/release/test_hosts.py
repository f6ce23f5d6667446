"""Tests the README commands, the Dockerfile and the Debian package on minimal systems."""

import json
import shutil

import pytest

from cluster.kubernetes import run_hack_script
from release.rootfs import build_chroot_command, extract_sources, make_rootfs
from support.commands import run_command
from support.eureka import EurekaClient, make_instance
from support.polling import wait_until
from support.processes import Process, find_free_port

BUILD_TIMEOUT = 3600


@pytest.fixture
def work_directory(tmp_path):
    """Yields `tmp_path` and deletes it afterwards, because each test writes gigabytes."""
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("debian_release", ["bookworm", "trixie"])
def test_readme_commands_succeed_on_minimal_debian(debian_release, work_directory):
    root = make_rootfs(work_directory / "root", debian_release)
    extract_sources(root / "src")
    port = find_free_port()
    server = Process(
        build_chroot_command(root, "/src/hack/run", f"--server.port={port}"), work_directory / "log"
    )
    try:
        client = EurekaClient(f"http://127.0.0.1:{port}")
        server.wait_until(lambda: client.send_request("GET", "apps").ok, BUILD_TIMEOUT)
        client.register_instance()
    finally:
        server.kill()
    if debian_release == "bookworm":
        run_command(*build_chroot_command(root, "/src/hack/test"), timeout=BUILD_TIMEOUT)


def test_dockerfile_image_serves_requests(work_directory):
    """A minimal Debian 12 with micromamba substitutes for both base images."""
    buildah_command = (
        "buildah",
        "--root",
        work_directory / "images",
        "--runroot",
        work_directory / "run",
        "--storage-driver=vfs",
    )
    base_container = run_command(*buildah_command, "from", "scratch").stdout.strip()
    root = make_rootfs(work_directory / "root", "bookworm")
    (root / "usr/local/bin/micromamba").rename(root / "usr/bin/micromamba")
    run_command(*buildah_command, "copy", base_container, root, "/")
    run_command(
        *buildah_command,
        "config",
        "--env=SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt",
        base_container,
    )
    for name in "debian:12-slim", "mambaorg/micromamba:2":
        run_command(*buildah_command, "commit", "--quiet", base_container, name)
    shutil.rmtree(root)
    options = "--pull-never", "--isolation=chroot", "--tag=built"
    run_command(
        *buildah_command,
        "build",
        *options,
        extract_sources(work_directory / "src"),
        timeout=BUILD_TIMEOUT,
    )

    container, port = (
        run_command(*buildah_command, "from", "--pull-never", "built").stdout.strip(),
        find_free_port(),
    )
    command = "/usr/bin/eureka-registry", f"--server.port={port}", "--eurekapeer.state-dir=none"
    container_command = (
        "unshare",
        "--pid",
        "--mount-proc",
        "--kill-child",
        *buildah_command,
        "run",
        "--isolation=chroot",
        container,
    )
    server = Process([*container_command, *command], work_directory / "log")
    try:
        server.wait_until(
            lambda: EurekaClient(f"http://127.0.0.1:{port}").send_request("GET", "apps").ok, 60
        )
    finally:
        server.kill()


def test_debian_package_runs_under_systemd(work_directory):
    root = make_rootfs(work_directory / "root", "bookworm", "systemd", "curl", "procps")
    shutil.copy(run_hack_script("package", "deb"), root / "root/eurekapeer.deb")
    run_command(
        *build_chroot_command(
            root, "sh", "-c", "apt-get update && apt-get install -y /root/eurekapeer.deb"
        )
    )
    options = "--boot", "--private-network", "--register=no", "--keep-unit"
    machine = Process(["systemd-nspawn", "--directory", root, *options], work_directory / "log")

    def run_in_machine(*command):
        init_pid = run_command(
            "pgrep", "--parent", str(machine.popen.pid), "--exact", "systemd"
        ).stdout.strip()
        return run_command("nsenter", "--all", "--target", init_pid, *command).stdout

    def run_eurekactl(*arguments):
        return run_in_machine("eurekactl", "--url=http://localhost:8761/eureka/", *arguments)

    def get_main_pid():
        return run_in_machine(
            "systemctl", "show", "--value", "--property=MainPID", "eureka-registry"
        ).strip()

    def register_instance():
        body = json.dumps({"instance": make_instance()})
        run_in_machine("curl", "--fail", "--json", body, "http://localhost:8761/eureka/apps/ORDERS")

    try:
        machine.wait_until(
            lambda: run_in_machine("systemctl", "enable", "--now", "eureka-registry") is not None,
            60,
        )
        wait_until(lambda: run_eurekactl("apps"))
        assert run_in_machine("ps", "-o", "uid=", (initial_pid := get_main_pid())).strip() != "0"
        run_in_machine("systemctl", "reload", "eureka-registry")
        register_instance()
        run_eurekactl("drain", "orders", "--force", "--wait=1")
        assert get_main_pid() == initial_pid

        run_in_machine("kill", "-KILL", initial_pid)
        wait_until(
            lambda: (
                register_instance()
                or "OUT_OF_SERVICE" in run_eurekactl("get", "orders", "orders-1")
            ),
            30,
        )
        run_in_machine("systemctl", "stop", "eureka-registry")
        assert (
            run_in_machine("systemctl", "show", "--value", "--property=Result", "eureka-registry")
            == "success\n"
        )
    finally:
        machine.stop()
