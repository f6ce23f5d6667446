"""Times each feature once through each user-facing interface."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmark.fleet import make_fleet
from benchmark.launchers import ServerLauncher, start_eurekapeer
from benchmark.report import Table
from benchmark.server import PASSWORD, Server

# Pairs of `instance_count` and `instances_per_app`. No other benchmark uses these sizes.
SIZES = [(37, 5), (173_000, 130)]


def measure_median_ms(operation: Callable[[], object], repeat_count: int = 1) -> float:
    def measure_duration_ms() -> float:
        start_time = time.perf_counter()
        operation()
        return (time.perf_counter() - start_time) * 1000

    return statistics.median(measure_duration_ms() for _ in range(repeat_count))


def get_service_url(server: Server) -> str:
    return f"http://user:{PASSWORD}@127.0.0.1:{server.port}/eureka/"


def run_eurekactl(server: Server, *arguments: str) -> None:
    program = Path(os.environ["BUILD_DIR"]) / "bin/eurekactl"
    subprocess.run(
        [program, "--url", get_service_url(server), *arguments], check=True, capture_output=True
    )


def time_features(instance_count: int, instances_per_app: int) -> Table:
    table = Table(f"{instance_count:,} instances")

    def measure_operation(
        title: str, operation: Callable[[], object], repeat_count: int = 1
    ) -> None:
        table.begin_measurement(title, "ms", "eurekapeer")(
            measure_median_ms(operation, repeat_count)
        )

    fleet = make_fleet(instance_count, instances_per_app)
    pod, last_pod = fleet[0], max(fleet, key=lambda pod: (pod.app, pod.id))
    viewer_headers = {"Authorization": "Basic dmlld2VyOng="}
    user_settings = [
        f"--eurekapeer.auth.users.viewer.{setting}"
        for setting in ("password=x", "role=reader", "reads=SERVICE-1*")
    ]
    with start_eurekapeer(*user_settings) as server:
        server.replace_fleet(fleet)
        server.fetch_verified_list()
        pages = {
            "Dashboard: overview": "/",
            "Dashboard: instances that are not up": "/?view=instances&show=not-up",
            "Dashboard: search for an address": f"/?q={pod.ip}:8080",
            "Dashboard: search that all match": "/?q=service",
            "Dashboard: one instance": f"/?app={pod.app}&id={pod.id}",
            "Dashboard: changes": "/?view=changes",
            "Metrics": "/metrics",
        }
        for title, path in pages.items():
            measure_operation(title, partial(server.fetch_body, "GET", path), 5)
        measure_operation(
            "A view's first list",
            lambda: server.fetch_body("GET", "/eureka/apps", headers=viewer_headers),
        )
        commands = {
            "apps": ["apps"],
            "get APP": ["get", pod.app],
            "get APP ID": ["get", pod.app, pod.id],
            "drain APP ID": ["drain", pod.app, pod.id, "--wait=0"],
            "drain --host": ["drain", "--host", pod.ip, "--wait=0"],
            "undrain APP": ["undrain", pod.app],
            "callers": ["callers"],
        }
        for title, arguments in commands.items():
            measure_operation(f"eurekactl {title}", partial(run_eurekactl, server, *arguments))

        def start_linked_server() -> None:
            with start_eurekapeer(
                f"--eurekapeer.links.far.url={get_service_url(server)}",
                "--eurekapeer.links.far.max-bytes=1GB",
            ) as local_server:
                local_server.wait_for_path(last_pod.path, poll_interval=0.01)

        measure_operation("A start with a link, until it lists all", start_linked_server)
        for overridden_pod in fleet[: instance_count // 10]:
            server.fetch_body(
                "PUT", f"{overridden_pod.path}/status?value=OUT_OF_SERVICE&reason=timed"
            )
        measure_operation(
            "The state, with a tenth overridden",
            lambda: server.fetch_body("GET", "/eurekapeer/v1/state"),
            3,
        )
    return table


def benchmark_features(_launchers: Sequence[ServerLauncher]) -> Iterator[Table]:
    return (time_features(*fleet_size) for fleet_size in SIZES)
