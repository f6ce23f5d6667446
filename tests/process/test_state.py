"""Overrides and metadata edits persist across restarts and are attributed to their login."""

import json
import re
import shutil
import time
from pathlib import Path

import pytest

from support.commands import EUREKACTL, run_command
from support.polling import wait_until
from support.processes import NO_PEER_WAIT, NO_RESTART_WAIT, find_free_port, make_peers_setting

SAMPLE_STATE_FILE = Path(__file__).with_name("samples") / "state-1.json"
USER_SETTINGS = (
    "--server.address=127.0.0.1",
    *(
        f"--eurekapeer.auth.users.{name}.{key}={value}"
        for name in ("alice", "bob")
        for key, value in (("role", "admin"), ("password", "hush-hush"))
    ),
)
ALICE, BOB = ("alice", "hush-hush"), ("bob", "hush-hush")
INSTANCE_PATH = "apps/ORDERS/orders-1"


def kill_and_restart(registry, expected_state_text):
    wait_until(lambda: expected_state_text in registry.state_file.read_text())
    registry.kill()
    registry.start()
    registry.wait_until_ready()


def get_state_error_count(registry):
    return int(
        re.search(
            r"\neureka_state_errors_total (\d+)", registry.send_request("GET", "/metrics").text
        )[1]
    )


def run_eurekactl(registry, *arguments, expected_exit_code=0):
    result = run_command(
        EUREKACTL, f"--url={registry.url}", *arguments, expected_exit_code=expected_exit_code
    )
    return result.stdout + result.stderr


def test_override_metadata_edit_and_their_removal_persist_across_kill(registry):
    for id in "orders-1", "orders-2":
        registry.register_instance(id=id)
    registry.send_request("PUT", f"{INSTANCE_PATH}/metadata?weight=0")
    registry.send_request("PUT", f"{INSTANCE_PATH}/status?value=OUT_OF_SERVICE&reason=bad+disk")
    kill_and_restart(registry, "bad disk")

    # Prometheus fetches only the full list, which does not signal a restart to the server.
    for id in "orders-1", "new-instance":
        registry.register_instance(id=id)
        assert registry.send_request("GET", "apps").status_code == 503
    registry.cancel_instance(id="new-instance")
    registry.register_instance(id="orders-2")
    assert wait_until(registry.get_statuses) == {"orders-1": "OUT_OF_SERVICE", "orders-2": "UP"}
    assert registry.get_instances()["orders-1"]["metadata"]["weight"] == "0"
    assert registry.get_json(f"{INSTANCE_PATH}/override")["reason"] == "bad disk"

    registry.cancel_instance()
    kill_and_restart(registry, "ended")
    for id in "orders-2", "orders-1":
        registry.register_instance(id=id)
        assert set(wait_until(registry.get_statuses).values()) == {"UP"}


def test_version_1_state_loads_and_old_state_skips_restart_wait(start_registry, tmp_path):
    old_state = json.loads(SAMPLE_STATE_FILE.read_text()) | {
        "time": int(time.time() - 8 * 3600) * 1000
    }
    (tmp_path / "state.json").write_text(json.dumps(old_state))
    shutil.copy(SAMPLE_STATE_FILE, tmp_path / "seed.json")
    for state_settings in (
        [f"--eurekapeer.state-dir={tmp_path}", "--eurekapeer.restarted=true"],
        [f"--eurekapeer.state-seed={tmp_path}/seed.json", NO_RESTART_WAIT],
    ):
        registry = start_registry(*state_settings)
        assert registry.get_statuses() == {}
        assert "orders-1 is not listed" in run_eurekactl(
            registry, "undrain", "orders", expected_exit_code=3
        )
        registry.register_instance()
        assert registry.get_statuses() == {"orders-1": "OUT_OF_SERVICE"}
        assert registry.get_instances()["orders-1"]["metadata"]["weight"] == "0"
        assert registry.get_json(f"{INSTANCE_PATH}/override")["login"] == "admin"


@pytest.mark.parametrize("content", ["", '{"version": 1', '{"version": 2}', "[[[]]]"])
def test_corrupt_state_file_is_renamed(start_registry, tmp_path, content):
    (tmp_path / "state.json").write_text(content)
    registry = start_registry(f"--eurekapeer.state-dir={tmp_path}")
    assert (tmp_path / "state.json.damaged").read_text() == content
    assert (registry.get_statuses(), get_state_error_count(registry)) == ({}, 1)
    wait_until(lambda: "cannot restore the state" in registry.read_log())


def test_write_failure_logs_one_warning_and_keeps_previous_file(registry):
    registry.register_instance()
    initial_state = wait_until(registry.state_file.read_text)
    temporary_path = registry.state_file.with_suffix(".json.new")
    temporary_path.mkdir()  # A directory makes the write fail even for root.
    registry.set_override("DOWN")
    wait_until(lambda: get_state_error_count(registry) >= 2)
    assert registry.read_log().count("cannot write the state file") == 1
    assert (registry.get_statuses(), registry.state_file.read_text()) == (
        {"orders-1": "DOWN"},
        initial_state,
    )
    temporary_path.rmdir()
    wait_until(lambda: "DOWN" in registry.state_file.read_text())


