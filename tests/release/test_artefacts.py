"""Runs hack/release on a tagged clone of HEAD against an image registry on loopback."""

import base64
import json
import os
import socket
import sys
from contextlib import contextmanager

import pytest

from cluster.fixtures import enter_network_namespace
from cluster.release import Release
from support.commands import run_command
from support.eureka import EurekaClient
from support.polling import wait_until
from support.processes import (
    BUILD_DIRECTORY,
    REGISTRY_BINARY,
    REPOSITORY_ROOT,
    Process,
    find_free_port,
)

REGISTRY_ADDRESS = "127.0.0.1:5050"
IMAGE = f"{REGISTRY_ADDRESS}/eurekapeer"
CLONE_DIRECTORY = BUILD_DIRECTORY / "release-clone"
ARTEFACT_DIRECTORY = CLONE_DIRECTORY / "build/release"
TOOL_DIRECTORY = CLONE_DIRECTORY / "build/release-tools/bin"


@contextmanager
def isolate_network():
    """Enters a loopback-only network namespace, so that tools cannot reach Sigstore or any host."""
    with enter_network_namespace("/proc/thread-self/ns/net"):
        os.unshare(os.CLONE_NEWNET)
        run_command("ip", "link", "set", "lo", "up")
        yield


@contextmanager
def run_image_registry(directory):
    storage = {"filesystem": {"rootdirectory": str(directory / "blobs")}}
    settings = {"version": "0.1", "storage": storage, "http": {"addr": REGISTRY_ADDRESS}}
    (config_path := directory / "registry.yml").write_text(json.dumps(settings))
    process = Process(["docker-registry", "serve", config_path], directory / "registry.log")
    try:
        wait_until(lambda: socket.create_connection(REGISTRY_ADDRESS.split(":"))).close()
        yield
    finally:
        process.kill()


@pytest.fixture(scope="module")
def version():
    return run_command(REGISTRY_BINARY, "--version").stdout.split()[1]


@pytest.fixture(scope="module")
def release_directory(version, tmp_path_factory):
    """Runs the release, and returns the directory with the registry storage and signing keys."""
    directory = tmp_path_factory.mktemp("pushed")
    run_command("git", "init", "--quiet", CLONE_DIRECTORY)
    run_command("git", "fetch", "--quiet", REPOSITORY_ROOT, "HEAD", cwd=CLONE_DIRECTORY)
    run_command("git", "checkout", "--quiet", "--force", "FETCH_HEAD", cwd=CLONE_DIRECTORY)
    run_command("git", "tag", "--force", f"v{version}", cwd=CLONE_DIRECTORY)
    install_script = (
        "source hack/lib.sh; "
        'require_conda_packages "$root/build/release-tools" cosign syft actionlint'
    )
    run_command("bash", "-c", install_script, cwd=CLONE_DIRECTORY)
    env = {"COSIGN_PASSWORD": "test", "COSIGN_KEY": str(directory / "cosign.key")}
    run_command(TOOL_DIRECTORY / "cosign", "generate-key-pair", cwd=directory, env=env)
    for architecture in "amd64", "arm64":  # Each build takes minutes and has its own timeout.
        run_command(CLONE_DIRECTORY / "hack/cross", architecture, timeout=3600)
    run_command(CLONE_DIRECTORY / "hack/cluster", "tools")
    with isolate_network(), run_image_registry(directory):
        run_command(CLONE_DIRECTORY / "hack/release", REGISTRY_ADDRESS, env=env)
    return directory


