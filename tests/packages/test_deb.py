"""Tests the .deb package, extracted into a temporary directory and not installed."""

import re

import pytest

from support.commands import run_command
from support.eureka import EurekaClient
from support.processes import REPOSITORY_ROOT, Process, find_free_port


@pytest.fixture(scope="module")
def deb_path():
    return run_command(REPOSITORY_ROOT / "hack" / "package", "deb").stdout.strip()


@pytest.fixture
def package_root(deb_path, tmp_path):
    run_command("dpkg-deb", "--raw-extract", deb_path, tmp_path / "tree")
    return tmp_path / "tree"


@pytest.fixture
def unit_file(package_root):
    """The systemd unit file, with its paths rewritten to point into `package_root`."""
    path = package_root / "lib/systemd/system/eureka-registry.service"
    path.write_text(re.sub(r"/(usr|etc)/", rf"{package_root}/\1/", path.read_text()))
    return path


def test_unit_exec_start_runs_registry(package_root, unit_file, tmp_path):
    command = re.search(r"^ExecStart=(.*)", unit_file.read_text(), re.MULTILINE)[1].split()
    port = find_free_port()
    service = Process(command, tmp_path / "log", env={"SERVER_PORT": str(port)}, cwd=package_root)
    try:
        client = EurekaClient(f"http://127.0.0.1:{port}")
        service.wait_until(lambda: client.send_request("GET", "apps").ok, 20)
        client.register_instance()
        assert (
            "ORDERS"
            in run_command(package_root / "usr/bin/eurekactl", "--url", client.url, "apps").stdout
        )
    finally:
        exit_code = service.stop()
    assert exit_code == 0


def test_systemd_analyze_accepts_unit(unit_file):
    assert unit_file.name not in run_command("systemd-analyze", "verify", unit_file).stderr


def test_control_files_match_package_contents(deb_path, package_root):
    version = run_command("dpkg-deb", "--field", deb_path, "Version").stdout
    for program in ("eureka-registry", "eurekactl"):
        assert (
            run_command(package_root / "usr/bin" / program, "--version").stdout
            == f"{program} {version}"
        )
    dependencies = run_command("dpkg-deb", "--field", deb_path, "Depends").stdout
    assert all(library in dependencies for library in ("libc6 (>=", "libssl3", "libcpprest"))
    assert (package_root / (package_root / "DEBIAN/conffiles").read_text().strip("/\n")).is_file()


def test_executables_use_bundled_libstdcxx(deb_path, package_root):
    assert "libstdc++" not in run_command("dpkg-deb", "--field", deb_path, "Depends").stdout
    for program in ("eureka-registry", "eurekactl"):
        assert (
            f"libstdc++.so.6 => {package_root}/"
            in run_command("ldd", package_root / "usr/bin" / program).stdout
        )
