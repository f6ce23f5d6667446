"""Runs the built executables as subprocesses on the loopback interface."""

import itertools
import os
import signal
import socket
import subprocess
from pathlib import Path

from support.eureka import EurekaClient
from support.polling import wait_until

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
BUILD_DIRECTORY = Path(os.environ.get("BUILD_DIR", REPOSITORY_ROOT / "build"))
REGISTRY_BINARY = BUILD_DIRECTORY / "bin" / "eureka-registry"

# `_port_cycle` starts at 20000, below the ephemeral range, so that no outgoing connection binds a
# port that a test is about to use.
_worker_index = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_port_cycle = itertools.cycle(range(20000 + _worker_index * 1000, 21000 + _worker_index * 1000))


def find_free_port():
    for port in itertools.islice(_port_cycle, 1000):
        with socket.socket() as probe_socket:
            try:
                probe_socket.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    raise AssertionError(f"no free port among the 1000 ports of pytest worker {_worker_index}")


def make_service_url(port, login=""):
    return f"http://{login}{'@' if login else ''}127.0.0.1:{port}/eureka/"


# Skips the startup wait for peers, for a server whose peers start later or never respond.
NO_PEER_WAIT = "--eurekapeer.peers.start-patience=0s"
NO_RESTART_WAIT = "--eureka.server.wait-time-in-ms-when-sync-empty=0"


def make_peers_setting(*ports, login=""):
    urls = ",".join(make_service_url(port, login) for port in ports)
    return f"--eureka.client.service-url.defaultZone={urls}"


class Process:
    """A restartable subprocess whose output is appended to `log_path`."""

    has_own_session = False

    def __init__(self, command, log_path, env=None, cwd=None):
        self.command = [str(argument) for argument in command]
        self.log_path = log_path
        self.env = {**os.environ, **(env or {})}
        self.cwd = cwd
        self.start()

    def start(self):
        with self.log_path.open("ab") as log_file:
            self.popen = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log_file,
                stderr=log_file,
                env=self.env,
                cwd=self.cwd,
                start_new_session=self.has_own_session,
            )

    def read_log(self):
        return self.log_path.read_text(errors="replace")

    def is_running(self):
        return self.popen.poll() is None

    def stop(self, signal_number=signal.SIGTERM):
        """Sends `signal_number`, waits for the process to exit and returns its exit code."""
        self.popen.send_signal(signal_number)
        self.popen.send_signal(signal.SIGCONT)
        return self.popen.wait(timeout=60)

    def kill(self):
        self.stop(signal.SIGKILL)

    def wait_until(self, condition, timeout):
        def check_condition():
            if not self.is_running():
                raise RuntimeError(f"{self.command[0]} exited:\n{self.read_log()[-3000:]}")
            return condition()

        return wait_until(check_condition, timeout, interval=0.02)

    def get_resident_megabytes(self):
        page_count = int(Path(f"/proc/{self.popen.pid}/statm").read_text().split()[1])
        return page_count * os.sysconf("SC_PAGE_SIZE") / 1e6


class Registry(Process, EurekaClient):
    # Linux schedules each session as one group, like a pod or the systemd unit. Without a separate
    # session, the threads that build lists would yield the CPU to every other test.
    has_own_session = True

    def __init__(
        self,
        arguments,
        directory,
        port,
        env=None,
        auth=None,
        root_url=None,
        program=REGISTRY_BINARY,
    ):
        self.port = port
        EurekaClient.__init__(self, root_url or f"http://127.0.0.1:{port}", auth)
        command = [program, f"--server.port={port}", *arguments]
        env = {"XDG_STATE_HOME": str(directory), **(env or {})}
        self.state_file = directory / f"eurekapeer/{port}/state.json"
        Process.__init__(self, command, directory / f"registry-{port}.log", env)

    def is_probe_passing(self, name):
        return self.send_request("GET", f"/actuator/health/{name}").status_code == 200

    def wait_until_ready(self):
        self.wait_until(lambda: self.is_probe_passing("readiness"), 20)
        return self

    def get_status(self):
        return self.get_json("/eurekapeer/v1/status")

    def get_peer(self, port):
        matching_peers = [peer for peer in self.get_status()["peers"] if f":{port}/" in peer["url"]]
        assert matching_peers, f"the status lists no peer on port {port}"
        return matching_peers[0]


def run_registry(*arguments, env=None):
    """Runs a registry that is expected to exit without a signal, and returns the result."""
    return subprocess.run(
        [REGISTRY_BINARY, *arguments],
        capture_output=True,
        text=True,
        timeout=20,
        env={**os.environ, **(env or {})},
    )
