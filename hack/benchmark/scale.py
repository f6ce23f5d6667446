"""Benchmarks eurekapeer with up to a million instances. The stock server is excluded."""

import gc
import json
import os
import re
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmark import routes
from benchmark.fleet import make_fleet
from benchmark.launchers import (
    IDLE_PRIORITY_PREFIX,
    ServerLauncher,
    build_peer_setting,
    run_child_process,
    start_eurekapeer,
)
from benchmark.load import Load, compute_p99_ms, run_at_rate
from benchmark.report import Table
from benchmark.server import HEADERS, Server
from benchmark.single_server import FAST_EVICTION_SETTINGS

READER_COUNT = 1000
STATUS_PATH = "/eurekapeer/v1/status"


@contextmanager
def measure_heartbeat_latency(activity: str, server: Server, table: Table) -> Iterator[None]:
    thread_client, fleet = server.clone_client(), server.fleet
    gc.freeze()  # A garbage collection over a million pods would be measured as server latency.
    with run_at_rate(
        1000,
        lambda index: thread_client.fetch_body("PUT", fleet[index % len(fleet)].heartbeat_path),
    ) as delays:
        yield
    table.begin_measurement(f"A heartbeat's p99 while {activity}", "ms", server.name)(
        compute_p99_ms(delays)
    )


def measure_heartbeat_cost(server: Server, table: Table) -> None:
    instance_count = len(server.fleet)
    table.begin_measurement(
        f"Memory with {instance_count:,}, loaded and listed", "MB", server.name
    )(server.get_resident_megabytes())
    record_result = table.begin_measurement(
        f"Heartbeats over {instance_count:,}", "/s", server.name
    )
    response_count, seconds = Load(routes.HEARTBEATS.build_requests(server.fleet)).run_round(
        server, 32, 12
    )
    record_result(response_count / seconds)


def get_socket_megabytes() -> float:
    """Returns the kernel memory used by all TCP sockets, in MB."""
    pages = re.findall(r"^TCP:.* mem (\d+)", Path("/proc/net/sockstat").read_text(), re.MULTILINE)
    return int(pages[0]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure_stalled_readers(server: Server, table: Table) -> None:
    headers = "".join(f"{name}: {value}\r\n" for name, value in HEADERS.items())
    initial_megabytes = server.get_resident_megabytes(), get_socket_megabytes()
    with ExitStack() as stack:
        for _ in range(READER_COUNT):
            reader = stack.enter_context(socket.socket())
            reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            reader.connect(("127.0.0.1", server.port))
            reader.sendall(f"GET /eureka/apps HTTP/1.1\r\nHost: x\r\n{headers}\r\n".encode())
            reader.recv(100)
        title = f"Memory for {READER_COUNT:,} stalled readers of the list"
        table.begin_measurement(title, "MB", server.name)(
            server.get_resident_megabytes() - initial_megabytes[0]
        )
        table.begin_measurement("The same in the kernel", "MB", server.name)(
            get_socket_megabytes() - initial_megabytes[1]
        )


def measure_spike(table: Table) -> None:
    """Measures memory around a spike. The newest instances are removed, as in a scale-down."""
    with start_eurekapeer() as server:
        # A tombstone is retained for about `lease_seconds`, so the spike uses the 90 s default.
        fleet = make_fleet(20_000) + make_fleet(180_000, lease_seconds=90)
        server.replace_fleet(fleet)
        server.fetch_verified_list()
        table.begin_measurement("Memory in a spike to 200,000", "MB", server.name)(
            server.get_resident_megabytes()
        )
        server.send_batches("Cancel", fleet[20_000:])
        server.fleet = fleet[:20_000]
        for _ in range(20):  # Wait until the tombstones are purged.
            server.fetch_verified_list()
            time.sleep(10)
        table.begin_measurement("The same once back at 20,000", "MB", server.name)(
            server.get_resident_megabytes()
        )


def benchmark_scale(_launchers: Sequence[ServerLauncher]) -> Iterator[Table]:
    table = Table("Scale")
    for instance_count in 10_000, 100_000:
        with start_eurekapeer() as server:
            server.replace_fleet(make_fleet(instance_count))
            server.fetch_verified_list()
            measure_heartbeat_cost(server, table)

    measure_spike(table)

    with start_eurekapeer(*FAST_EVICTION_SETTINGS) as server:
        server.replace_fleet(make_fleet(1_000_000))
        server.fetch_verified_list()
        measure_heartbeat_cost(server, table)
        measure_stalled_readers(server, table)

        # No XML has been requested yet, so the whole list must be encoded first.
        with (
            Load(["GET /eureka/apps"], routes.XML_HEADERS).prepare_command(
                server, 4, 60
            ) as reader_command,
            measure_heartbeat_latency("full lists are built and sent", server, table),
            routes.generate_changes(server),
            run_child_process([*IDLE_PRIORITY_PREFIX, *reader_command]),
        ):
            time.sleep(25)

        with ExitStack() as stack:
            with measure_heartbeat_latency("a peer copies", server, table):
                peer = stack.enter_context(
                    start_eurekapeer(
                        build_peer_setting(server.port), command_prefix=IDLE_PRIORITY_PREFIX
                    )
                )
            table.begin_measurement("That peer's start, with its copy", "s", peer.name)(
                peer.startup_seconds
            )
            peer.fleet = server.fleet
            peer.fetch_verified_list()

        expiring_pods = make_fleet(200_000, lease_seconds=15)
        server.send_batches("Register", expiring_pods)
        server.wait_for_path(expiring_pods[0].path, should_exist=False, poll_interval=0.1)
        with measure_heartbeat_latency("200,000 leases expire", server, table):
            while json.loads(server.fetch_body("GET", STATUS_PATH))["instances"] > len(
                server.fleet
            ):
                time.sleep(0.1)
        server.fetch_verified_list()
    yield table
