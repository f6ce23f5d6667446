"""Starts the servers under test on `SERVER_CORE`. The load generator uses `LOAD_CORE`."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

from benchmark.server import PASSWORD, Server

ROOT = Path(__file__).resolve().parents[2]
SERVER_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]

# Command prefix for helper processes that must not take CPU time from the measured process.
IDLE_PRIORITY_PREFIX = ("chrt", "--idle", "0")


class ServerLauncher(Protocol):
    """Starts a server. eurekapeer and the stock server accept the same `settings`."""

    def __call__(
        self, *settings: str, port: int = 0, key_directory: Path | None = None
    ) -> AbstractContextManager[Server]: ...


_state_directory = tempfile.TemporaryDirectory()


def find_free_port() -> int:
    with socket.socket() as probe_socket:
        probe_socket.bind(("127.0.0.1", 0))
        return int(probe_socket.getsockname()[1])


@contextmanager
def run_child_process(command: Sequence[object], **env: str) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(
        [str(argument) for argument in command],
        env=os.environ | env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def run_server(
    name: str, port: int, key_directory: Path | None, command: Sequence[object], **env: str
) -> Iterator[Server]:
    start_time = time.perf_counter()
    with run_child_process(["taskset", "-c", SERVER_CORE, *command], **env) as process:
        server = Server(
            name, port, process.pid, key_directory and key_directory / "certificate.pem"
        )
        server.wait_for_path("/eureka/vips/none")
        server.startup_seconds = time.perf_counter() - start_time
        yield server


@contextmanager
def generate_tls_keys() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as directory:
        command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem"
        subject_options = "-subj /CN=benchmark -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(
            f"{command} {subject_options}".split(), cwd=directory, check=True, capture_output=True
        )
        yield Path(directory)


def build_tls_settings(key_directory: Path | None) -> list[str]:
    files = {"certificate": "certificate.pem", "certificate-private-key": "key.pem"}
    return (
        [f"--server.ssl.{key}={key_directory / file}" for key, file in files.items()]
        if key_directory
        else []
    )


def build_peer_setting(*ports: int) -> str:
    urls = ",".join(f"http://user:{PASSWORD}@127.0.0.1:{port}/eureka/" for port in ports)
    return f"--eureka.client.service-url.defaultZone={urls}"


def start_eurekapeer(
    *settings: str,
    port: int = 0,
    key_directory: Path | None = None,
    command_prefix: Sequence[str] = (),
) -> AbstractContextManager[Server]:
    port = port or find_free_port()
    command = [
        *(*command_prefix, Path(os.environ["BUILD_DIR"]) / "bin/eureka-registry"),
        f"--server.port={port}",
        "--server.address=127.0.0.1",
        f"--spring.security.user.password={PASSWORD}",
        "--eurekapeer.limits.idle-time=1h",
        f"--eurekapeer.state-dir={_state_directory.name}/{time.time_ns()}",
        *build_tls_settings(key_directory),
        *settings,
    ]
    return run_server("eurekapeer", port, key_directory, command)


def start_stock_server(
    *settings: str, port: int = 0, key_directory: Path | None = None
) -> AbstractContextManager[Server]:
    """Starts the stock server with no authentication, request log or keep-alive limit."""
    port = port or find_free_port()
    command = [
        *(ROOT / "hack/spring", "server", port),
        "--logging.level.root=ERROR",
        "--management.observations.enable.all=false",
        "--management.endpoints.web.exposure.include=prometheus",
        "--server.tomcat.max-keep-alive-requests=-1",
        "--server.tomcat.keep-alive-timeout=-1",
        "--server.tomcat.max-connections=20000",
        "--server.tomcat.accept-count=4096",
        "--eureka.server.use-read-only-response-cache=false",
        # Without `my-url`, the server treats any URL with its host name as its own, on any port.
        f"--eureka.server.my-url=http://localhost:{port}/eureka/",
        *build_tls_settings(key_directory),
        *settings,
    ]
    return run_server("stock", port, key_directory, command, JAVA_OPTS="")


@contextmanager
def start_mesh(start_server: ServerLauncher) -> Iterator[list[Server]]:
    """Starts three servers that are configured as peers of each other."""
    ports = [find_free_port() for _ in range(3)]
    with ExitStack() as stack:
        yield [
            stack.enter_context(
                start_server(build_peer_setting(*set(ports) - {own_port}), port=own_port)
            )
            for own_port in ports
        ]


@contextmanager
def start_nginx(response: bytes, key_directory: Path | None) -> Iterator[Server]:
    """Starts nginx, the throughput baseline, which serves `response` for every request."""
    port = find_free_port()
    tls_directives = (
        f"ssl; ssl_certificate {key_directory}/certificate.pem; "
        f"ssl_certificate_key {key_directory}/key.pem"
    )
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "reply").write_bytes(response)
        Path(directory, "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid;
            events {{ worker_connections 15000; }}
            http {{
              access_log off; keepalive_requests 1000000000; open_file_cache max=10;
              sendfile on; tcp_nopush on; ssl_protocols TLSv1.3;
              client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
              uwsgi_temp_path .; scgi_temp_path .;
              server {{
                listen 127.0.0.1:{port} backlog=4096 {tls_directives if key_directory else ""};
                root .; {"rewrite ^ /reply break" if response else "return 200"};
              }}
            }}""")
        command = ["/usr/sbin/nginx", "-p", directory, "-e", "stderr", "-c", "nginx.conf"]
        with run_server("nginx", port, key_directory, command) as server:
            yield server
