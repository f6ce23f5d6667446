"""Tests a cluster of stock and eurekapeer servers, with TLS and passwords in both directions."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import pytest
import requests

from support.certificates import CertificateAuthority
from support.eureka import ACCEPT_JSON, EurekaClient, make_lease
from support.polling import wait_until
from support.processes import Registry, find_free_port
from support.stock import SpringService, StockServer

JAVA_LOGIN = ("eureka", "java-secret")
EUREKAPEER_LOGIN = ("peer", "our-secret")
STORE_PASSWORD = "changeit"
TIMEOUT_SECONDS = 40
# An instance that renews more often than every 0.5 s blocks a Java server's replication queue.
RENEWAL_INTERVAL = 1


class MixedCluster:
    """Ports, TLS keys and processes for two Java servers and two eurekapeer servers."""

    def __init__(self, directory, cleanup):
        self.directory, self.cleanup = directory, cleanup
        self.java_ports = [find_free_port(), find_free_port()]
        self.eurekapeer_ports = [find_free_port(), find_free_port()]
        self.ports = self.java_ports + self.eurekapeer_ports
        self.certificate_authority = CertificateAuthority(directory)
        key_store = self.certificate_authority.create_key_store("server", STORE_PASSWORD)
        self.tls_settings = [
            f"--server.ssl.key-store={key_store}",
            f"--server.ssl.key-store-password={STORE_PASSWORD}",
        ]
        trust_store = self.certificate_authority.create_java_trust_store(STORE_PASSWORD)
        self.java_env = {
            "JAVA_TOOL_OPTIONS": f"-Djavax.net.ssl.trustStore={trust_store}"
            f" -Djavax.net.ssl.trustStorePassword={STORE_PASSWORD}"
        }

    def get_login(self, port):
        return JAVA_LOGIN if port in self.java_ports else EUREKAPEER_LOGIN

    def format_service_urls(self, ports):
        return ",".join(
            f"https://{':'.join(self.get_login(port))}@localhost:{port}/eureka/" for port in ports
        )

    def get_connection_options(self, port):
        return {"root_url": f"https://localhost:{port}", "auth": self.get_login(port)}

    def configure_trust(self, client):
        client.session.verify = str(self.certificate_authority.certificate)
        return client

    def register_cleanup(self, process):
        self.cleanup.callback(lambda: print(process.read_log()[-3000:]))
        self.cleanup.callback(process.kill)
        return process

    def start_java_server(self, port, peers):
        zones = {
            "defaultZone": [peer_port for peer_port in peers if peer_port in self.java_ports],
            "new": [peer_port for peer_port in peers if peer_port in self.eurekapeer_ports],
        }
        zones = {zone: self.format_service_urls(ports) for zone, ports in zones.items() if ports}
        arguments = [
            *self.tls_settings,
            f"--eureka.client.availability-zones.us-east-1={','.join(zones)}",
            *(f"--eureka.client.service-url.{zone}={urls}" for zone, urls in zones.items()),
            # Without my-url, the server treats every peer on its own host as itself.
            f"--eureka.server.my-url={self.format_service_urls([port])}",
            "--eureka.client.fetch-registry=true",
            "--eureka.client.filter-only-up-instances=false",
            "--eureka.server.registry-sync-retries=1",
            "--eureka.server.peer-node-connect-timeout-ms=5000",
            "--eureka.server.peer-node-read-timeout-ms=5000",
        ]
        server = StockServer(
            arguments, self.directory, port, env=self.java_env, **self.get_connection_options(port)
        )
        return self.configure_trust(self.register_cleanup(server))

    def write_peer_config(self, port, peers):
        temporary_file = self.directory / "draft.yml"
        temporary_file.write_text(
            f"eureka.client.service-url.defaultZone: {self.format_service_urls(peers)}\n"
        )
        return temporary_file.replace(self.directory / f"peers-{port}.yml")

    def start_eurekapeer(self, port, peers):
        name, password = EUREKAPEER_LOGIN
        arguments = [
            *self.tls_settings,
            *("--config", self.write_peer_config(port, peers)),
            "--server.address=127.0.0.1",
            f"--eurekapeer.tls.ca-file={self.certificate_authority.certificate}",
            f"--eurekapeer.auth.users.{name}.password={password}",
            f"--eurekapeer.auth.users.{name}.role=peer",
        ]
        return self.configure_trust(
            self.register_cleanup(
                Registry(arguments, self.directory, port, **self.get_connection_options(port))
            )
        )

    def start_spring_client(self, ports):
        urls = self.format_service_urls(ports)
        return self.register_cleanup(
            SpringService("shop", urls, [], self.directory, find_free_port(), self.java_env)
        )


def wait_until_all_ready(servers):
    return [server.wait_until_ready() for server in servers]


def get_instance(server, id):
    """Returns the instance, bypassing the list cache, or None if it is not registered."""
    response = server.send_request("GET", f"instances/{id}", headers=ACCEPT_JSON)
    assert response.status_code in (200, 404)
    return response.json()["instance"] if response.ok else None


def get_status_pair(server, id):
    instance = get_instance(server, id)
    return instance and (instance["status"], instance["overriddenStatus"])


def wait_for_value(servers, id, expected, get_value=get_status_pair):
    def assert_servers_return_expected_value():
        assert [get_value(server, id) for server in servers] == [expected] * len(servers)
        return True

    wait_until(assert_servers_return_expected_value, TIMEOUT_SECONDS, interval=0.1)


def wait_for_peers(server, expected_kinds):
    def assert_peers():
        peers = server.get_status()["peers"]
        assert sorted(peer["kind"] for peer in peers) == sorted(expected_kinds), peers
        assert all(peer["reachable"] for peer in peers if peer["kind"] != "self"), peers
        return True

    wait_until(assert_peers, TIMEOUT_SECONDS)


def get_ids_renewed_via_java(server):
    callers = server.get_json("/eurekapeer/v1/callers?only=java")["callers"]
    return {caller["instance"].partition("/")[2] for caller in callers}


def make_dirty_timestamp():
    return {"lastDirtyTimestamp": str(time.time_ns() // 1_000_000)}


UP = ("UP", "UNKNOWN")
DOWN = ("DOWN", "UNKNOWN")
DRAINED = ("OUT_OF_SERVICE", "OUT_OF_SERVICE")
MIXED_PEER_KINDS = ["self", "eurekapeer", "eureka", "eureka"]


def register_status_variants(server, prefix):
    """Registers an instance per status. Returns the expected (status, override) by instance ID."""
    expected = {}
    for status in ("UP", "DOWN", "STARTING", "OUT_OF_SERVICE"):
        server.register_instance(
            "STATES", f"{prefix}-{status}", status=status, **make_lease(30, 900)
        )
        expected[f"{prefix}-{status}"] = (status, "UNKNOWN")
    server.register_instance("STATES", f"{prefix}-drained", **make_lease(30, 900))
    assert server.set_override("OUT_OF_SERVICE", "STATES", f"{prefix}-drained") == 200
    return expected | {f"{prefix}-drained": DRAINED}


class TestMixedCluster:
    @pytest.fixture(scope="class")
    @staticmethod
    def cluster(tmp_path_factory):
        with ExitStack() as cleanup:
            yield MixedCluster(tmp_path_factory.mktemp("mixed"), cleanup)

    @pytest.fixture(scope="class")
    @staticmethod
    def servers(cluster):
        """The second eurekapeer server is not in the peer list of the second Java server."""
        eurekapeer_servers = wait_until_all_ready(
            [cluster.start_eurekapeer(port, cluster.ports) for port in cluster.eurekapeer_ports]
        )
        first_port, second_port = cluster.java_ports
        java_servers = wait_until_all_ready(
            [
                cluster.start_java_server(first_port, cluster.ports),
                cluster.start_java_server(second_port, cluster.ports[:3]),
            ]
        )
        for server in eurekapeer_servers:
            wait_for_peers(server, MIXED_PEER_KINDS)
        return dict(
            zip(
                ("java", "java-2", "eurekapeer", "eurekapeer-2"),
                java_servers + eurekapeer_servers,
                strict=True,
            )
        )

    def test_each_server_requires_password(self, cluster, servers):
        for server in servers.values():
            assert server.send_request("GET", "apps", auth=("peer", "wrong")).status_code == 401

    @pytest.mark.parametrize(
        ("client_server", "admin_server"),
        [("java", "eurekapeer"), ("eurekapeer", "java"), ("java-2", "java-2")],
    )
    def test_each_write_type_replicates_to_every_server(self, servers, client_server, admin_server):
        """The client writes to `client_server`, and the admin to `admin_server`.

        Writes to java-2 reach eurekapeer-2 only by forwarding.
        """
        id, all_servers = f"writes-{client_server}", list(servers.values())
        client_server, admin_server = servers[client_server], servers[admin_server]
        client_server.register_instance(id=id, **make_dirty_timestamp())
        wait_for_value(all_servers, id, UP)

        assert admin_server.set_override("OUT_OF_SERVICE", id=id) == 200
        wait_for_value(all_servers, id, DRAINED)
        assert admin_server.send_instance_request("DELETE", "ORDERS", id, "/status?value=UP") == 200
        wait_for_value(all_servers, id, UP)

        assert admin_server.send_instance_request("PUT", "ORDERS", id, "/metadata?weight=3") == 200
        wait_for_value(
            all_servers,
            id,
            "3",
            lambda *arguments: get_instance(*arguments)["metadata"].get("weight"),
        )

        assert admin_server.set_override("OUT_OF_SERVICE", id=id) == 200
        wait_for_value(all_servers, id, DRAINED)
        assert admin_server.set_override(None, id=id) == 200
        wait_for_value(all_servers[2:], id, UP)
        # When Java removes an override, it sets UNKNOWN instead of the client-reported status.
        wait_for_value(
            all_servers[:2], id, UP if admin_server in all_servers[2:] else ("UNKNOWN", "UNKNOWN")
        )

        client_server.register_instance(id=id, status="DOWN", **make_dirty_timestamp())
        wait_for_value(all_servers, id, DOWN)
        client_server.register_instance(id=id, **make_dirty_timestamp())
        wait_for_value(all_servers, id, UP)

        assert client_server.cancel_instance(id=id) == 200
        wait_for_value(all_servers, id, None)

    @pytest.mark.parametrize("client_server", ["java-2", "eurekapeer"])
    def test_heartbeats_renew_short_lease_on_every_server(self, servers, client_server):
        id, all_servers = f"renewing-{client_server}", list(servers.values())
        servers[client_server].register_instance(
            id=id, **make_lease(2, 5), **make_dirty_timestamp()
        )
        wait_for_value(all_servers, id, UP)
        initial_leases = [get_instance(server, id)["leaseInfo"] for server in all_servers]
        # The loop runs longer than twice the lease duration, which is Java's effective expiry time.
        for _ in range(11):
            assert servers[client_server].send_heartbeat(id=id) == 200
            time.sleep(RENEWAL_INTERVAL)
            assert [get_status_pair(server, id) for server in all_servers] == [UP] * 4
        for server, initial_lease in zip(all_servers, initial_leases, strict=True):
            final_lease = get_instance(server, id)["leaseInfo"]
            assert final_lease["registrationTimestamp"] == initial_lease["registrationTimestamp"]
            assert final_lease["lastRenewalTimestamp"] > initial_lease["lastRenewalTimestamp"]
        assert servers[client_server].cancel_instance(id=id) == 200

    def test_initial_sync_from_java_copies_all_statuses_and_overrides(self, cluster, servers):
        expected = register_status_variants(servers["java"], "copied")
        new_peer = cluster.start_eurekapeer(
            find_free_port(), cluster.java_ports[:1]
        ).wait_until_ready()
        assert {id: get_status_pair(new_peer, id) for id in expected} == expected


class DiscoveryMonitor:
    """Renews the "orders" lease, and records the URLs that a Spring client discovers for it."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.lock = threading.Lock()
        self.servers, self.clients, self.views = [], [], []

    def switch_client(self, ports, client):
        """Replaces the client as in a rolling deployment: `client` is ready before the old client
        stops.
        """
        client.wait_until(lambda: client.get_discovered_services().get("orders"), 120)
        servers = [
            self.cluster.configure_trust(EurekaClient(**self.cluster.get_connection_options(port)))
            for port in ports
        ]
        with self.lock:
            old_clients, self.clients, self.servers = self.clients, [client], servers
        for old_client in old_clients:
            old_client.stop()

    def record_views(self):
        with self.lock:
            self.views += [
                client.get_discovered_services().get("orders") for client in self.clients
            ]

    def renew_lease(self):
        for server in self.servers:
            with suppress(requests.RequestException):
                if server.send_heartbeat() == 200:
                    break

    def assert_discovery(self, server, step):
        """Asserts that the client discovers a new app `step`, which shows that it still fetches."""
        server.register_instance(step.upper(), step, **make_lease(30, 900))
        wait_until(
            lambda: self.clients[0].get_discovered_services().get(step),
            TIMEOUT_SECONDS,
            interval=0.2,
        )
        assert self.views
        assert all(view == ["http://orders.test:8080"] for view in self.views), step

    @contextmanager
    def run_in_background(self):
        stop_event = threading.Event()

        def repeat_action(action, interval):
            while not stop_event.wait(interval):
                action()

        with ThreadPoolExecutor(2) as pool:
            futures = [
                pool.submit(repeat_action, self.record_views, 0.2),
                pool.submit(repeat_action, self.renew_lease, RENEWAL_INTERVAL),
            ]
            try:
                yield
            finally:
                stop_event.set()
            for future in futures:
                future.result()