def test_admin_actions_are_attributed_on_every_peer_and_audited(start_registry):
    ports = find_free_port(), find_free_port()
    log_level_setting = "--eurekapeer.log-level=error"
    peers_setting = make_peers_setting(*ports, login=":".join(BOB))
    first_peer, second_peer = (
        start_registry(
            *USER_SETTINGS, peers_setting, NO_PEER_WAIT, log_level_setting, port=port, auth=BOB
        )
        for port in ports
    )
    first_peer.register_instance(metadata={"weight": "5"})
    wait_until(second_peer.get_statuses)
    stream = second_peer.send_request("GET", "/eurekapeer/v1/events", stream=True).iter_lines(
        chunk_size=1
    )
    events = (json.loads(line[5:]) for line in stream if line.startswith(b"data:"))

    def send_request_as_alice(method, path):
        assert first_peer.send_request(method, path, auth=ALICE).ok
        event = next(events)
        assert (event["login"], event["from"]) == ("alice", "127.0.0.1")
        return [tuple(change.values()) for change in event.get("changes", [])]

    assert send_request_as_alice("PUT", f"{INSTANCE_PATH}/metadata?weight=0") == [
        ("metadata.weight", "5", "0")
    ]
    assert (
        send_request_as_alice("PUT", f"{INSTANCE_PATH}/metadata?user.password=a")[0][2]
        == "(hidden)"
    )
    drain_path = f"{INSTANCE_PATH}/status?value=OUT_OF_SERVICE&reason=bad%0A<disk>"
    assert send_request_as_alice("PUT", drain_path)[0] == ("status", "UP", "OUT_OF_SERVICE")
    assert second_peer.get_json(f"{INSTANCE_PATH}/override")["login"] == "alice"
    assert "bad\n&lt;disk&gt;" in second_peer.send_request("GET", "/?app=ORDERS&id=orders-1").text
    send_request_as_alice("DELETE", INSTANCE_PATH)
    first_peer.send_request("DELETE", "/eurekapeer/v1/self-preservation", auth=ALICE)
    assert (
        first_peer.send_request(
            "PUT", f"{INSTANCE_PATH}/status?value=UP&reason={'x' * 401}"
        ).status_code
        == 400
    )
    for _ in range(200):
        first_peer.send_request("GET", "apps", auth=("alice", "a-typo"))

    wait_until(lambda: "lines-dropped" in first_peer.read_log())
    audit_lines = re.findall(r"audit action=(.*)", first_peer.read_log())
    login_fields, app_fields = 'login="alice" from="127.0.0.1"', 'app="ORDERS" id="orders-1"'
    assert audit_lines[1:6] == [
        f'edit-metadata {app_fields} keys="user.password" {login_fields}',
        f'set-override {app_fields} status="OUT_OF_SERVICE" {login_fields} reason="bad\\n<disk>"',
        f"remove {app_fields} {login_fields}",
        f"end-self-preservation {login_fields}",
        f"login-refused {login_fields}",
    ]
    assert len(audit_lines) < 200


def test_drain_selects_by_app_host_or_pod_and_protects_last_instance(registry):
    addresses_by_id = {
        "web-1:orders": "192.0.2.1",
        "web-10:orders": "192.0.2.2",
        "vm:pay": "192.0.2.2",
    }
    for id, address in (addresses_by_id | {"other:pay": "192.0.2.3"}).items():
        registry.register_instance(
            id.partition(":")[2].upper(), id, ipAddr=address, hostName=address
        )

    def get_drained_ids():
        return {id for id, status in registry.get_statuses().items() if status != "UP"}

    run_eurekactl(registry, "drain", "--pod=web-1", "--reason=bad disk", "--wait=0")
    assert get_drained_ids() == {"web-1:orders"}
    assert "bad disk" in run_eurekactl(registry, "get", "orders", "web-1:orders")
    assert "leave ORDERS with no UP" in run_eurekactl(
        registry, "drain", "--host=192.0.2.2", expected_exit_code=1
    )
    assert get_drained_ids() == {"web-1:orders"}
    run_eurekactl(registry, "undrain", "orders")
    run_eurekactl(registry, "drain", "--host=192.0.2.2", "--wait=0")
    assert get_drained_ids() == {"web-10:orders", "vm:pay"}
    run_eurekactl(registry, "drain", "pay", "--force", "--wait=0")
    run_eurekactl(registry, "undrain", "--host=192.0.2.2")
    assert get_drained_ids() == {"other:pay"}
    assert "as --host" in run_eurekactl(registry, "drain", "--pod=web", expected_exit_code=3)
