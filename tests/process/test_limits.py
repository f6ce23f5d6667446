"""Exceeding a limit gives an error that names the limit, and the registry keeps serving."""

import gzip
import json
import re
import resource
import socket
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from support.eureka import make_instance
from support.polling import wait_until
from support.processes import (
    BUILD_DIRECTORY,
    NO_PEER_WAIT,
    NO_RESTART_WAIT,
    make_peers_setting,
    make_service_url,
)
from support.sockets import (
    POST_HEADERS,
    get_readable_connections,
    open_connection,
    parse_status_codes,
    read_until_eof,
    run_mock_server,
)

MEGABYTE = 1 << 20
HEALTH_REQUEST = b"GET /actuator/health HTTP/1.1\r\n\r\n"


@pytest.fixture
def start_limited_registry(start_registry):
    """Starts a registry with RLIMIT_DATA 256 MB above its usage, and RLIMIT_CPU of 20 s."""

    def start_registry_with_limits(*arguments):
        # AddressSanitizer's default quarantine of freed memory would reach RLIMIT_DATA.
        registry = start_registry(*arguments, env={"ASAN_OPTIONS": "quarantine_size_mb=8"})
        pid = registry.popen.pid
        data_kilobytes = re.search(r"VmData:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
        resource.prlimit(
            pid, resource.RLIMIT_DATA, [int(data_kilobytes) * 1024 + 256 * MEGABYTE] * 2
        )
        if BUILD_DIRECTORY.name != "threads":  # ThreadSanitizer dominates the CPU time.
            resource.prlimit(pid, resource.RLIMIT_CPU, (20, 20))
        registry.register_instance(id="baseline")
        return registry

    return start_registry_with_limits


def is_serving(registry):
    return registry.send_heartbeat(id="baseline") == 200 and registry.get_statuses() == {
        "baseline": "UP"
    }


def count_open_files(registry):
    return len(list(Path(f"/proc/{registry.popen.pid}/fd").iterdir()))


def build_post_request(body, path=b"apps/ORDERS", body_format=b"json"):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = POST_HEADERS.replace(b"apps/ORDERS", path).replace(b"json", body_format)
    return headers + b"Connection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


def build_registration_request(**fields):
    return build_post_request({"instance": make_instance(**fields)})


def build_batch_request(tasks):
    return build_post_request({"replicationList": tasks}, b"peerreplication/batch")


REJECTED_REQUESTS = {
    "not HTTP": (b"\x16\x03\x01 hello\r\n\r\n", 400, "malformed HTTP request"),
    "long URL": (b"GET /" + b"a" * 100_000 + b" HTTP/1.1\r\n\r\n", 431, "header-bytes"),
    "oversized headers": (POST_HEADERS + b"A: b\r\n" * 100_000, 431, "header-bytes"),
    "oversized body": (POST_HEADERS + b"Content-Length: 99999999999\r\n\r\n", 413, "body-bytes"),
    "oversized chunk": (
        POST_HEADERS + b"Transfer-Encoding: chunked\r\n\r\nfffffff\r\n",
        413,
        "body-bytes",
    ),
    "deep JSON": (build_post_request(b"[" * 100_000 + b"]" * 100_000), 413, "nesting"),
    "deep XML": (
        build_post_request(b"<a>" * 30_000 + b"</a>" * 30_000, body_format=b"xml"),
        413,
        "nesting",
    ),
    "oversized metadata": (
        build_registration_request(metadata={"a": "x" * 300_000}),
        413,
        "instance-bytes",
    ),
    "long id": (build_registration_request(id="x" * 1025), 413, "name-bytes"),
    "long key": (build_registration_request(metadata={"x" * 60_000: ""}), 413, "name-bytes"),
    "many VIPs": (
        build_registration_request(vipAddress=",".join(map(str, range(40_000)))),
        413,
        "vips",
    ),
    "long batch": (build_batch_request([{}] * 200_000), 413, "batch-items"),
    "oversized batch item": (
        build_batch_request(
            [{"action": "Register", "instanceInfo": make_instance(metadata={"a": "x" * 300_000})}]
        ),
        200,
        '"statusCode":400',
    ),
    "long filter": (
        b"GET /eurekapeer/v1/events?apps=" + b"a," * 101 + b" HTTP/1.0\r\n\r\n",
        400,
        "parameter 'apps' has 101 items",
    ),
}


@pytest.mark.parametrize("case", REJECTED_REQUESTS)
def test_request_over_limit_is_rejected(start_limited_registry, case):
    request, expected_status, expected_error = REJECTED_REQUESTS[case]
    registry = start_limited_registry()
    with open_connection(registry) as connection:
        connection.sendall(request)
        response = read_until_eof(connection)
    assert (parse_status_codes(response), expected_error.encode() in response) == (
        [expected_status],
        True,
    ), response
    assert is_serving(registry)


@pytest.mark.parametrize("body_format", [b"json", b"xml"])
def test_nesting_is_parsed_up_to_limit(start_limited_registry, body_format):
    registry = start_limited_registry("--eurekapeer.limits.nesting=5")
    for depth, expected_status in (5, 400), (6, 413):
        prefix, suffix = (b'{"a":', b"}") if body_format == b"json" else (b"<a>", b"</a>")
        with open_connection(registry) as connection:
            connection.sendall(
                build_post_request(prefix * depth + b"1" + suffix * depth, body_format=body_format)
            )
            assert parse_status_codes(read_until_eof(connection)) == [expected_status]


def test_full_registry_rejects_new_instances_and_updates_existing_ones(start_limited_registry):
    registry = start_limited_registry("--eurekapeer.limits.instances=1")
    response = registry.send_request("POST", "apps/ORDERS", json={"instance": make_instance()})
    assert (response.status_code, "eurekapeer.limits.instances" in response.text) == (429, True)
    registry.register_instance(id="baseline", status="DOWN")
    assert (registry.send_heartbeat(id="baseline"), registry.get_statuses()) == (
        200,
        {"baseline": "DOWN"},
    )


def test_metadata_edit_cannot_exceed_instance_size_limit(start_limited_registry):
    registry = start_limited_registry("--eurekapeer.limits.instance-bytes=1000")
    edits = [f"/metadata?{key}={'x' * 600}" for key in "ab"]
    assert [
        registry.send_instance_request("PUT", "ORDERS", "baseline", edit) for edit in edits
    ] == [200, 413]


def test_buffer_limit_applies_only_to_large_bodies(start_limited_registry):
    registry = start_limited_registry(f"--eurekapeer.limits.buffered-bytes={3 * MEGABYTE}")
    incomplete_request = build_post_request(b" " * 2 * MEGABYTE)[:-1]
    with ExitStack() as connections:
        senders = [connections.enter_context(open_connection(registry)) for _ in range(150)]
        for sender in senders:
            sender.sendall(incomplete_request)
        # Only one body fits in `buffered-bytes`. Reads are concurrent, so it may be any sender's.
        wait_until(lambda: len(get_readable_connections(senders)) >= len(senders) - 1)
        assert all(
            b"buffered-bytes" in read_until_eof(sender)
            for sender in get_readable_connections(senders)
        )
        registry.register_instance(id="baseline")
    wait_until(lambda: registry.register_instances(1000))


def test_stalled_request_is_disconnected(start_limited_registry):
    with open_connection(
        start_limited_registry("--eurekapeer.limits.transfer-time=500ms")
    ) as connection:
        connection.sendall(POST_HEADERS)
        assert read_until_eof(connection) == b""


@contextmanager
def open_stalled_reader(registry):
    with socket.socket() as reader:
        reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        reader.connect(("127.0.0.1", registry.port))
        reader.sendall(b"GET /eureka/apps HTTP/1.1\r\n\r\n")
        assert parse_status_codes(reader.recv(100)) == [200]
        yield reader


def test_stalled_reader_is_disconnected(start_limited_registry):
    registry = start_limited_registry("--eurekapeer.limits.transfer-time=2s")
    registry.register_instances(1000)
    with open_stalled_reader(registry) as reader:
        initial_file_count = count_open_files(registry)
        wait_until(lambda: count_open_files(registry) < initial_file_count)
        assert b"</applications>" not in read_until_eof(reader)


def test_readers_over_stalled_bytes_limit_are_disconnected(start_limited_registry):
    registry = start_limited_registry(f"--eurekapeer.limits.stalled-bytes={MEGABYTE}")
    initial_file_count = count_open_files(registry)
    with ExitStack() as stack:
        for version in range(5):
            registry.register_instances(2000, metadata={"version": str(version)})
            stack.enter_context(open_stalled_reader(registry))
        wait_until(lambda: count_open_files(registry) <= initial_file_count + 2)
        assert len(registry.get_instances()) == 2001


def test_repeated_edits_of_large_instance_use_bounded_memory(start_limited_registry):
    registry = start_limited_registry()
    registry.register_instance(metadata={"blob": "x" * 250_000})
    for index in range(1500):  # The loop exceeds RLIMIT_DATA if every version is retained.
        assert (
            registry.send_instance_request("PUT", "ORDERS", "orders-1", f"/metadata?n={index}")
            == 200
        )


def test_login_over_quota_is_rejected(start_registry):
    user_prefix = "--eurekapeer.auth.users.team."
    settings = (
        f"{user_prefix}password=p",
        f"{user_prefix}max-instances=1",
        "--server.address=127.0.0.1",
    )
    registry = start_registry(*settings, auth=("team", "p"))
    registry.register_instance(id="first")
    response = registry.send_request(
        "POST", "apps/ORDERS", json={"instance": make_instance(id="second")}
    )
    assert (response.status_code, "users.team.max-instances" in response.text) == (429, True)


def send_raw_request(registry, request=HEALTH_REQUEST):
    with open_connection(registry) as connection:
        connection.sendall(request)
        return connection.recv(1000)


LIST_REQUEST = b"GET /eureka/apps HTTP/1.1\r\n\r\n"


def test_connection_limit_exempts_probes_and_evicts_idle_connections(start_limited_registry):
    registry = start_limited_registry("--eurekapeer.limits.connections=20")
    registry.session.close()
    with ExitStack() as connections:
        busy_connections = [connections.enter_context(open_connection(registry)) for _ in range(25)]
        for connection in busy_connections:
            connection.sendall(HEALTH_REQUEST[:-2])
        wait_until(
            lambda: b"eurekapeer.limits.connections" in send_raw_request(registry, LIST_REQUEST)
        )
        assert parse_status_codes(send_raw_request(registry)) == [200]
        for connection in busy_connections[:15]:
            connection.sendall(b"\r\n")
        wait_until(lambda: parse_status_codes(send_raw_request(registry, LIST_REQUEST)) == [200])
    wait_until(lambda: is_serving(registry))


def test_connection_limit_evicts_leaked_event_streams(start_limited_registry):
    registry = start_limited_registry("--eurekapeer.limits.connections=20")
    with ExitStack() as connections:
        for _ in range(20):
            listener = connections.enter_context(open_connection(registry))
            listener.sendall(b"GET /eurekapeer/v1/events HTTP/1.1\r\n\r\n")
        wait_until(lambda: parse_status_codes(send_raw_request(registry, LIST_REQUEST)) == [200])


def test_server_recovers_from_file_descriptor_exhaustion(start_limited_registry):
    registry = start_limited_registry()
    assert is_serving(registry)
    resource.prlimit(registry.popen.pid, resource.RLIMIT_NOFILE, (60, 60))
    with ExitStack() as connections:
        for _ in range(100):
            connections.enter_context(open_connection(registry))
        wait_until(lambda: count_open_files(registry) == 60)
        assert is_serving(registry)
    assert parse_status_codes(send_raw_request(registry)) == [200]


OK_HEADERS = b"HTTP/1.1 200 OK\r\nConnection: close\r\n"
GZIP_BOMB = gzip.compress(bytes(16 * MEGABYTE))
OVERSIZED_RESPONSES = {
    "content-length": [
        OK_HEADERS + b"Content-Length: 99999999999\r\n\r\n",
        *[bytes(MEGABYTE)] * 1000,
    ],
    "chunked": [
        OK_HEADERS + b"Transfer-Encoding: chunked\r\n\r\n",
        *[b"10000\r\n%s\r\n" % bytes(65536)] * 16_000,
    ],
    "gzip": [
        OK_HEADERS + b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(GZIP_BOMB),
        GZIP_BOMB,
    ],
}


@pytest.mark.parametrize("case", OVERSIZED_RESPONSES)
def test_peer_and_region_responses_are_size_limited(start_limited_registry, case):
    with run_mock_server(*OVERSIZED_RESPONSES[case]) as (port, _):
        registry = start_limited_registry(
            f"--eurekapeer.limits.reply-bytes={MEGABYTE}",
            f"--eureka.server.remote-region-urls-with-name.east={make_service_url(port)}",
            *(make_peers_setting(port), NO_PEER_WAIT, NO_RESTART_WAIT),
        )
        wait_until(lambda: "too large" in registry.get_peer(port)["error"])
        wait_until(lambda: re.search("region east.*too large", registry.read_log()))
        assert is_serving(registry)
