"""Benchmarks under steady-state load: heartbeats, fetches and instance replacement."""

import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from benchmark.fleet import make_fleet
from benchmark.launchers import ServerLauncher, start_eurekapeer, start_mesh
from benchmark.load import build_wrk_command, compute_p99_ms, run_at_rate
from benchmark.report import Table
from benchmark.server import ResponseError, Server

CLIENT_COUNT = 10_000
HEARTBEAT_INTERVAL = 30
DELTA_RETENTION = 180
WARM_UP_SECONDS = 300
MEASUREMENT_SECONDS = 60


@contextmanager
def simulate_clients(servers: list[Server], replacement_ratio: float) -> Iterator[None]:
    """Every `HEARTBEAT_INTERVAL`, renews all instances and replaces `replacement_ratio` of them."""
    thread_clients, fleet = [server.clone_client() for server in servers], servers[0].fleet

    def run_step(index: int) -> None:
        server, pod_index = thread_clients[index % len(thread_clients)], index % len(fleet)
        server.fetch_body("PUT", fleet[pod_index].heartbeat_path)
        # Adding `index // len(fleet)` selects different instances in each round.
        if (index + index // len(fleet)) % round(1 / replacement_ratio) == 0:
            server.fetch_body("DELETE", fleet[pod_index].path)
            fleet[pod_index] = fleet[pod_index].make_replacement()
            server.register_pod(fleet[pod_index])

    with run_at_rate(len(fleet) / HEARTBEAT_INTERVAL, run_step):
        yield


@contextmanager
def poll_path(servers: list[Server], path: str, rate_per_second: float) -> Iterator[list[float]]:
    thread_clients = [server.clone_client() for server in servers]
    with run_at_rate(
        rate_per_second,
        lambda index: thread_clients[index % len(thread_clients)].fetch_body("GET", path),
    ) as delays:
        yield delays


def measure_replication_delay(servers: list[Server], table: Table) -> None:
    first_server, *other_servers = servers
    record_result = table.begin_measurement(
        "A write showing on the two others, p99", "ms", first_server.name, 50
    )
    durations, temporary_pods = [], make_fleet(1000)
    deadline = time.monotonic() + 15
    for pod in temporary_pods:
        start_time = time.perf_counter()
        first_server.register_pod(pod)
        for other_server in other_servers:
            other_server.wait_for_path(pod.path, poll_interval=0.0001)
        durations.append(time.perf_counter() - start_time)
        if time.monotonic() > deadline:
            break
        time.sleep(0.01)
    record_result(compute_p99_ms(durations[len(durations) // 4 :]))


def measure_fetch_cost(
    servers: list[Server], interval: int, warm_up_seconds: int
) -> tuple[float, float]:
    """Runs delta fetches with one connection per client. Returns the millicores and the MB/s."""
    clients_per_server = CLIENT_COUNT // len(servers)
    arguments = [
        str(argument) for argument in (interval * 1000, clients_per_server, warm_up_seconds)
    ]
    commands = [
        [
            *build_wrk_command(
                server, "callers.lua", clients_per_server, warm_up_seconds + MEASUREMENT_SECONDS, {}
            ),
            *arguments,
        ]
        for server in servers
    ]
    processes = [
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for command in commands
    ]
    time.sleep(warm_up_seconds)
    initial_cpu_seconds = sum(server.get_cpu_seconds() for server in servers)
    time.sleep(MEASUREMENT_SECONDS)
    cpu_seconds = sum(server.get_cpu_seconds() for server in servers) - initial_cpu_seconds
    results = [
        map(float, process.communicate()[0].splitlines()[-1].split()) for process in processes
    ]
    response_count, total_bytes, error_count = map(sum, zip(*results, strict=True))
    min_response_count = 0.95 * CLIENT_COUNT * MEASUREMENT_SECONDS / interval
    if error_count or response_count < min_response_count:
        raise ResponseError(
            f"{servers[0].name}: {response_count:.0f} replies, {error_count:.0f} failures; "
            f"expected at least {min_response_count:.0f} replies and no failures"
        )
    return (
        cpu_seconds / MEASUREMENT_SECONDS * 1000,
        total_bytes / response_count * CLIENT_COUNT / interval / 1e6,
    )


def benchmark_three_peers(launchers: Sequence[ServerLauncher]) -> Iterator[Table]:
    table = Table(f"Three peers, {CLIENT_COUNT:,} clients")

    def record_costs(servers: list[Server], interval: int, cost: tuple[float, float]) -> None:
        name, title = servers[0].name, f"Fetching every {interval} s"
        table.begin_measurement(f"{title}: CPU of all three", "millicores", name)(cost[0])
        table.begin_measurement(f"{title}: lists sent", "MB/s", name)(cost[1])
        table.begin_measurement(f"{title}: memory of each", "MB", name)(
            max(map(Server.get_resident_megabytes, servers))
        )

    # The meshes run sequentially, because three stock servers nearly saturate `SERVER_CORE`.
    for start_server in launchers:
        with start_mesh(start_server) as servers:
            fleet, is_eurekapeer = (
                make_fleet(CLIENT_COUNT, lease_seconds=3 * HEARTBEAT_INTERVAL),
                start_server is start_eurekapeer,
            )
            for server in servers:
                server.replace_fleet(fleet)
                server.fetch_verified_list()
            with simulate_clients(servers, replacement_ratio=0.01):
                # Within `warm_up_seconds`, the initial registrations must expire from the delta,
                # and JIT compilation must finish.
                warm_up_seconds = (
                    DELTA_RETENTION + HEARTBEAT_INTERVAL if is_eurekapeer else WARM_UP_SECONDS
                )
                record_costs(
                    servers,
                    HEARTBEAT_INTERVAL,
                    measure_fetch_cost(servers, HEARTBEAT_INTERVAL, warm_up_seconds),
                )
                if is_eurekapeer:
                    record_costs(servers, 1, measure_fetch_cost(servers, 1, 15))
            time.sleep(2)
            # Under load, stock peers can fail to replicate a cancel, and then list the instance
            # until its lease expires.
            for server in servers if is_eurekapeer else ():
                server.fetch_verified_list()
            measure_replication_delay(servers, table)
    yield table


def benchmark_churn(_launchers: Sequence[ServerLauncher]) -> Iterator[Table]:
    table = Table(f"{CLIENT_COUNT:,} clients, half of them replaced every {HEARTBEAT_INTERVAL} s")
    with start_eurekapeer() as server:
        server.replace_fleet(make_fleet(CLIENT_COUNT, lease_seconds=3 * HEARTBEAT_INTERVAL))
        # A delta request before any full list would be interpreted as a restart.
        server.fetch_verified_list()
        with (
            simulate_clients([server], replacement_ratio=0.5),
            poll_path([server], "/eureka/apps/delta", 0.2),
            poll_path([server], "/eureka/apps", 0.2),
        ):
            for minute in range(5, 31, 5):
                record_result = table.begin_measurement(
                    f"Memory after {minute} minutes", "MB", server.name
                )
                time.sleep(300)
                record_result(server.get_resident_megabytes())
        server.fetch_verified_list()
    yield table
