"""An acknowledged override, removal or metadata edit survives an immediate SIGKILL."""

import json
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from support.polling import wait_until
from support.processes import NO_PEER_WAIT, NO_RESTART_WAIT, find_free_port, make_peers_setting

INSTANCE_PATH = "apps/ORDERS/orders-1"
DRAIN_PATH = f"{INSTANCE_PATH}/status?value=OUT_OF_SERVICE"
DURABLE_HEADER = "X-Eurekapeer-Durable"
NO_STATE_DIRECTORY = "--eurekapeer.state-dir=none"


def write_durably(registry, method, path, **options):
    response = registry.send_request(method, path, allow_redirects=False, **options)
    assert response.ok
    assert DURABLE_HEADER not in response.headers, response.headers


def restart_and_get_instance(*registries):
    for registry in registries:
        registry.kill()
    for registry in registries:
        registry.start()
    for registry in registries:
        registry.wait_until_ready()
    registries[0].register_instance()
    return wait_until(registries[0].get_instances)["orders-1"]


def start_mesh(start_registry, *settings):
    ports = find_free_port(), find_free_port()
    peers = [
        start_registry(
            make_peers_setting(*ports), NO_PEER_WAIT, NO_RESTART_WAIT, *settings, port=port
        )
        for port in ports
    ]
    peers[0].register_instance()
    wait_until(peers[1].get_statuses)
    return peers


def block_snapshots(registry):
    """Makes each snapshot fail by creating a directory at its temporary path. Returns that path."""
    wait_until(registry.state_file.exists)
    temporary_path = registry.state_file.with_suffix(".json.new")
    wait_until(lambda: temporary_path.mkdir() or True)
    return temporary_path


def get_error_gauge(registry):
    metrics = registry.send_request("GET", "/metrics").text
    return int(metrics.partition("\neureka_durability_error ")[2][0])


@pytest.fixture
def lone_registry(start_registry):
    registry = start_registry(NO_RESTART_WAIT)
    registry.register_instance()
    return registry


def test_each_acknowledged_write_survives_kill(lone_registry):
    for method, path, form, expected_status, expected_weight in (
        ("PUT", DRAIN_PATH, None, "OUT_OF_SERVICE", None),
        ("PUT", f"{INSTANCE_PATH}/metadata?weight=%22%C3%A9", None, "OUT_OF_SERVICE", '"é'),
        ("DELETE", f"{INSTANCE_PATH}/status", None, "UP", '"é'),
        ("POST", "/?app=ORDERS&id=orders-1", {"action": "drain"}, "OUT_OF_SERVICE", '"é'),
        ("DELETE", INSTANCE_PATH, None, "UP", None),
    ):
        write_durably(lone_registry, method, path, data=form)
        instance = restart_and_get_instance(lone_registry)
        assert (instance["status"], instance["metadata"].get("weight")) == (
            expected_status,
            expected_weight,
        ), f"{method} {path}"


def test_replay_skips_torn_record_and_keeps_cancel(lone_registry):
    block_snapshots(lone_registry)
    write_durably(lone_registry, "PUT", DRAIN_PATH)
    with lone_registry.state_file.with_suffix(".log").open("a") as log_file:
        log_file.write('{"version":1,"ti')
    assert restart_and_get_instance(lone_registry)["status"] == "OUT_OF_SERVICE"
    write_durably(lone_registry, "DELETE", INSTANCE_PATH)
    assert restart_and_get_instance(lone_registry)["status"] == "UP"


def test_log_is_ignored_after_older_release_rewrote_snapshot(lone_registry):
    block_snapshots(lone_registry)
    write_durably(lone_registry, "PUT", DRAIN_PATH)
    state = json.loads(lone_registry.state_file.read_text())
    del state["log"], state["sequence"]
    lone_registry.state_file.write_text(json.dumps(state))
    assert restart_and_get_instance(lone_registry)["status"] == "UP"


