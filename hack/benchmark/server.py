"""HTTP client and process metrics for a running server under test."""

import base64
import gzip
import http.client
import json
import os
import re
import ssl
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from benchmark.fleet import Pod, encode_batch, split_into_batches

PASSWORD = "benchmark"
HEADERS = {
    "Accept": "application/json",
    "Accept-Encoding": "gzip",
    "Content-Type": "application/json",
    "Authorization": "Basic " + base64.b64encode(f"user:{PASSWORD}".encode()).decode(),
}


class ResponseError(Exception):
    pass


def decompress_body(response: bytes) -> bytes:
    return gzip.decompress(response) if response.startswith(b"\x1f\x8b") else response


def validate_instance_ids(pods: Iterable[Pod], response: bytes) -> None:
    """Raises `ResponseError` unless `response`, in any list format, contains exactly `pods`."""
    listed_ids = sorted(re.findall(rb'instanceId(?:":"|>)([^"<\s]+)', decompress_body(response)))
    expected_ids = sorted(pod.id.encode() for pod in pods)
    if listed_ids != expected_ids:
        raise ResponseError(
            f"instance ID mismatch: got {len(listed_ids)} IDs, expected {len(expected_ids)}; "
            f"first missing: {sorted(set(expected_ids) - set(listed_ids))[:3]}, "
            f"first unexpected: {sorted(set(listed_ids) - set(expected_ids))[:3]}"
        )


@dataclass
class Server:
    name: str
    port: int
    pid: int
    certificate: Path | None = None
    startup_seconds: float = 0
    fleet: list[Pod] = field(default_factory=list)

    @property
    def url(self) -> str:
        return f"{'https' if self.certificate else 'http'}://127.0.0.1:{self.port}/"

    @cached_property
    def connection(self) -> http.client.HTTPConnection:
        if not self.certificate:
            return http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        tls_context = ssl.create_default_context(cafile=self.certificate)
        return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=300, context=tls_context)

    def clone_client(self) -> Server:
        """Returns a client for the same server with a separate connection."""
        return replace(self)

    def send_request(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> tuple[http.client.HTTPResponse, bytes]:
        try:
            self.connection.request(method, path, body, {**HEADERS, **(headers or {})})
            response = self.connection.getresponse()
            content = response.read()
        except OSError:
            self.connection.close()
            raise
        if response.status >= 300:
            raise ResponseError(f"{self.name}: {method} {path} returned status {response.status}")
        return response, content

    def fetch_body(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> bytes:
        return self.send_request(method, path, body, headers)[1]

    def is_available(self, path: str) -> bool:
        try:
            self.fetch_body("GET", path)
        except OSError, ResponseError:
            return False
        return True

    def wait_for_path(
        self, path: str, should_exist: bool = True, poll_interval: float = 0.001
    ) -> None:
        timeout_seconds = 300
        deadline = time.monotonic() + timeout_seconds
        while self.is_available(path) != should_exist:
            if time.monotonic() > deadline:
                raise ResponseError(
                    f"{self.name}: timed out waiting for {path} ({should_exist=}) "
                    f"after {timeout_seconds} s"
                )
            time.sleep(poll_interval)

    def register_pod(self, pod: Pod, **metadata: str) -> None:
        self.fetch_body("POST", f"/eureka/apps/{pod.app}", pod.encode_registration(**metadata))

    def send_batches(self, action: str, pods: list[Pod]) -> set[int]:
        """Sends `action` for `pods` in batches, and returns the set of status codes."""
        status_codes = set()
        for batch_pods in split_into_batches(pods):
            response = self.fetch_body(
                "POST", "/eureka/peerreplication/batch", encode_batch(action, batch_pods)
            )
            status_codes |= {
                item_response["statusCode"]
                for item_response in json.loads(decompress_body(response))["responseList"]
            }
        return status_codes

    def replace_fleet(self, fleet: list[Pod]) -> None:
        """Cancels the registered instances and registers `fleet`."""
        status_codes = self.send_batches("Cancel", self.fleet)
        status_codes |= self.send_batches("Register", fleet)
        if status_codes - {200}:
            raise ResponseError(f"{self.name}: batch status codes are {status_codes}, expected 200")
        self.fleet = fleet

    def fetch_verified_list(self, headers: Mapping[str, str] | None = None) -> bytes:
        response = self.fetch_body("GET", "/eureka/apps", headers=headers)
        validate_instance_ids(self.fleet, response)
        return response

    def get_resident_megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    def get_cpu_seconds(self) -> float:
        # The clock ID that clock_getcpuclockid(3) returns for `pid`.
        return time.clock_gettime(~self.pid << 3 | 2)
