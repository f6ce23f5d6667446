"""Clients and admin operations for an installed set of peers."""

import socket
import subprocess
import threading
from contextlib import contextmanager
from functools import cached_property
from urllib.parse import unquote, urlsplit

import requests

from cluster.kubernetes import get_condition
from support.polling import wait_until

OPERATOR_SELECTOR = "app.kubernetes.io/name=eureka-operator"

# Settings that only shorten delays and timeouts.
SHORT_TIMEOUTS = {
    "eurekapeer.shutdown.delay": "2s",
    "eurekapeer.peers.timeout": "2s",
    "eurekapeer.peers.resolve-interval": "1s",
    "eureka.server.expected-client-renewal-interval-seconds": "8",
}


def send_request(method, url, **options):
    """Sends one request on a new connection, so that a Service selects a pod for each request."""
    with requests.Session() as session:
        session.trust_env = False
        response = session.request(method, url, **{"timeout": 5, **options})
    response.raise_for_status()
    return response


def apply_nft_rules(rules):
    subprocess.run(["nft", "-f", "-"], input=rules, text=True, check=True)


class RegistryClient:
    """Client for one peer, or for a Service in front of several peers."""

    def __init__(self, address, login):
        self.url = f"http://{address}:8761/eureka"
        self.request_options = {"auth": login, "headers": {"Accept": "application/json"}}

    def register_instance(self, app, instance_id, **fields):
        instance = {
            "instanceId": instance_id,
            "app": app,
            "hostName": instance_id,
            "ipAddr": "192.0.2.1",
            "status": "UP",
            "dataCenterInfo": {"name": "MyOwn"},
            "leaseInfo": {"durationInSecs": 3600},
            **fields,
        }
        send_request(
            "POST", f"{self.url}/apps/{app}", json={"instance": instance}, **self.request_options
        )

    def list_apps(self):
        """Returns the full list as instances keyed by app name and instance ID."""
        apps = send_request("GET", f"{self.url}/apps", **self.request_options).json()[
            "applications"
        ]["application"]
        return {
            app["name"]: {instance["instanceId"]: instance for instance in app["instance"]}
            for app in apps
        }

    def get_status(self):
        url = self.url.replace("/eureka", "/eurekapeer/v1/status")
        return send_request("GET", url, **self.request_options).json()

    def get_instances(self, app):
        return self.list_apps().get(app, {})

    def get_statuses(self, app):
        """Returns the statuses of the instances of `app`, keyed by IP address."""
        return {
            instance["ipAddr"]: instance["status"] for instance in self.get_instances(app).values()
        }


class SpringClient:
    """Client for the stock Spring service behind a Service. Construction waits for a response."""

    def __init__(self, namespace, name):
        self.url = f"http://{namespace.get_service_ip(name)}"
        wait_until(lambda: self.get_discovered_services() is not None, timeout=90, interval=0.5)

    def get_discovered_services(self):
        return send_request("GET", f"{self.url}/seen").json()


@contextmanager
def assert_continuously(assertion, interval=0.1):
    """Calls `assertion` repeatedly during the `with` block, and asserts that it never failed.

    A call fails if it raises an exception or returns a falsy value other than None.
    """
    stop_event, failures, results = threading.Event(), [], []

    def repeat_assertion():
        for _ in range(20_000):
            try:
                result = assertion()
                assert result is None or result, f"the assertion returned {result!r}"
                results.append(result)
            except Exception as error:
                failures.append(repr(error))
            if stop_event.wait(interval):
                return
        failures.append("reached the limit of 20,000 iterations before the block ended")

    thread = threading.Thread(target=repeat_assertion)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
    assert failures == [], failures[:10]
    assert results


