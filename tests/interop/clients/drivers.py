"""Starts each client library in a small driver service, built by hack/clients.

A driver takes a service URL, a port and a lease duration. It registers as the app DRIVER, renews
and fetches every second, serves its discovered UP instances at GET /seen, and deregisters on
SIGTERM.
"""

import sys
from pathlib import Path

import requests

from support.processes import REPOSITORY_ROOT, Process, find_free_port
from support.prometheus import Prometheus
from support.stock import SpringService

CLIENTS_DIRECTORY = REPOSITORY_ROOT / "build" / "clients"
LEASE_SECONDS = 5


class Driver(Process):
    def __init__(self, command, url, directory, *options):
        self.port = find_free_port()
        super().__init__(
            [*command, url, self.port, LEASE_SECONDS, *options], directory / "driver.log"
        )

    def get_discovered_services(self):
        response = requests.get(f"http://127.0.0.1:{self.port}/seen", timeout=10)
        assert response.ok, response.text
        return response.json()


def start_spring_driver(release, url, directory):
    return SpringService("driver", url, [], directory, find_free_port(), {"SPRING_CLOUD": release})


def start_python_driver(url, directory):
    return Driver([sys.executable, Path(__file__).with_name("python_driver.py")], url, directory)


def start_js_driver(fetch_mode, url, directory):
    return Driver(["node", CLIENTS_DIRECTORY / "js" / "driver.js"], url, directory, fetch_mode)


def start_fargo_driver(body_format, url, directory):
    return Driver([CLIENTS_DIRECTORY / "fargo"], url, directory, body_format)


class PrometheusDriver(Prometheus):
    """A read-only client. It drops every target, so targets are listed but never scraped."""

    def __init__(self, url, directory):
        job = {
            "job_name": "eureka",
            "eureka_sd_configs": [{"server": url, "refresh_interval": "1s"}],
            "relabel_configs": [{"action": "drop", "source_labels": ["__address__"]}],
        }
        super().__init__(directory, [job])

    def get_discovered_services(self):
        urls_by_app = {}
        for target in self.query_api("targets")["droppedTargets"]:
            labels = target["discoveredLabels"]
            if labels["__meta_eureka_app_instance_status"] == "UP":
                app = labels["__meta_eureka_app_name"].lower()
                urls_by_app.setdefault(app, []).append(f"http://{labels['__address__']}")
        return urls_by_app
