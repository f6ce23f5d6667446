"""Benchmarks that compare single servers."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from benchmark import routes
from benchmark.fleet import make_fleet
from benchmark.launchers import ServerLauncher, generate_tls_keys
from benchmark.load import Load
from benchmark.report import Table
from benchmark.server import ResponseError, Server, decompress_body

SIZES = 10, 1000, 100_000

# The `bool` argument is `should_warm_up`.
Measurement = Callable[[Server, Table, bool], None]

# Prevents the stock server's delta queue from growing to millions of changes.
SHORT_DELTA_SETTINGS = (
    f"--eureka.server.retention-time-in-m-s-in-delta-queue={routes.DELTA_RETENTION_SECONDS * 1000}",
    "--eureka.server.delta-retention-timer-interval-in-ms=200",
)
FAST_EVICTION_SETTINGS = (
    "--eureka.server.enable-self-preservation=false",
    "--eureka.server.renewal-percent-threshold=0",
    "--eureka.server.eviction-interval-timer-in-ms=1000",
)


def measure_footprint(server: Server, table: Table) -> None:
    list_bytes = len(server.fetch_verified_list())
    table.begin_measurement("Memory after loading and listing", "MB", server.name, 10)(
        server.get_resident_megabytes()
    )
    table.begin_measurement("Size of the gzipped list", "kB", server.name, 0.87)(list_bytes / 1000)
    list_bytes = len(server.fetch_verified_list(routes.XML_HEADERS))
    table.begin_measurement("Its size as XML", "kB", server.name, 0.87)(list_bytes / 1000)


def measure_read_after_write(server: Server, table: Table, target_ratio: float = 1) -> None:
    record_result = table.begin_measurement(
        "A write, then the full list showing it", "ms", server.name, target_ratio
    )
    durations: list[float] = []
    deadline = time.monotonic() + 6
    while len(durations) < 6 or (len(durations) < 100 and time.monotonic() < deadline):
        marker = f"mark-{len(durations)}-"
        start_time = time.perf_counter()
        server.register_pod(server.fleet[len(durations)], mark=marker)
        response = server.fetch_body("GET", "/eureka/apps")
        durations.append(time.perf_counter() - start_time)
        if marker.encode() not in decompress_body(response):
            raise ResponseError(f"{server.name}: the full list omits the metadata value {marker}")
    record_result(statistics.median(durations[len(durations) // 2 :]) * 1000)


def benchmark_main_workloads(launchers: Sequence[ServerLauncher]) -> Iterator[Table]:
    small_table, large_table = Table("10,000 instances"), Table("100,000 instances")
    fleets = make_fleet(10_000), make_fleet(100_000)
    targets = [
        *((routes.HEARTBEATS, 4), (routes.ONE_APP, 4), (routes.FULL_LIST, 3)),
        *((routes.CHANGING_LIST, 10), (routes.CHANGING_XML, 10), (routes.REGISTRATIONS, 3)),
    ]
    for start_server in launchers:
        with start_server() as server:
            small_table.begin_measurement("Start until first reply", "ms", server.name)(
                server.startup_seconds * 1e3
            )
            server.replace_fleet(fleets[0])
            measure_footprint(server, small_table)
            measure_read_after_write(server, small_table, target_ratio=50)
            for route, target_ratio in targets:
                route.measure_throughput(
                    server, small_table, should_warm_up=True, target_ratio=target_ratio
                )
            server.fetch_verified_list()
        with start_server() as server:
            server.replace_fleet(fleets[1])
            measure_footprint(server, large_table)
            measure_read_after_write(server, large_table, target_ratio=100)
    yield from (small_table, large_table)


def run_measurements_at_each_size(
    server: Server, tables: list[Table], measurements: Sequence[Measurement]
) -> None:
    """Runs `measurements` at each of `SIZES` in one process, so Java's JIT warms up only once."""
    for instance_count, table in zip(SIZES, tables, strict=True):
        server.replace_fleet(make_fleet(instance_count))
        for run_measurement in measurements:
            run_measurement(server, table, instance_count == SIZES[0])


def benchmark_routes(launchers: Sequence[ServerLauncher]) -> Iterator[Table]:
    tables = [Table(f"{instance_count:,} instances") for instance_count in SIZES]
    for start_server in launchers:
        with start_server(*SHORT_DELTA_SETTINGS) as server:
            run_measurements_at_each_size(
                server,
                tables,
                [
                    *(route.measure_throughput for route in routes.ALL_ROUTES),
                    routes.measure_cancels,
                ],
            )
    yield from tables


def benchmark_tls(launchers: Sequence[ServerLauncher]) -> Iterator[Table]:
    tables = [Table(f"{instance_count:,} instances") for instance_count in SIZES]
    for start_server in launchers:
        with (
            generate_tls_keys() as key_directory,
            start_server(key_directory=key_directory) as server,
        ):
            run_measurements_at_each_size(
                server, tables, [route.measure_throughput for route in routes.TLS_ROUTES]
            )
    yield from tables


def measure_mass_registration(server: Server, table: Table) -> None:
    """Measures the CPU time for all clients to re-register with an empty server."""
    server.replace_fleet([])
    fleet = make_fleet(30_000)
    record_result = table.begin_measurement("30,000 register at once: CPU time", "ms", server.name)

    def register_shard(shard_index: int) -> None:
        thread_client = server.clone_client()
        for pod in fleet[shard_index::100]:
            thread_client.register_pod(pod)

    initial_cpu_seconds = server.get_cpu_seconds()
    with ThreadPoolExecutor(100) as executor:
        list(executor.map(register_shard, range(100)))
    record_result((server.get_cpu_seconds() - initial_cpu_seconds) * 1000)
    server.fleet = fleet
    server.fetch_verified_list()


def measure_mass_expiry(server: Server, table: Table) -> None:
    server.replace_fleet(make_fleet(50_000, lease_seconds=6))
    record_result = table.begin_measurement("50,000 expire at once: CPU time", "ms", server.name)
    initial_cpu_seconds = server.get_cpu_seconds()
    for pod in server.fleet[-20:]:
        server.wait_for_path(f"/eureka/apps/{pod.app}", should_exist=False, poll_interval=0.2)
    record_result((server.get_cpu_seconds() - initial_cpu_seconds) * 1000)
    server.fleet = []
    server.wait_for_path("/eureka/apps/SERVICE-0", should_exist=False)


def benchmark_extreme_fleets(launchers: Sequence[ServerLauncher]) -> Iterator[Table]:
    scenarios = [
        (Table("One app of 50,000"), make_fleet(50_000, instances_per_app=50_000)),
        (Table("50,000 apps of one"), make_fleet(50_000, instances_per_app=1)),
        (Table("10,000 with 4 KB of metadata"), make_fleet(10_000, metadata_bytes=3700)),
    ]
    event_table = Table("Mass events")
    for start_server in launchers:
        with start_server(*SHORT_DELTA_SETTINGS, *FAST_EVICTION_SETTINGS) as server:
            server.replace_fleet(make_fleet(100))
            for route in routes.HEARTBEATS, routes.ONE_APP, routes.REGISTRATIONS:
                Load(route.build_requests(server.fleet)).warm_up_server(server)
            for table, fleet in scenarios:
                server.replace_fleet(fleet)
                measure_read_after_write(server, table)
                for route in routes.HEARTBEATS, routes.ONE_APP, routes.REGISTRATIONS:
                    route.measure_throughput(server, table, should_warm_up=False)
            measure_mass_registration(server, event_table)
            measure_mass_expiry(server, event_table)
    yield from (*(table for table, _ in scenarios), event_table)