def test_artefacts_are_signed_and_sbom_lists_libraries(release_directory, version):
    def run_cosign(command, *arguments, expected_exit_code=0):
        key_options = "--key", release_directory / "cosign.pub", "--insecure-ignore-tlog"
        return run_command(
            TOOL_DIRECTORY / "cosign",
            command,
            *key_options,
            *arguments,
            expected_exit_code=expected_exit_code,
        ).stdout

    bundle_options = "--bundle", ARTEFACT_DIRECTORY / "SHA256SUMS.sigstore.json"
    with isolate_network(), run_image_registry(release_directory):
        run_cosign("verify-blob", *bundle_options, ARTEFACT_DIRECTORY / "SHA256SUMS")
        run_cosign(
            "verify-blob",
            *bundle_options,
            ARTEFACT_DIRECTORY / "install.yaml",
            expected_exit_code=1,
        )
        run_cosign("verify", f"{IMAGE}:{version}")
        run_cosign("verify", f"{REGISTRY_ADDRESS}/charts/eurekapeer:{version}")
        attestations = run_cosign("verify-attestation", "--type=spdxjson", f"{IMAGE}:{version}")
        index = run_command(
            "skopeo", "inspect", "--raw", "--tls-verify=false", f"docker://{IMAGE}:{version}"
        )
    platforms = [
        manifest["platform"]["architecture"] for manifest in json.loads(index.stdout)["manifests"]
    ]
    assert platforms == ["amd64", "arm64"]
    sboms = [base64.b64decode(json.loads(line)["payload"]) for line in attestations.splitlines()]
    assert [b'"libssl3"' in sbom for sbom in sboms] == [True, True]
    assert (
        run_command("sha256sum", "--check", "SHA256SUMS", cwd=ARTEFACT_DIRECTORY).stdout.count(
            ": OK"
        )
        == 8
    )


def test_actionlint_accepts_workflow(release_directory):
    run_command(TOOL_DIRECTORY / "actionlint", cwd=CLONE_DIRECTORY)


def unpack_archive(version, architecture, directory):
    name = f"eurekapeer-{version}-linux-{architecture}"
    run_command("tar", "-C", directory, "-xf", ARTEFACT_DIRECTORY / f"{name}.tar.gz")
    return directory / name


def test_archive_runs_on_debian_trixie(release_directory, version, tmp_path, request):
    run_command("mmdebstrap", "--quiet", "--variant=essential", "trixie", root := tmp_path / "root")
    program = f"/opt/{unpack_archive(version, 'amd64', root / 'opt').name}/bin/eureka-registry"
    port = find_free_port()
    server = Process(["chroot", root, program, f"--server.port={port}"], tmp_path / "log")
    request.addfinalizer(server.kill)
    client = EurekaClient(f"http://127.0.0.1:{port}")
    server.wait_until(lambda: client.send_request("GET", "apps").ok, 20)
    client.register_instance()
    eurekactl_path = program.replace("eureka-registry", "eurekactl")
    assert (
        "ORDERS" in run_command("chroot", root, eurekactl_path, "--url", client.url, "apps").stdout
    )


def test_arm64_programs_pass_process_tests(release_directory, version, tmp_path):
    rootfs = unpack_archive(version, "arm64", tmp_path) / "rootfs"
    (tmp_path / "bin").mkdir()
    for name in "eureka-registry", "eurekactl":
        wrapper = tmp_path / "bin" / name
        wrapper.write_text(
            f'#!/bin/sh\nexec qemu-aarch64-static -L {rootfs} {rootfs}/usr/bin/{name} "$@"\n'
        )
        wrapper.chmod(0o755)
    pytest_command = (
        sys.executable,
        "-m",
        "pytest",
        "--quiet",
        "--tb=short",
        "--numprocesses=2",
        "tests/process",
    )
    run_command(*pytest_command, env={"BUILD_DIR": str(tmp_path)}, cwd=REPOSITORY_ROOT)


def test_helm_installs_pushed_chart_with_pushed_image(release_directory, version, namespace):
    """This test must run last, because the cluster's network namespace has its own loopback."""
    with run_image_registry(release_directory):
        chart = f"oci://{REGISTRY_ADDRESS}/charts/eurekapeer"
        namespace.run_helm(
            "install", "eureka", chart, f"--version={version}", "--plain-http", "--wait"
        )
    (image,) = {
        pod["spec"]["containers"][0]["image"] for pod in Release(namespace, "eureka").list_pods()
    }
    assert image.startswith(f"{IMAGE}:{version}@sha256:")
    assert image in (ARTEFACT_DIRECTORY / "install.yaml").read_text()
