"""Runs the stock Spring Cloud server and a Spring client on the loopback interface."""

import requests

from support.eureka import EurekaClient
from support.processes import REPOSITORY_ROOT, Process

SPRING_SCRIPT = REPOSITORY_ROOT / "hack" / "spring"


def make_login_settings(name, password):
    return [f"--spring.security.user.name={name}", f"--spring.security.user.password={password}"]


class StockServer(Process, EurekaClient):
    def __init__(self, arguments, directory, port, auth=None, root_url=None, env=None):
        """If `auth` is set, the server runs behind Spring Security and requires that login."""
        self.port = port
        EurekaClient.__init__(self, root_url or f"http://127.0.0.1:{port}", auth)
        command = [
            *(SPRING_SCRIPT, "secured-server" if auth else "server", port),
            *(make_login_settings(*auth) if auth else ()),
            "--eureka.server.use-read-only-response-cache=false",
            *arguments,
        ]
        # A read that races with a write leaves a stale response in the cache until it expires.
        env = {"EUREKA_SERVER_RESPONSECACHEAUTOEXPIRATIONINSECONDS": "1", **(env or {})}
        Process.__init__(self, command, directory / f"stock-{port}.log", env)

    def wait_until_ready(self):
        self.wait_until(lambda: self.send_request("GET", "apps").ok, 120)
        return self


class SpringService(Process):
    """A Spring client that fetches the registry and renews its lease every second."""

    def __init__(self, name, urls, arguments, directory, port, env=None):
        self.port = port
        command = [
            *(SPRING_SCRIPT, "client", port, name, urls),
            "--eureka.client.registry-fetch-interval-seconds=1",
            "--eureka.instance.lease-renewal-interval-in-seconds=1",
            "--eureka.instance.lease-expiration-duration-in-seconds=10",
            *arguments,
        ]
        super().__init__(command, directory / f"{name}-{port}.log", env)

    def get_discovered_services(self):
        """Returns the URLs of the UP instances in the client's cache, by lower-case app name."""
        return requests.get(f"http://127.0.0.1:{self.port}/seen", timeout=10).json()
