"""Benchmarks deltas for callers that send back their cursor cookie."""

import itertools
import random
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from benchmark import routes
from benchmark.fleet import make_fleet
from benchmark.launchers import ServerLauncher, start_eurekapeer, start_mesh, start_nginx
from benchmark.load import Load, run_at_rate
from benchmark.report import Table
from benchmark.server import Server
from benchmark.steady_state import DELTA_RETENTION, simulate_clients

DELTA_PATH = "/eureka/apps/delta"
SAMPLE_RATE = 20  # Cookies per second.


def fetch_cookie_and_delta(
    server: Server, cookie: str = "", path: str = DELTA_PATH
) -> tuple[str, bytes]:
    response, body = server.send_request("GET", path, headers={"Cookie": cookie})
    return response.getheader("Set-Cookie", "").partition(";")[0], body


def measure_delta_size(server: Server) -> float:
    """Returns the mean delta size in kB for a caller that fetches from `server` every second."""
    cookie, sizes = "", []
    for _ in range(15):
        cookie, body = fetch_cookie_and_delta(server, cookie)
        sizes.append(len(body))
        time.sleep(1)
    return statistics.mean(sizes[3:]) / 1000


def measure_moving_callers(table: Table) -> None:
    """Measures three callers that fetch every second while each peer receives 20/3 changes/s."""
    with start_mesh(start_eurekapeer) as peers:
        fleet = make_fleet(10_000)
        peers[0].replace_fleet(fleet)
        for peer in peers:  # A delta request before any full list would start the restart wait.
            peer.wait_for_path("/eureka/apps")
        writers = [peer.clone_client() for peer in peers]
        # Each function maps a second to the index of a peer, or to None to skip that fetch.
        callers: dict[str, Callable[[int], int | None]] = {
            "A caller that stays on one peer": lambda _: 0,
            "A caller behind round robin": lambda second: second % 3,
            "A caller that pauses for one second in ten": lambda second: (
                None if second % 10 == 9 else 0
            ),
        }
        cookies = dict.fromkeys(callers, "")
        sizes: dict[str, list[int]] = {title: [] for title in callers}
        with run_at_rate(
            20, lambda index: writers[index % 3].register_pod(fleet[index], mark=str(index))
        ):
            for second in range(40):
                time.sleep(1)
                for title, select_peer in callers.items():
                    if (peer_index := select_peer(second)) is None:
                        continue
                    cookie, body = fetch_cookie_and_delta(peers[peer_index], cookies[title])
                    if not cookie:  # The server requires a full fetch.
                        cookie, body = fetch_cookie_and_delta(
                            peers[peer_index], cookies[title], "/eureka/apps"
                        )
                    cookies[title] = cookie
                    if second >= 10:
                        sizes[title].append(len(body))
        for title, caller_sizes in sizes.items():
            table.begin_measurement(title, "kB", peers[0].name)(
                statistics.mean(caller_sizes) / 1000
            )


@dataclass
class CursorLoad(Load):
    """Assembles new cursors for each round, because the cursors of real callers advance."""

    # Fetch intervals in seconds. Each cursor uses a random element of `intervals`.
    intervals: Sequence[int] = field(default_factory=list)
    # Cookies sampled at `SAMPLE_RATE`, oldest first.
    sampled_cookies: Sequence[str] = field(default_factory=list)

    def regenerate_requests(self) -> None:
        samples = [cookie.split(".") for cookie in self.sampled_cookies[-50 * SAMPLE_RATE :]]
        self.requests = []
        for _ in range(2000):
            step = random.choice(self.intervals) * SAMPLE_RATE
            last_index = -1 - random.randrange(step - SAMPLE_RATE // 2)
            # A cookie consists of the timeline field and five fields for each of three replies.
            replies = (samples[last_index - age * step][-5:] for age in (2, 1, 0))
            cookie = ".".join(itertools.chain(samples[-1][:1], *replies))
            self.requests.append(f"GET {DELTA_PATH}\t{cookie}")

    def run_round(self, server: Server, connection_count: int, seconds: int) -> tuple[float, float]:
        self.regenerate_requests()
        return super().run_round(server, connection_count, seconds)


def measure_cursor_rate(
    server: Server,
    table: Table,
    title: str,
    intervals: Sequence[int],
    sampled_cookies: Sequence[str],
) -> None:
    load = CursorLoad([], intervals=intervals, sampled_cookies=sampled_cookies)
    table.begin_measurement(title, "/s", server.name)(load.measure_rate(server))
    load.regenerate_requests()
    cookies = [request.partition("\t")[2] for request in load.requests[:200]]
    mean_bytes = statistics.mean(
        len(fetch_cookie_and_delta(server, cookie)[1]) for cookie in cookies
    )
    with start_nginx(random.randbytes(round(mean_bytes)), None) as nginx_server:
        table.begin_measurement(title, "/s", nginx_server.name)(load.measure_rate(nginx_server))
    table.begin_measurement(f"{title}: mean size", "kB", server.name)(mean_bytes / 1000)


def benchmark_deltas(launchers: Sequence[ServerLauncher]) -> Iterator[Table]:
    table = Table("Deltas")
    measure_moving_callers(table)
    with ExitStack() as stack:
        changing_server = stack.enter_context(start_eurekapeer())
        changing_server.replace_fleet(make_fleet(10_000))
        changing_server.fetch_verified_list()
        stack.enter_context(routes.generate_changes(changing_server))
        sampler, sampled_cookies = changing_server.clone_client(), [""]
        stack.enter_context(
            run_at_rate(
                SAMPLE_RATE,
                lambda _: sampled_cookies.append(
                    fetch_cookie_and_delta(sampler, sampled_cookies[-1])[0]
                ),
            )
        )
        with ExitStack() as rollout_stack:
            servers = [rollout_stack.enter_context(start_server()) for start_server in launchers]
            for server in servers:
                server.replace_fleet(make_fleet(20_000))
                server.fetch_verified_list()
                rollout_stack.enter_context(simulate_clients([server], replacement_ratio=0.05))
            # Wait until the initial registrations have expired from the stock server's delta too.
            time.sleep(DELTA_RETENTION + 30)
            for server in servers:
                title = "One while 20,000 are replaced in 10 minutes"
                table.begin_measurement(title, "kB", server.name)(measure_delta_size(server))
        measure_cursor_rate(
            changing_server, table, "Under 20 changes/s, callers at 1 s", [1], sampled_cookies
        )
        measure_cursor_rate(
            changing_server, table, "The same at 1, 2, 5 and 10 s", [1, 2, 5, 10], sampled_cookies
        )
    yield table