class Release:
    def __init__(self, namespace, name):
        self.namespace = namespace
        self.name = name
        self.resource = f"eurekapeer/{name}"

    @cached_property
    def login(self):
        admin_secret = self.namespace.read_secret(f"{self.name}-admin")
        return admin_secret["username"], admin_secret["password"]

    @cached_property
    def service(self):
        """Client for the Service, available once the Service accepts connections. kube-proxy can
        observe ready pods later than the operator.
        """
        address = self.namespace.get_service_ip(self.name)
        wait_until(lambda: socket.create_connection((address, 8761), 5), timeout=30).close()
        return RegistryClient(address, self.login)

    def list_pods(self):
        return self.namespace.list_pods(f"eurekapeer.io/set={self.name}")

    def list_peers(self):
        addresses = [pod["status"].get("podIP") for pod in self.list_pods()]
        assert all(addresses), f"a pod of set {self.name} has no status.podIP: {addresses}"
        return [RegistryClient(address, self.login) for address in addresses]

    @contextmanager
    def suspend_operator(self):
        self.namespace.run_kubectl("scale", f"deployment/{self.name}-operator", "--replicas=0")
        wait_until(
            lambda: not self.namespace.list_pods(OPERATOR_SELECTOR), timeout=30, interval=0.3
        )
        try:
            yield
        finally:
            self.namespace.run_kubectl("scale", f"deployment/{self.name}-operator", "--replicas=2")

    def get_operator_metrics(self):
        """Returns the metrics of the leading operator, as a list of lines."""
        address = self.namespace.wait_until_running(self.get_leader_name())["podIP"]
        return send_request("GET", f"http://{address}:8081/metrics").text.splitlines()

    def get_pod_incarnations(self):
        """Returns the UID and restart count of each pod, keyed by pod name."""
        return {
            pod["metadata"]["name"]: (
                pod["metadata"]["uid"],
                pod["status"]["containerStatuses"][0]["restartCount"],
            )
            for pod in self.list_pods()
        }

    def get_condition(self, condition_type):
        return get_condition(self.namespace.get_object(self.resource), condition_type)

    def wait_until_converged(self):
        """Waits until the set is established and its Ready and Converged conditions are True."""

        def is_converged():
            resource = self.namespace.get_object(self.resource)
            for condition_type in "Ready", "Converged":
                condition = get_condition(resource, condition_type)
                assert condition["status"] == "True", condition["message"]
            return resource["status"]["established"]

        wait_until(is_converged, timeout=90, interval=0.3)

    def upgrade_chart(self, *options):
        self.namespace.run_helm(
            "upgrade", self.name, "charts/eurekapeer", "--reuse-values", "--wait", *options
        )

    def get_leader_lease(self):
        return self.namespace.get_object("lease/eureka-operator")["spec"]

    def get_leader_name(self):
        return self.get_leader_lease()["holderIdentity"].partition("_")[0]

    def kill_leader(self):
        """Sends SIGKILL to the leading operator, so that it cannot release its lease."""
        self.namespace.kill_container(self.get_leader_name())

    @contextmanager
    def partition_peer(self, name):
        """Drops packets between peer `name` and the other peers. Clients still reach every peer."""
        addresses = {pod["metadata"]["name"]: pod["status"]["podIP"] for pod in self.list_pods()}
        isolated_address, other_addresses = (
            addresses.pop(name),
            "{" + ",".join(addresses.values()) + "}",
        )
        apply_nft_rules(f"""table ip partition {{
            chain forward {{
                type filter hook forward priority -10;
                ip saddr {isolated_address} ip daddr {other_addresses} drop
                ip saddr {other_addresses} ip daddr {isolated_address} drop
            }}
        }}""")
        try:
            yield
        finally:
            apply_nft_rules("delete table ip partition")

    def scale_peers(self, replicas):
        self.namespace.run_kubectl("scale", self.resource, f"--replicas={replicas}")
        self.wait_until_converged()

    def wait_for_instances_on_all_peers(self, app, instance_ids):
        """Waits until every peer lists exactly `instance_ids` for `app`."""
        for peer in self.list_peers():

            def assert_instance_ids(peer=peer):
                assert peer.get_instances(app).keys() == set(instance_ids), peer.url
                return True

            wait_until(assert_instance_ids, timeout=20)


@contextmanager
def generate_traffic(release, app):
    """Writes and reads through the Service for the duration of the `with` block.

    Asserts that every request succeeded, no list was partial, and no write was lost.
    """
    service = release.service
    initial_ids = {f"standing-{index}" for index in range(20)}
    written_ids = []

    def write_and_read():
        service.register_instance(app, instance_id := f"written-{len(written_ids)}")
        written_ids.append(instance_id)
        assert initial_ids <= service.get_instances(app).keys()

    for instance_id in initial_ids:
        service.register_instance(app, instance_id)
    release.wait_for_instances_on_all_peers(app, initial_ids)
    with assert_continuously(write_and_read):
        yield
    release.wait_for_instances_on_all_peers(app, initial_ids | set(written_ids))


def parse_login(uri):
    return urlsplit(uri).username, unquote(urlsplit(uri).password)


def can_register(registry, app="ANY"):
    try:
        registry.register_instance(app, "probe")
    except requests.HTTPError as error:
        assert error.response.status_code in (401, 403)
        return False
    return True


def drain_instance(registry, instance_path):
    url = f"{registry.url}/apps/{instance_path}/status?value=OUT_OF_SERVICE&reason=bad+disk"
    return send_request("PUT", url, **registry.request_options)
