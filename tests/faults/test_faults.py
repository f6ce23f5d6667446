"""Fault injection: registry processes are killed, suspended, partitioned and restarted."""

import signal
import time

import pytest

from support.eureka import make_lease
from support.mesh import assert_lists_complete, wait_until_converged
from support.polling import wait_until
from support.processes import NO_PEER_WAIT, NO_RESTART_WAIT, find_free_port, make_peers_setting
from support.tcp_proxy import TcpProxy

LONG_LEASE = make_lease(3000, 9000)
# SHORT_LEASE expires 17 s (4.25 renewal intervals) after the last heartbeat.
SHORT_LEASE = make_lease(4, 12)


@pytest.fixture
def mesh(start_registry):
    ports = [find_free_port() for _ in range(3)]
    return [start_registry(make_peers_setting(*ports), NO_PEER_WAIT, port=port) for port in ports]


@pytest.mark.parametrize(
    "signal_number", [signal.SIGKILL, signal.SIGTERM], ids=["kill -9", "rolling"]
)
def test_rolling_restart_loses_no_instances(mesh, signal_number):
    keys = mesh[0].register_instances(3000, **LONG_LEASE)
    wait_until_converged(mesh)
    with assert_lists_complete(mesh, keys):
        for index, registry in enumerate(mesh * 2):
            registry.stop(signal_number)
            mesh[index % 3 - 1].register_instance(id=f"while-down-{index}", **LONG_LEASE)
            registry.start()
            registry.wait_until_ready()
    assert len(wait_until_converged(mesh)) == len(keys) + 6


def test_suspended_peer_does_not_block_replication_and_resynchronizes(mesh):
    active_peer, healthy_peer, suspended_peer = mesh
    keys = active_peer.register_instances(10_000, **SHORT_LEASE)
    wait_until_converged(mesh)
    suspended_peer.popen.send_signal(signal.SIGSTOP)

    # The loop lasts 24 s, twice the SHORT_LEASE duration. Each round replaces 10% of `keys`.
    memory_samples = []
    for round_index in range(12):
        round_deadline = time.monotonic() + 2
        cancelled_keys, keys = keys[:1000], keys[1000:]
        active_peer.send_batch("Cancel", cancelled_keys)
        keys += active_peer.register_instances(1000, prefix=f"round{round_index}", **SHORT_LEASE)
        active_peer.send_batch("Heartbeat", keys)
        wait_until(
            lambda: healthy_peer.get_status()["digest"] == active_peer.get_status()["digest"]
        )
        # The bound is `max-elements-in-peer-replication-pool` plus two batches of 1000.
        assert active_peer.get_peer(suspended_peer.port)["queued"] <= 10_000 + 2 * 1000
        memory_samples.append(active_peer.get_resident_megabytes())
        time.sleep(max(round_deadline - time.monotonic(), 0))
    assert not active_peer.get_peer(suspended_peer.port)["reachable"]
    assert memory_samples[-1] < 2 * memory_samples[0]

    suspended_peer.popen.send_signal(signal.SIGCONT)
    expected_ids = {id for _, id in keys}

    def has_caught_up():
        active_peer.send_batch("Heartbeat", keys)
        return suspended_peer.get_instances().keys() == expected_ids

    wait_until(has_caught_up, timeout=30, interval=1)
    assert wait_until_converged(mesh).keys() == expected_ids


def test_writes_on_both_sides_of_partition_are_merged(start_registry, request):
    ports = [find_free_port(), find_free_port()]
    proxies = [TcpProxy(port) for port in ports]
    for proxy in proxies:
        request.addfinalizer(proxy.close)
    settings = "--eurekapeer.peers.timeout=1s", NO_PEER_WAIT, NO_RESTART_WAIT
    west_peer, east_peer = (
        start_registry(make_peers_setting(proxy.port), *settings, port=port)
        for port, proxy in zip(ports, reversed(proxies), strict=True)
    )
    for id in "cancelled", "overridden", "restored", "changed":
        west_peer.register_instance(id=id, lastDirtyTimestamp=1, **LONG_LEASE)
    west_peer.set_override("DOWN", id="restored")
    wait_until_converged([west_peer, east_peer])

    for proxy in proxies:
        proxy.is_partitioned = True
    west_peer.register_instance(id="new-in-west")
    east_peer.register_instance(id="new-in-east")
    west_peer.cancel_instance(id="cancelled")
    assert east_peer.send_heartbeat(id="cancelled") == 200
    east_peer.set_override("OUT_OF_SERVICE", id="overridden")
    west_peer.set_override(None, id="restored")
    east_peer.register_instance(id="changed", status="DOWN", lastDirtyTimestamp=3)
    west_peer.register_instance(id="changed", status="STARTING", lastDirtyTimestamp=2)
    wait_until(lambda: (west_peer.get_peer(proxies[1].port)["error"] or "").startswith("timed out"))
    assert "new-in-east" not in west_peer.get_instances()

    for proxy in proxies:
        proxy.is_partitioned = False
    assert wait_until_converged([west_peer, east_peer]) == {
        "new-in-west": "UP",
        "new-in-east": "UP",
        "overridden": "OUT_OF_SERVICE",
        "restored": "UP",
        "changed": "DOWN",
    }
