"""Tests for delta cursors, the caller table, and drains that wait for callers."""

import json
import signal
import threading
from contextlib import contextmanager

import pytest

from support.commands import EUREKACTL, run_command
from support.eureka import ACCEPT_JSON, EurekaClient
from support.polling import wait_until
from support.processes import NO_PEER_WAIT, NO_RESTART_WAIT, find_free_port, make_service_url

SETTINGS = [
    "--eureka.server.expected-client-renewal-interval-seconds=1",
    "--eurekapeer.mesh.secret=0123456789abcdef0123456789abcdef",
    "--eurekapeer.peers.timeout=1s",
    *(NO_PEER_WAIT, NO_RESTART_WAIT),
    *(
        f"--eurekapeer.auth.users.{name}.{key}={value}"
        for name, role in [("admin", "admin"), ("shop", "client")]
        for key, value in [("role", role), ("password", "new"), ("previous-password", "old")]
    ),
]


@pytest.fixture
def peers(start_registry):
    ports = find_free_port(), find_free_port()
    mesh_setting = f"--eurekapeer.mesh.urls={','.join(map(make_service_url, ports))}"
    registries = [
        start_registry(*SETTINGS, mesh_setting, port=port, auth=("admin", "new")) for port in ports
    ]
    wait_until(lambda: all(not get_callers(peer)["gaps"] for peer in registries))
    return registries


def get_callers(server, caller_filter="all"):
    return server.get_json(f"/eurekapeer/v1/callers?only={caller_filter}")


def run_eurekactl(server, *arguments):
    return run_command(EUREKACTL, "--url", make_service_url(server.port, "admin:new"), *arguments)


@contextmanager
def poll_deltas(server, interval):
    """Yields a map of instance ID to status, updated from deltas every `interval` seconds."""
    client, stop_event = (
        EurekaClient(server.root_url, ("shop", "new"), use_cookies=True),
        threading.Event(),
    )
    cache = client.get_statuses()

    def update_cache():
        while not stop_event.wait(interval):
            delta = client.get_instances("apps/delta")
            cache.update({id: instance["status"] for id, instance in delta.items()})

    thread = threading.Thread(target=update_cache)
    thread.start()
    try:
        yield cache
    finally:
        stop_event.set()
        thread.join()


def test_client_with_cursor_cookie_receives_only_new_changes(registry):
    registry.register_instances(50)
    response = registry.send_request("GET", "apps", headers=ACCEPT_JSON)
    assert response.headers["Cache-Control"] == "no-store"
    client = EurekaClient(registry.root_url, use_cookies=True)
    wait_until(lambda: client.get_instances("apps/delta") == {}, interval=0.2)
    registry.register_instance()
    assert list(client.get_instances("apps/delta")) == ["orders-1"]
    assert len(registry.get_instances("apps/delta")) == 51


def test_any_peer_reports_callers_of_whole_mesh(peers):
    first_peer, second_peer = peers
    shop_client = EurekaClient(second_peer.root_url, ("shop", "old"))
    shop_client.session.headers.update(
        {"DiscoveryIdentity-Name": "Till", "DiscoveryIdentity-Version": "1.4"}
    )
    shop_client.register_instance()
    assert shop_client.send_heartbeat() == 200
    for login in ("admin", "wrong"), ("hunter2", "typed in the wrong place"):
        assert (
            EurekaClient(second_peer.root_url, login).send_request("GET", "apps").status_code == 401
        )

    (previous_password_caller,) = get_callers(first_peer, "previous-password")["callers"]
    assert (
        previous_password_caller["login"],
        previous_password_caller["address"],
        previous_password_caller["client"],
    ) == ("shop", "127.0.0.1", "Till/1.4")
    assert (
        previous_password_caller["plainHttp"]
        and previous_password_caller["renewedAgoMs"] is not None
        and previous_password_caller["listAgeMs"] is None
    )
    rejected_callers = json.loads(
        run_eurekactl(first_peer, "callers", "--only=refused", "-o", "json").stdout
    )
    assert [(caller["login"], caller["refused"]) for caller in rejected_callers] == [
        ("", 1),
        ("admin", 1),
    ]
    assert "plain HTTP, previous password" in run_eurekactl(first_peer, "callers").stdout

    metrics = second_peer.send_request("GET", "/metrics").text
    assert 'eureka_callers_previous_password{login="shop"} 1' in metrics
    assert 'eureka_callers_plain_http{login="shop"} 1' in metrics
    assert 'eureka_logins_refused_total{login="admin"} 1' in metrics
    assert "hunter2" not in metrics
    assert (
        "one of all, fetching"
        in first_peer.send_request("GET", "/eurekapeer/v1/callers?only=x").text
    )


def test_callers_command_reports_unresponsive_peer(peers):
    first_peer, second_peer = peers
    second_peer.popen.send_signal(signal.SIGSTOP)
    assert (
        f"the caller list may be incomplete: 127.0.0.1:{second_peer.port}"
        in run_eurekactl(first_peer, "callers").stderr
    )


def test_drain_returns_after_callers_of_other_peer_fetch_change(peers):
    first_peer, second_peer = peers
    first_peer.register_instance()
    wait_until(lambda: second_peer.get_status()["instances"])
    with poll_deltas(second_peer, 2) as cache:
        wait_until(
            lambda: [
                caller
                for caller in get_callers(first_peer)["callers"]
                if caller["intervalMs"] and caller["cursor"]
            ]
        )
        result = run_eurekactl(first_peer, "drain", "orders", "orders-1", "--margin=0", "--force")
        assert cache == {"orders-1": "OUT_OF_SERVICE"}
    assert "shop at 127.0.0.1" in result.stderr


def test_client_properties_reflect_settings(start_registry):
    registry = start_registry(
        "--eurekapeer.clients.fetch-interval=5s",
        "--eurekapeer.clients.properties.ribbon.ServerListRefreshInterval=",
        "--eurekapeer.clients.properties.eureka.instance.metadata-map.myKey=a",
    )
    properties = registry.get_json("/eurekapeer/v1/client-properties")
    assert properties["eureka.client.registry-fetch-interval-seconds"] == "5"
    assert properties["eureka.instance.metadata-map.myKey"] == "a"
    assert "ribbon.ServerListRefreshInterval" not in properties
