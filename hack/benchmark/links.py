"""Benchmarks links and views."""

import base64
import itertools
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchmark import routes
from benchmark.fleet import make_fleet
from benchmark.launchers import ServerLauncher, start_eurekapeer
from benchmark.load import Load, compute_p99_ms, run_at_rate
from benchmark.report import Table
from benchmark.server import PASSWORD, Server, validate_instance_ids

VIEW_COUNT = 100
SERVER_NAME = "eurekapeer"


def measure_millicores(server: Server, seconds: float) -> float:
    initial_cpu_seconds = server.get_cpu_seconds()
    time.sleep(seconds)
    return (server.get_cpu_seconds() - initial_cpu_seconds) / seconds * 1000


def benchmark_link(table: Table) -> None:
    with start_eurekapeer() as remote_server, start_eurekapeer() as unlinked_server:
        remote_server.replace_fleet(make_fleet(10_000))
        url = f"http://user:{PASSWORD}@127.0.0.1:{remote_server.port}/eureka/"
        with start_eurekapeer(f"--eurekapeer.links.far.url={url}") as local_server:
            local_server.wait_for_path(remote_server.fleet[0].path)
            time.sleep(5)
            record_idle_cost = table.begin_measurement(
                "An idle link, over a peer with none", "millicores", SERVER_NAME
            )
            record_idle_cost(
                measure_millicores(local_server, 20) - measure_millicores(unlinked_server, 20)
            )
            record_delay, delays = (
                table.begin_measurement("A change crossing a link, p99", "ms", SERVER_NAME),
                [],
            )
            for index, pod in enumerate(make_fleet(300)):
                time.sleep(random.random() / 4)
                start_time = time.perf_counter()
                remote_server.register_pod(replace(pod, app=f"NEW-{index}"))
                local_server.wait_for_path(f"/eureka/apps/NEW-{index}", poll_interval=0.002)
                delays.append(time.perf_counter() - start_time)
            record_delay(compute_p99_ms(delays))


def build_login_headers(index: int) -> dict[str, str]:
    return {"Authorization": "Basic " + base64.b64encode(f"u{index}:x".encode()).decode()}


def build_read_patterns(index: int) -> str:
    """Returns the app patterns of login `index`: ten common ones, and five from `5 * index`."""
    return ",".join(f"SERVICE-{app}" for app in [*range(10), *range(5 * index, 5 * index + 5)])


def benchmark_views(table: Table) -> None:
    settings = [
        f"--eurekapeer.auth.users.u{index}.{setting}"
        for index in range(VIEW_COUNT)
        for setting in ("password=x", "role=reader", f"reads={build_read_patterns(index)}")
    ]
    with start_eurekapeer(*settings) as server:
        server.replace_fleet(make_fleet(10_000))
        server.fetch_verified_list()
        write_load = Load(
            [
                routes.build_registration_request(pod, variant)
                for variant in (0, 1)
                for pod in server.fleet
            ]
        )

        initial_megabytes, served_bytes = server.get_resident_megabytes(), 0
        for index in range(VIEW_COUNT):
            response = server.fetch_body("GET", "/eureka/apps", headers=build_login_headers(index))
            apps = build_read_patterns(index).split(",")
            validate_instance_ids((pod for pod in server.fleet if pod.app in apps), response)
            served_bytes += len(response)
        table.begin_measurement("Memory for 100 views", "MB", SERVER_NAME)(
            server.get_resident_megabytes() - initial_megabytes
        )
        table.begin_measurement("Their gzipped lists", "MB", SERVER_NAME)(served_bytes / 1e6)
        for title, headers in ("without a view", {}), ("through a view", build_login_headers(0)):
            load = Load(["GET /eureka/apps/SERVICE-0"], headers)
            table.begin_measurement(f"One app {title}", "/s", SERVER_NAME)(
                load.measure_rate(server)
            )

        reader, login_indexes = server.clone_client(), itertools.cycle(range(VIEW_COUNT))
        with run_at_rate(
            VIEW_COUNT,
            lambda _: reader.fetch_body(
                "GET", "/eureka/apps/SERVICE-0", headers=build_login_headers(next(login_indexes))
            ),
        ):
            table.begin_measurement(
                "Registrations, each view read every second", "/s", SERVER_NAME
            )(write_load.measure_rate(server))
    with start_eurekapeer(*settings) as server:
        server.replace_fleet(make_fleet(10_000))
        write_load = Load(
            [
                routes.build_registration_request(pod, variant)
                for variant in (0, 1)
                for pod in server.fleet
            ]
        )
        table.begin_measurement("Registrations with no view", "/s", SERVER_NAME)(
            write_load.measure_rate(server)
        )


def benchmark_links_and_views(_launchers: Sequence[ServerLauncher]) -> Iterator[Table]:
    table = Table("Links and views")
    benchmark_views(table)
    benchmark_link(table)
    yield table
