"""Runs one lifecycle scenario against each client library, skipping unsupported steps."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pytest

from interop.clients import drivers
from support.eureka import ACCEPT_JSON, make_lease
from support.polling import wait_until
from support.processes import make_service_url

LOGIN = ("user", "secret")
TIMEOUT_SECONDS = 40


@dataclass
class ClientProfile:
    start_driver: Callable
    should_register: bool = True
    has_cache: bool = True
    # The server detects its own restart from a delta request. A full fetch gives no such signal and
    # may precede the first heartbeat, so the cache of a client without deltas is preserved only
    # with eurekapeer.restarted.
    is_delta_client: bool = True
    refresh_interval: int = 1


CLIENTS = {
    "spring-2026.0": ClientProfile(partial(drivers.start_spring_driver, "2026.0")),
    "python": ClientProfile(drivers.start_python_driver),
    "spring-2025.0": ClientProfile(partial(drivers.start_spring_driver, "2025.0")),
    "js-delta": ClientProfile(partial(drivers.start_js_driver, "delta")),
    "prometheus": ClientProfile(
        drivers.PrometheusDriver, should_register=False, is_delta_client=False, refresh_interval=5
    ),
    "fargo-xml": ClientProfile(
        partial(drivers.start_fargo_driver, "xml"), has_cache=False, is_delta_client=False
    ),
    "js-full": ClientProfile(partial(drivers.start_js_driver, "full"), is_delta_client=False),
    "fargo-json": ClientProfile(
        partial(drivers.start_fargo_driver, "json"), has_cache=False, is_delta_client=False
    ),
}

# Instance fields that could make a client fail to parse the whole list.
EDGE_CASE_FIELDS = {
    "special": {
        "metadata": {
            "snake_case__key": "a_b",
            "prometheus.io:scrape": "true",
            "größe": "日本語 😀",
            "control": "bell\a",
            "": "empty key",
            "empty": "",
            "1 <odd>/key": '<a href="b">&]]>',
        }
    },
    "amazon": {
        "dataCenterInfo": {
            "@class": "com.netflix.appinfo.AmazonInfo",
            "name": "Amazon",
            "metadata": {"instance-id": "i-0abc", "availability-zone": "us-east-1a"},
        }
    },
}
BASELINE_APPS = set(EDGE_CASE_FIELDS)


def assert_continuously(duration, assertion):
    """Calls `assertion` for `duration` seconds. It must return None or a truthy value each time."""
    deadline = time.monotonic() + duration
    while time.monotonic() < deadline:
        result = assertion()
        assert result is None or result, f"assertion returned {result!r}"
        time.sleep(0.1)


class LifecycleScenario:
    def __init__(self, client, start_registry):
        self.client = client
        self.start_registry = start_registry
        # Delay before the other apps re-register after a restart. It exceeds
        # `client.refresh_interval`.
        self.reregistration_delay = client.refresh_interval + 1
        self.expected_interval = self.reregistration_delay + 2
        self.registry = self.start_server()
        self.driver = None

    def start_server(self, *arguments, **options):
        return self.start_registry(
            "--server.address=127.0.0.1",
            f"--spring.security.user.password={LOGIN[1]}",
            "--eureka.server.enable-self-preservation=false",
            "--eureka.server.eviction-interval-timer-in-ms=500",
            f"--eureka.server.expected-client-renewal-interval-seconds={self.expected_interval}",
            *arguments,
            auth=LOGIN,
            **options,
        )

    def register_apps(self, *names, duration=600):
        """Registers one single-instance app for each of `names`."""
        for name in names:
            fields = {**make_lease(1, duration), **EDGE_CASE_FIELDS.get(name, {})}
            self.registry.register_instance(name.upper(), name, hostName=f"{name}.test", **fields)

    def get_driver_instance(self):
        """Returns the driver's instance from the server, or None if it is not registered."""
        response = self.registry.send_request("GET", "apps/DRIVER", headers=ACCEPT_JSON)
        if response.status_code == 404:
            return None
        assert response.status_code == 200
        [instance] = response.json()["application"]["instance"]
        return instance

    def get_driver_lease(self):
        """Reads the lease from the instance route, since lists do not reflect heartbeats."""
        path = f"apps/DRIVER/{self.get_driver_instance()['instanceId']}"
        return self.registry.get_json(path)["instance"]["leaseInfo"]

    def get_client_view(self):
        return {
            app: addresses
            for app, addresses in self.driver.get_discovered_services().items()
            if addresses
        }

    def assert_view(self, expected_apps):
        expected = {name: [f"http://{name}.test:8080"] for name in expected_apps}
        if self.client.should_register:
            expected["driver"] = [f"http://localhost:{self.driver.port}"]
        assert self.get_client_view() == expected
        return True

    def wait_for_view(self, expected_apps):
        self.driver.wait_until(lambda: self.assert_view(expected_apps), TIMEOUT_SECONDS)

    def assert_cache_retained(self):
        if self.client.has_cache:
            assert set(self.get_client_view()) >= BASELINE_APPS

    def start_client(self, owned_processes, directory):
        self.register_apps(*BASELINE_APPS, "pausing", "leaving")
        url = make_service_url(self.registry.port, ":".join(LOGIN))
        self.driver = self.client.start_driver(url, directory)
        owned_processes.append(self.driver)
        self.wait_for_view(BASELINE_APPS | {"pausing", "leaving"})

    def verify_change_propagation(self):
        self.register_apps("arriving")
        assert self.registry.set_override("OUT_OF_SERVICE", "PAUSING", "pausing") == 200
        assert self.registry.cancel_instance("LEAVING", "leaving") == 200
        self.wait_for_view(BASELINE_APPS | {"arriving"})
        assert self.registry.set_override(None, "PAUSING", "pausing") == 200
        self.wait_for_view(BASELINE_APPS | {"arriving", "pausing"})

    def verify_lease_renewal(self):
        """The driver stays registered while a newer, unrenewed lease of equal duration expires."""
        initial_lease = self.get_driver_lease()
        self.register_apps("expiring", duration=initial_lease["durationInSecs"])
        self.wait_for_view(BASELINE_APPS | {"arriving", "pausing", "expiring"})
        self.wait_for_view(BASELINE_APPS | {"arriving", "pausing"})
        final_lease = self.get_driver_lease()
        assert final_lease["registrationTimestamp"] == initial_lease["registrationTimestamp"]
        assert final_lease["lastRenewalTimestamp"] > initial_lease["lastRenewalTimestamp"]

    def verify_server_restart(self):
        self.registry.kill()
        assert_continuously(1.5, self.assert_cache_retained)
        should_set_restarted = self.client.has_cache and not self.client.is_delta_client
        restart_settings = ["--eurekapeer.restarted=true"] if should_set_restarted else []
        self.registry = self.start_server(*restart_settings, port=self.registry.port)
        assert_continuously(self.reregistration_delay, self.assert_cache_retained)
        self.register_apps(*BASELINE_APPS, "arriving", "pausing")

        # The assertion outlasts the restart wait, because py-eureka-client hangs if a retry returns
        # a new hash.
        assert_continuously(1.25 * self.expected_interval, self.assert_cache_retained)
        self.register_apps("post-restart")

        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self.client.has_cache and "post-restart" not in self.get_client_view():
            self.assert_cache_retained()
            assert time.monotonic() < deadline, (
                f"the client did not discover app 'post-restart' within {TIMEOUT_SECONDS} s"
            )
            time.sleep(0.1)
        self.wait_for_view(BASELINE_APPS | {"arriving", "pausing", "post-restart"})

    def verify_deregistration(self):
        """The instance is removed by the time the process exits, before its lease could expire."""
        assert wait_until(self.get_driver_instance, TIMEOUT_SECONDS)["status"] == "UP"
        self.driver.stop()
        assert self.get_driver_instance() is None


@pytest.mark.parametrize("client", CLIENTS.values(), ids=CLIENTS)
def test_client_lifecycle(client, start_registry, owned_processes, tmp_path):
    scenario = LifecycleScenario(client, start_registry)
    scenario.start_client(owned_processes, tmp_path)
    scenario.verify_change_propagation()
    if client.should_register:
        scenario.verify_lease_renewal()
    scenario.verify_server_restart()
    if client.should_register:
        scenario.verify_deregistration()
