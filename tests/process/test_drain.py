"""Tests that a drain reports success only if no caller can still have the instance cached."""

import signal
import subprocess
import threading
import time

import pytest

from support.commands import EUREKACTL, run_command
from support.eureka import ACCEPT_JSON, EurekaClient
from support.polling import wait_until
from support.processes import NO_PEER_WAIT, NO_RESTART_WAIT, find_free_port, make_service_url
from support.sockets import run_mock_server

SETTINGS = [
    "--eureka.server.expected-client-renewal-interval-seconds=1",
    "--eurekapeer.peers.timeout=1s",
    *(NO_PEER_WAIT, NO_RESTART_WAIT),
]
DRAIN = ("drain", "orders", "orders-1", "--force")


def run_eurekactl(url, *arguments, expected_exit_code=0):
    return run_command(
        EUREKACTL, "--url", url, *arguments, expected_exit_code=expected_exit_code, timeout=30
    )


def get_report(registry):
    return registry.get_json("/eurekapeer/v1/callers?only=fetching")


@pytest.fixture
def mesh_with_suspended_peer(start_registry):
    """Returns a running peer and a suspended peer."""
    ports = find_free_port(), find_free_port()
    mesh_settings = [
        "--eurekapeer.mesh.secret=0123456789abcdef0123456789abcdef",
        f"--eurekapeer.mesh.urls={','.join(map(make_service_url, ports))}",
    ]
    peer, suspended_peer = (start_registry(*SETTINGS, *mesh_settings, port=port) for port in ports)
    peer.register_instance()
    wait_until(lambda: suspended_peer.get_status()["instances"] and not get_report(peer)["gaps"])
    suspended_peer.popen.send_signal(signal.SIGSTOP)
    yield peer, suspended_peer
    suspended_peer.popen.send_signal(signal.SIGCONT)


def test_fixed_wait_fails_and_names_unreachable_peer(mesh_with_suspended_peer):
    peer, suspended_peer = mesh_with_suspended_peer
    result = run_eurekactl(peer.url, *DRAIN, "--wait=0", expected_exit_code=5)
    assert f"no confirmation from peer 127.0.0.1:{suspended_peer.port}" in result.stderr
    assert "override stays applied" in result.stderr
    assert not result.stdout
    assert peer.get_statuses() == {"orders-1": "OUT_OF_SERVICE"}


def test_drain_completes_when_suspended_peer_resumes(mesh_with_suspended_peer):
    peer, suspended_peer = mesh_with_suspended_peer
    with subprocess.Popen(
        [EUREKACTL, "--url", peer.url, *DRAIN], stderr=subprocess.PIPE, text=True
    ) as drain:
        try:
            assert any(f"peer 127.0.0.1:{suspended_peer.port}" in line for line in drain.stderr)
            suspended_peer.popen.send_signal(signal.SIGCONT)
            assert drain.wait(30) == 0
        finally:
            drain.kill()
    assert suspended_peer.get_statuses() == {"orders-1": "OUT_OF_SERVICE"}


def test_drain_waits_for_callers_of_mutually_linked_registry(start_registry):
    ports = find_free_port(), find_free_port()
    origin, importer = (
        start_registry(
            *SETTINGS, f"--eurekapeer.links.other.url={make_service_url(other_port)}", port=port
        )
        for port, other_port in (ports, ports[::-1])
    )
    origin.register_instance()
    wait_until(lambda: [link for link in get_report(origin)["callers"] if link["listAgeMs"]])
    client, stop_event = EurekaClient(importer.root_url, use_cookies=True), threading.Event()
    fetches = []

    def poll_list():
        while not fetches or not stop_event.wait(2):
            fetches.append((client.get_statuses(), time.monotonic()))

    thread = threading.Thread(target=poll_list)
    thread.start()
    try:
        wait_until(lambda: len(fetches) == 2)
        assert fetches[-1][0] == {"orders-1": "UP"}
        result = run_eurekactl(origin.url, *DRAIN)
        end_time = time.monotonic()
    finally:
        stop_event.set()
        thread.join()
    assert any(
        "UP" not in statuses.values() and fetch_time < end_time - 0.5
        for statuses, fetch_time in fetches
    )
    assert "the callers of registry 127.0.0.1" in result.stderr

    importer.stop()
    assert [link["keepMs"] for link in get_report(origin)["callers"]] == [0]


@pytest.mark.parametrize("login", ["admin", "team"])
def test_drain_fails_if_linked_registry_does_not_report_callers(start_registry, login):
    registry = start_registry(
        *SETTINGS,
        "--eurekapeer.auth.users.admin.password=secret",
        "--eurekapeer.auth.users.admin.role=admin",
        "--eurekapeer.auth.users.team.password=secret",
        "--eurekapeer.auth.users.team.role=client",
        "--eurekapeer.auth.users.team.apps=orders",
        "--eurekapeer.auth.users.team.reads=orders",
        auth=("admin", "secret"),
    )
    url = make_service_url(registry.port, f"{login}:secret")
    EurekaClient(registry.root_url, (login, "secret")).register_instance()
    server_headers = ACCEPT_JSON | {"DiscoveryIdentity-Name": "DefaultServer"}
    registry.send_request("GET", "apps", headers=server_headers)
    result = run_eurekactl(url, *DRAIN, expected_exit_code=5)
    assert "which that registry does not report" in result.stderr
    assert ("admin at 127.0.0.1" in result.stderr) == (login == "admin")
    run_eurekactl(url, *DRAIN, "--wait=0")


@pytest.mark.parametrize("arguments", [(*DRAIN, "--wait=0"), ("undrain", "orders", "orders-1")])
def test_write_that_is_not_durable_fails(arguments):
    def make_response():
        status = b"404 Not Found" if requests[-1].startswith(b"GET") else b"200 OK"
        yield (
            b"HTTP/1.1 %s\r\nX-Eurekapeer-Durable: false\r\nX-Eurekapeer-Reason: disk full\r\n"
            b"Connection: close\r\nContent-Length: 0\r\n\r\n" % status
        )

    with run_mock_server(make_response=make_response) as (port, requests):
        result = run_eurekactl(make_service_url(port), *arguments, expected_exit_code=6)
    assert "not durable" in result.stderr
    assert "disk full" in result.stderr
    assert not result.stdout
