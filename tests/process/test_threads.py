"""Runs writes, reads and replication concurrently, so that ThreadSanitizer can detect races."""

from concurrent.futures import ThreadPoolExecutor

from support.eureka import EurekaClient
from support.polling import wait_until
from support.processes import NO_PEER_WAIT, find_free_port, make_peers_setting

ROUND_COUNT = 25
READ_PATHS = (
    "apps/delta",
    "apps/BULK-1",
    "vips/bulk-2",
    "instances/bulk-3",
    "/",
    "/metrics",
    "/lastn",
)


def run_writes(client, app):
    for index in range(ROUND_COUNT):
        client.register_instance(app, id := f"{app}-{index}")
        assert client.send_heartbeat(app, id) == client.set_override("DOWN", app, id) == 200
        assert id in client.get_instances(f"vips/{app.lower()}")
        assert index % 2 == 0 or client.cancel_instance(app, id) == 200


def run_reads(client, baseline_ids):
    for index in range(ROUND_COUNT):
        assert baseline_ids <= client.get_instances().keys()
        assert client.send_request("GET", READ_PATHS[index % len(READ_PATHS)]).status_code == 200


def test_concurrent_writes_reads_and_replication_converge(start_registry):
    ports = find_free_port(), find_free_port()
    options = "--eurekapeer.threads=4", make_peers_setting(*ports), NO_PEER_WAIT
    first_peer = start_registry(*options, port=ports[0])
    baseline_ids = {id for _, id in first_peer.register_instances(400)}
    first_peer.get_instances()
    second_peer = start_registry(*options, port=ports[1])

    with ThreadPoolExecutor(12) as executor:
        futures = [
            executor.submit(job, EurekaClient(server.root_url), argument)
            for server in (first_peer, second_peer)
            for index in range(3)
            for job, argument in (
                (run_writes, f"APP-{server.port}-{index}"),
                (run_reads, baseline_ids),
            )
        ]
        for future in futures:
            future.result()
    wait_until(lambda: first_peer.get_statuses() == second_peer.get_statuses())
    assert len(first_peer.get_statuses()) == len(baseline_ids) + 6 * (ROUND_COUNT + 1) // 2
