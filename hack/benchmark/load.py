"""Load generators: maximum throughput with wrk, or a fixed request rate."""

import itertools
import operator
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from benchmark.server import HEADERS, ResponseError, Server

MAX_ROUND_COUNT = 30
# If `WARM_UP_ROUND_SECONDS` were lower, a pause in JIT compilation could end the warm-up early.
WARM_UP_ROUND_SECONDS = 10


def build_wrk_command(
    server: Server, script: str, connection_count: int, seconds: int, headers: Mapping[str, str]
) -> list[str]:
    """Returns the wrk command line, to which the caller appends the arguments of `script`."""
    return [
        *("wrk", "-t1", f"-c{connection_count}", f"-d{seconds}s", "--timeout", "300s"),
        *("-s", str(Path(__file__).with_name(script))),
        *(f"-H{name}: {value}" for name, value in {**HEADERS, **headers}.items()),
        *(server.url, "--"),
    ]


@dataclass
class Load:
    requests: list[str]  # Lines for requests.lua, sent in round-robin order.
    headers: Mapping[str, str] = field(default_factory=dict)
    connection_count: int = 32
    min_response_bytes: int = 0  # Lower bound on the mean response size.
    max_failure_ratio: float = 0  # Tolerated fraction of failed requests.
    sent_count: int = 0

    @contextmanager
    def prepare_command(
        self, server: Server, connection_count: int, seconds: int
    ) -> Iterator[list[str]]:
        with tempfile.NamedTemporaryFile("w") as request_file:
            request_file.write("\n".join(self.requests))
            request_file.flush()
            command = build_wrk_command(
                server, "requests.lua", connection_count, seconds, self.headers
            )
            yield [*command, request_file.name, str(self.sent_count)]

    def run_round(self, server: Server, connection_count: int, seconds: int) -> tuple[float, float]:
        """Returns the response count and the elapsed seconds."""
        with self.prepare_command(server, connection_count, seconds) as command:
            output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        response_count, elapsed_seconds, total_bytes, error_count = map(
            float, output.splitlines()[-1].split()
        )
        if (
            error_count > self.max_failure_ratio * response_count
            or total_bytes < response_count * self.min_response_bytes
        ):
            raise ResponseError(
                f"{server.name}: {error_count:.0f} failures and {total_bytes:.0f} bytes in "
                f"{response_count:.0f} responses ({self.max_failure_ratio=}, "
                f"{self.min_response_bytes=}): {output}"
            )
        self.sent_count += int(response_count)
        print(".", end="", file=sys.stderr, flush=True)
        return response_count, elapsed_seconds

    def measure_best_rate(
        self, server: Server, connection_count: int, max_plateau_rounds: int
    ) -> float:
        best_rate, plateau_rounds, seconds = 0.0, 0, 1 if connection_count < 1000 else 3
        for _ in range(MAX_ROUND_COUNT):
            response_count, elapsed_seconds = self.run_round(server, connection_count, seconds)
            # `response_count` is too low for a reliable rate.
            if response_count < 3 * connection_count and seconds < 8:
                seconds *= 3
                continue
            plateau_rounds = (
                plateau_rounds + 1 if response_count / elapsed_seconds <= best_rate * 1.03 else 0
            )
            best_rate = max(best_rate, response_count / elapsed_seconds)
            if plateau_rounds >= max_plateau_rounds or seconds > 3:
                break
        return best_rate

    def warm_up_server(self, server: Server) -> None:
        """Warms up over one connection, as many busy threads would starve Java's JIT compiler."""
        best_rate = 0.0
        for _ in range(MAX_ROUND_COUNT if server.name == "stock" else 0):
            rate = operator.truediv(*self.run_round(server, 1, WARM_UP_ROUND_SECONDS))
            if rate <= best_rate * 1.02:
                return
            best_rate = rate

    def measure_rate(self, server: Server) -> float:
        """Repeats rounds until the rate stops improving. Returns the best rate per second."""
        return self.measure_best_rate(
            server, self.connection_count, max_plateau_rounds=2 if server.name == "stock" else 1
        )


@contextmanager
def run_at_rate(rate_per_second: float, run_step: Callable[[int], object]) -> Iterator[list[float]]:
    """Calls `run_step` at `rate_per_second` on a thread.

    Yields each call's latency from its scheduled time to its completion.
    """
    delays: list[float] = []
    stop_event = threading.Event()

    def run_schedule() -> None:
        start_time = time.perf_counter()
        for index in itertools.count():
            scheduled_time = start_time + index / rate_per_second
            if stop_event.wait(max(scheduled_time - time.perf_counter(), 0)):
                return
            run_step(index)
            delays.append(time.perf_counter() - scheduled_time)

    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(run_schedule)
        try:
            yield delays
        finally:
            stop_event.set()
        future.result()


def compute_p99_ms(durations: Iterable[float]) -> float:
    sorted_durations = sorted(durations)
    return sorted_durations[len(sorted_durations) * 99 // 100] * 1000