def test_concurrent_writes_are_durable_and_compacted(lone_registry):
    ids = [f"bulk-{index}" for index in range(40)]
    for id in ids:
        lone_registry.register_instance(id=id)

    def drain_instance(id):
        return requests.put(f"{lone_registry.url}apps/ORDERS/{id}/status?value=DOWN", timeout=10)

    with ThreadPoolExecutor(len(ids)) as executor:
        responses = list(executor.map(drain_instance, ids))
    assert {(r.status_code, r.headers.get(DURABLE_HEADER)) for r in responses} == {(200, None)}
    wait_until(lambda: lone_registry.state_file.with_suffix(".log").read_text() == "")
    assert len(json.loads(lone_registry.state_file.read_text())["admin"]) == len(ids)


def test_write_during_startup_extends_restored_state(start_registry, tmp_path):
    state_setting = f"--eurekapeer.state-dir={tmp_path}"
    registry = start_registry(state_setting)
    registry.register_instance()
    write_durably(registry, "PUT", f"{INSTANCE_PATH}/metadata?weight=0")
    registry.kill()

    registry = start_registry(
        state_setting, make_peers_setting(find_free_port()), should_wait=False
    )
    wait_until(registry.get_status)
    registry.register_instance()
    write_durably(registry, "PUT", DRAIN_PATH)
    assert not registry.get_status()["ready"]
    registry.kill()

    registry = start_registry(state_setting, NO_RESTART_WAIT)
    registry.register_instance()
    instance = registry.get_instances()["orders-1"]
    assert (instance["status"], instance["metadata"]["weight"]) == ("OUT_OF_SERVICE", "0")


def test_full_disk_is_reported_until_resolved(lone_registry):
    original_limits = resource.prlimit(lone_registry.popen.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(lone_registry.popen.pid, resource.RLIMIT_FSIZE, (10, original_limits[1]))
    response = lone_registry.send_request("PUT", DRAIN_PATH)
    assert (response.status_code, response.headers.get(DURABLE_HEADER)) == (200, "false")
    assert "state.log: File too large" in response.headers["x-eurekapeer-reason"]
    assert lone_registry.get_statuses() == {"orders-1": "OUT_OF_SERVICE"}
    assert "File too large" in lone_registry.get_status()["durabilityError"]
    assert "File too large" in lone_registry.send_request("GET", "/").text
    assert get_error_gauge(lone_registry) == 1

    resource.prlimit(lone_registry.popen.pid, resource.RLIMIT_FSIZE, original_limits)
    wait_until(lambda: get_error_gauge(lone_registry) == 0)
    assert restart_and_get_instance(lone_registry)["status"] == "OUT_OF_SERVICE"


def test_write_survives_kill_of_all_peers(start_registry):
    peers = start_mesh(start_registry)
    write_durably(peers[0], "PUT", DRAIN_PATH)
    assert restart_and_get_instance(*peers)["status"] == "OUT_OF_SERVICE"


def test_without_state_directory_write_awaits_peer(start_registry):
    first_peer, second_peer = start_mesh(start_registry, NO_STATE_DIRECTORY)
    second_peer.popen.send_signal(signal.SIGSTOP)
    start_time = time.monotonic()
    response = first_peer.send_request("PUT", DRAIN_PATH)
    assert time.monotonic() - start_time >= 1
    assert (response.status_code, response.headers.get(DURABLE_HEADER)) == (200, "false")
    assert "no peer acknowledged" in first_peer.get_status()["durabilityError"]

    second_peer.popen.send_signal(signal.SIGCONT)
    wait_until(lambda: first_peer.get_status()["durabilityError"] == "")
    write_durably(first_peer, "DELETE", f"{INSTANCE_PATH}/status")
    first_peer.kill()
    assert second_peer.get_statuses() == {"orders-1": "UP"}


def test_without_peer_and_state_directory_write_only_logs_warning(start_registry):
    registry = start_registry(NO_STATE_DIRECTORY)
    registry.register_instance()
    write_durably(registry, "PUT", DRAIN_PATH)
    wait_until(lambda: "can be lost in a crash" in registry.read_log())
    assert registry.get_status()["durabilityError"] == ""
