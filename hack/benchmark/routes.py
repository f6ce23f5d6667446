"""Measures the throughput of each route on a server with a registered fleet."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace

from benchmark.fleet import Pod, encode_batch, make_fleet, split_into_batches
from benchmark.launchers import start_nginx
from benchmark.load import Load, run_at_rate
from benchmark.report import Table
from benchmark.server import ResponseError, Server, decompress_body, validate_instance_ids

Fleet = list[Pod]
ResponseValidator = Callable[[Fleet, bytes], None]

XML_HEADERS = {"Accept": "application/xml"}
UNCOMPRESSED_HEADERS = {"Accept-Encoding": "identity"}

# `DELTA_RETENTION_SECONDS` is low so that the initial registrations expire from the delta before
# the measurement.
DELTA_RETENTION_SECONDS = 3


@contextmanager
def generate_changes(server: Server) -> Iterator[None]:
    """Re-registers 20 instances per second with changed metadata during the `with` block."""
    thread_client, fleet = server.clone_client(), server.fleet
    with run_at_rate(
        20,
        lambda index: thread_client.register_pod(fleet[index % len(fleet)], mark=str(time.time())),
    ):
        yield


@dataclass(frozen=True)
class Route:
    title: str
    build_requests: Callable[[Fleet], list[str]]
    # `validate_response` checks the first request's response, before and after the load.
    validate_response: ResponseValidator | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    connection_count: int = 32
    has_concurrent_writes: bool = False
    initial_delay_seconds: float = 0
    stock_path: str = ""  # The route's path on the stock server, if it differs.

    def fetch_sample(self, server: Server, request: str) -> bytes:
        method, path, body = (*request.split(" ", 2), "")[:3]
        response = server.fetch_body(method, path, body.encode(), self.headers)
        if self.validate_response:
            self.validate_response(server.fleet, response)
        return response

    def measure_throughput(
        self, server: Server, table: Table, should_warm_up: bool, target_ratio: float = 1
    ) -> None:
        requests = self.build_requests(server.fleet)
        if self.stock_path and server.name == "stock":
            requests = [f"GET {self.stock_path}"]
        record_result = table.begin_measurement(self.title, "/s", server.name, target_ratio)
        with generate_changes(server) if self.has_concurrent_writes else nullcontext():
            time.sleep(self.initial_delay_seconds)
            response = self.fetch_sample(server, requests[0])
            load = Load(requests, self.headers, self.connection_count, len(response) // 2)
            # With `self.connection_count` connections, a round would end with most bytes in flight.
            if len(response) > 2e6:
                load = replace(load, connection_count=4)
            if should_warm_up:
                load.warm_up_server(server)
            record_result(load.measure_rate(server))
            self.fetch_sample(server, requests[0])
        # nginx can neither vary its response nor serve a file for a POST.
        is_static = not self.has_concurrent_writes and (
            requests[0].startswith("GET") or not response
        )
        if is_static and server.name == "eurekapeer":
            with start_nginx(
                response, server.certificate and server.certificate.parent
            ) as nginx_server:
                table.begin_measurement(self.title, "/s", nginx_server.name)(
                    load.measure_rate(nginx_server)
                )


def make_per_pod_builder(build_request: Callable[[Pod], str]) -> Callable[[Fleet], list[str]]:
    return lambda fleet: list(dict.fromkeys(map(build_request, fleet)))


def make_single_path_builder(path: str) -> Callable[[Fleet], list[str]]:
    return lambda _: [f"GET {path}"]


def make_two_variant_builder(
    build_request: Callable[[Pod, int], str],
) -> Callable[[Fleet], list[str]]:
    """Builds two request variants for up to 30,000 pods, so that each request changes state."""
    return lambda fleet: [
        build_request(pod, variant) for variant in (0, 1) for pod in fleet[:30_000]
    ]


def build_registration_request(pod: Pod, variant: int = 0) -> str:
    return f"POST /eureka/apps/{pod.app} {pod.encode_registration(turn=str(variant)).decode()}"


def build_heartbeat_batches(fleet: Fleet) -> list[str]:
    route = "POST /eureka/peerreplication/batch"
    return [
        f"{route} {encode_batch('Heartbeat', pods).decode()}" for pods in split_into_batches(fleet)
    ]


def validate_first_app(fleet: Fleet, response: bytes) -> None:
    validate_instance_ids((pod for pod in fleet if pod.app == fleet[0].app), response)


def make_substring_validator(get_expected_text: Callable[[Fleet], str]) -> ResponseValidator:
    def validate_response(fleet: Fleet, response: bytes) -> None:
        if get_expected_text(fleet).encode() not in decompress_body(response):
            raise ResponseError(f"response does not contain {get_expected_text(fleet)}")

    return validate_response


def validate_heartbeat_batch(fleet: Fleet, response: bytes) -> None:
    success_count = decompress_body(response).count(b'"statusCode":200')
    expected_count = len(fleet[:250])
    if success_count != expected_count:
        raise ResponseError(
            f"heartbeat batch response has {success_count} items with status 200, "
            f"expected {expected_count}"
        )


HEARTBEATS = Route("Heartbeats", make_per_pod_builder(lambda pod: f"PUT {pod.heartbeat_path}"))
REGISTRATIONS = Route("Registrations", make_two_variant_builder(build_registration_request))
ONE_APP = Route(
    "One app", make_per_pod_builder(lambda pod: f"GET /eureka/apps/{pod.app}"), validate_first_app
)
FULL_LIST = Route(
    "Full list, gzipped", make_single_path_builder("/eureka/apps"), validate_instance_ids
)
CHANGING_LIST = replace(FULL_LIST, title="The same under 20 changes/s", has_concurrent_writes=True)
CHANGING_XML = replace(CHANGING_LIST, title="The same as XML", headers=XML_HEADERS)

# The read routes are first, because the stock server's throughput stays low after the write routes.
ALL_ROUTES = [
    HEARTBEATS,
    replace(HEARTBEATS, title="Heartbeats, a connection each", headers={"Connection": "close"}),
    replace(HEARTBEATS, title="Heartbeats on 10,000 connections", connection_count=10_000),
    Route("Batches of heartbeats from Java", build_heartbeat_batches, validate_heartbeat_batch),
    Route(
        "One instance",
        make_per_pod_builder(lambda pod: f"GET {pod.path}"),
        make_substring_validator(lambda fleet: fleet[0].id),
    ),
    ONE_APP,
    Route(
        "One VIP",
        make_per_pod_builder(lambda pod: f"GET /eureka/vips/{pod.app.lower()}"),
        validate_first_app,
    ),
    FULL_LIST,
    replace(FULL_LIST, title="Full list, without gzip", headers=UNCOMPRESSED_HEADERS),
    replace(FULL_LIST, title="Full list, compact", headers={"X-Eureka-Accept": "compact"}),
    Route(
        "Dashboard",
        make_single_path_builder("/"),
        make_substring_validator(lambda _: "SERVICE-0"),
        {"Accept": "text/html"},
    ),
    Route(
        "Metrics",
        make_single_path_builder("/metrics"),
        make_substring_validator(lambda _: "# TYPE"),
        {"Accept": "text/plain"},
        stock_path="/actuator/prometheus",
    ),
    Route(
        "Deltas under 20 changes/s",
        make_single_path_builder("/eureka/apps/delta"),
        make_substring_validator(lambda fleet: f"UP_{len(fleet)}_"),
        has_concurrent_writes=True,
        initial_delay_seconds=DELTA_RETENTION_SECONDS + 1,
    ),
    Route(
        "Metadata edits",
        make_two_variant_builder(lambda pod, variant: f"PUT {pod.path}/metadata?turn={variant}"),
    ),
    REGISTRATIONS,
    Route(
        "Overrides",
        make_two_variant_builder(
            lambda pod, variant: (
                f"PUT {pod.path}/status?value={('DOWN', 'OUT_OF_SERVICE')[variant]}"
            )
        ),
    ),
]

TLS_ROUTES = [
    replace(HEARTBEATS, title="Heartbeats over TLS"),
    replace(FULL_LIST, title="Full list over TLS"),
]


def measure_cancels(server: Server, table: Table, should_warm_up: bool) -> None:
    """Measures cancels of temporary instances, each of which must be registered first."""
    record_result = table.begin_measurement("Registrations and their cancels", "/s", server.name)
    temporary_pods = make_fleet(1000)
    requests = [
        *map(build_registration_request, temporary_pods),
        *(f"DELETE {pod.path}" for pod in temporary_pods),
    ]
    # `max_failure_ratio` is non-zero because a cancel can be processed before its registration.
    load = Load(requests, max_failure_ratio=0.02)
    if should_warm_up:
        load.warm_up_server(server)
    record_result(load.measure_rate(server))
    server.send_batches("Cancel", temporary_pods)