def test_client_discovers_service_throughout_migration_and_rollback(tmp_path):
    """Follows the steps in docs/migration.md."""
    with ExitStack() as cleanup, ExitStack() as monitor_stack:
        cluster = MixedCluster(tmp_path, cleanup)
        monitor = DiscoveryMonitor(cluster)
        client = cluster.start_spring_client(cluster.java_ports)
        java_servers = wait_until_all_ready(
            [cluster.start_java_server(port, cluster.java_ports) for port in cluster.java_ports]
        )
        java_servers[0].register_instance(**make_lease(10, 60))
        expected_statuses = register_status_variants(java_servers[0], "early")

        def verify_step(servers, step):
            for id, expected in {**expected_statuses, "orders-1": UP}.items():
                wait_for_value(servers, id, expected)
            monitor.assert_discovery(servers[0], step)

        monitor.switch_client(cluster.java_ports, client)
        monitor_stack.enter_context(monitor.run_in_background())
        verify_step(java_servers, "before")

        # 1. Add the new servers to the Java peer lists.
        for index, port in enumerate(cluster.java_ports):
            java_servers[index].stop()
            java_servers[index] = cluster.start_java_server(port, cluster.ports).wait_until_ready()
        verify_step(java_servers, "announced")
        for server in java_servers:
            failures = [
                line for line in server.read_log().splitlines() if "execution error" in line
            ]
            assert not [line for line in failures if EUREKAPEER_LOGIN[1] in line]

        # 2. Start the new servers.
        eurekapeer_servers = wait_until_all_ready(
            [cluster.start_eurekapeer(port, cluster.ports) for port in cluster.eurekapeer_ports]
        )
        for server in eurekapeer_servers:
            wait_for_peers(server, MIXED_PEER_KINDS)
        wait_until(
            lambda: all(
                peer.get_peer(java_servers[0].port)["heardAgoMs"] for peer in eurekapeer_servers
            ),
            TIMEOUT_SECONDS,
        )
        wait_until(
            lambda: (
                eurekapeer_servers[0].get_status()["digest"]
                == eurekapeer_servers[1].get_status()["digest"]
            ),
            TIMEOUT_SECONDS,
        )
        verify_step(eurekapeer_servers + java_servers, "joined")

        # 3. Switch the clients to the new servers.
        monitor.switch_client(
            cluster.eurekapeer_ports, cluster.start_spring_client(cluster.eurekapeer_ports)
        )
        verify_step(java_servers + eurekapeer_servers, "moved")
        wait_until(
            lambda: "orders-1" not in get_ids_renewed_via_java(eurekapeer_servers[1]),
            TIMEOUT_SECONDS,
        )
        assert "early-UP" in get_ids_renewed_via_java(eurekapeer_servers[1])

        # 4. Stop the Java servers.
        for server in java_servers:
            server.stop()
        for server in eurekapeer_servers:
            cluster.write_peer_config(server.port, cluster.eurekapeer_ports)
            wait_for_peers(server, ["self", "eurekapeer"])
        expected_statuses |= register_status_variants(eurekapeer_servers[0], "late")
        verify_step(eurekapeer_servers, "retired")

        # Roll back step 4: Java must sync instances that were registered while it was stopped.
        for server in eurekapeer_servers:
            cluster.write_peer_config(server.port, cluster.ports)
        java_servers = wait_until_all_ready(
            [cluster.start_java_server(port, cluster.ports) for port in cluster.java_ports]
        )
        for server in eurekapeer_servers:
            wait_for_peers(server, MIXED_PEER_KINDS)
        verify_step(java_servers + eurekapeer_servers, "restored")

        # Roll back steps 3 and 2.
        monitor.switch_client(cluster.java_ports, cluster.start_spring_client(cluster.java_ports))
        assert [server.stop() for server in eurekapeer_servers] == [0, 0]
        verify_step(java_servers, "back")
