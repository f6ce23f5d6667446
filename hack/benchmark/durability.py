"""Benchmarks the latency of an override, whose reply waits until the write is durable."""

import statistics
import time
from collections.abc import Iterator, Sequence
from functools import partial

from benchmark.fleet import Pod, encode_json, make_fleet, split_into_batches
from benchmark.launchers import ServerLauncher, start_eurekapeer, start_mesh
from benchmark.report import Table
from benchmark.server import ResponseError, Server

STORED_COUNTS = (50, 50_000)
SAMPLE_COUNT = 2000
SAMPLE_INTERVAL_SECONDS = 0.005


def store_overrides(servers: list[Server], pods: list[Pod]) -> None:
    servers[0].replace_fleet(pods)
    for batch_pods in split_into_batches(pods):
        tasks = [
            {"action": "StatusUpdate", "appName": pod.app, "id": pod.id, "status": "OUT_OF_SERVICE"}
            for pod in batch_pods
        ]
        servers[0].fetch_body(
            "POST", "/eureka/peerreplication/batch", encode_json({"replicationList": tasks})
        )
    for server in servers:
        server.wait_for_path(f"{pods[-1].path}/override")
    time.sleep(2)  # Waits until the log and the snapshot contain the overrides of `pods`.


def measure_override_ms(server: Server, pod: Pod) -> float:
    time.sleep(SAMPLE_INTERVAL_SECONDS)
    start_time = time.perf_counter()
    response, _ = server.send_request("PUT", f"{pod.path}/status?value=DOWN")
    elapsed_ms = (time.perf_counter() - start_time) * 1000
    if response.getheader("X-Eurekapeer-Durable") == "false":
        raise ResponseError(f"override is not durable: {response.getheader('x-eurekapeer-reason')}")
    return elapsed_ms


def record_latencies(table: Table, title: str, servers: list[Server], stored_count: int) -> None:
    server, pods = servers[0], make_fleet(stored_count)
    store_overrides(servers, pods)
    percentiles = statistics.quantiles(
        (measure_override_ms(server, pods[index % len(pods)]) for index in range(SAMPLE_COUNT)),
        n=100,
    )
    for rank in 50, 99:
        workload = f"{title}, {stored_count:,} stored: p{rank}"
        table.begin_measurement(workload, "ms", server.name)(percentiles[rank - 1])


def benchmark_durability(_launchers: Sequence[ServerLauncher]) -> Iterator[Table]:
    table = Table("Durable overrides")
    for stored_count in STORED_COUNTS:
        with start_eurekapeer() as server:
            record_latencies(table, "Alone", [server], stored_count)
        with start_mesh(start_eurekapeer) as servers:
            record_latencies(table, "Three peers", servers, stored_count)
        with start_mesh(partial(start_eurekapeer, "--eurekapeer.state-dir=none")) as servers:
            record_latencies(table, "Three peers, no state directory", servers, stored_count)
    yield table
