"""Stock Spring services that run outside the cluster, with a client Secret as environment."""

import os
from contextlib import ExitStack, contextmanager

from cluster.release import send_request
from support.processes import Process, find_free_port
from support.stock import SPRING_SCRIPT

SPRING_RELEASES = ["2026.0", *os.environ.get("SPRING_RELEASES", "2021.0 Hoxton").split()]


class Caller(Process):
    def __init__(self, spring_release, env, directory, program="client", arguments=(), port=None):
        self.spring_release = spring_release
        self.url = f"http://127.0.0.1:{(port := port or find_free_port())}"
        command = [SPRING_SCRIPT, program, port, f"caller-{port}", "", *arguments]
        super().__init__(command, directory / f"{port}.log", env | {"SPRING_CLOUD": spring_release})

    def get_text(self, path):
        return send_request("GET", self.url + path).text

    def call_app(self, app):
        return self.get_text(f"/call/{app}")

    def choose_address(self, app):
        """Returns the address that the load balancer selects for `app`, or an empty string."""
        return self.get_text(f"/choose/{app}")


def build_client_environment(namespace):
    """Returns the client Secret as environment variables.

    The Service's IP address replaces its DNS name, which resolves only inside pods.
    """
    name, address = f"eureka.{namespace.name}.svc", namespace.get_service_ip("eureka")
    return {
        key: value.replace(name, address)
        for key, value in namespace.read_secret("eureka-client").items()
    }


@contextmanager
def run_callers(callers):
    with ExitStack() as stack:
        started_callers = []
        for caller in callers:
            stack.callback(lambda caller=caller: (caller.kill(), print(caller.read_log()[-1500:])))
            caller.wait_until(lambda caller=caller: "Started " in caller.read_log(), 120)
            started_callers.append(caller)
        yield started_callers
