"""Tests that freeze, partition or drain a node that runs a peer and several kinds of pods."""

import pytest

from cluster.kubernetes import run_hack_script
from cluster.objects import READINESS_GATE, build_exported_service, build_web_server
from cluster.release import (
    SHORT_TIMEOUTS,
    RegistryClient,
    assert_continuously,
    generate_traffic,
    send_request,
)
from support.polling import wait_until

# The drain test depends on `shutdown.delay` covering kube-proxy's lag, so it keeps the default.
PEER_CONFIG = {
    key: value for key, value in SHORT_TIMEOUTS.items() if key != "eurekapeer.shutdown.delay"
}
VALUES = {"peer": {"config": PEER_CONFIG}, "operator": {"leaseSeconds": 4}}
NODES = ["node", "worker-1", "worker-2"]


def build_self_registering_container(name):
    """Builds a container that renews its own lease, under an ID unrelated to its pod name."""
    arguments = (
        "run",
        "--app=fleet",
        "--ip=$(IP)",
        "--port=80",
        f"--id={name[::-1]}",
        "--heartbeat=6",
    )
    arguments += "--no-check", "--wait=0"
    uri_source = {"secretKeyRef": {"name": "eureka-client", "key": "uri"}}
    return {
        "name": "client",
        "image": "localhost/eurekapeer:dev",
        "command": ["/usr/bin/eurekactl", *arguments, "--", "/usr/bin/eureka-registry"],
        "env": [
            {"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
            {"name": "EUREKA_URL", "valueFrom": uri_source},
        ],
    }


def build_pod(node, kind, has_gate):
    name = f"{kind}-{node}" + ("-gated" if has_gate else "")
    (web_container,) = build_web_server("web", 1)[0]["spec"]["template"]["spec"]["containers"]
    spec = {
        "nodeName": node,
        "containers": [
            web_container if kind == "bridged" else build_self_registering_container(name)
        ],
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": {"kind": kind}},
        "spec": spec
        | {"readinessGates": [READINESS_GATE] * has_gate, "terminationGracePeriodSeconds": 2},
    }


@pytest.fixture(scope="module")
def addresses_by_node(namespace, release):
    """Starts the pods of the app FLEET, and returns their addresses by node."""
    service = build_exported_service("fleet", {"port": 8080})
    service["spec"]["selector"] = {"kind": "bridged"}
    kinds = [(kind, has_gate) for kind in ("bridged", "registering") for has_gate in (False, True)]
    namespace.apply_manifests(
        service, *(build_pod(node, *kind) for node in NODES for kind in kinds)
    )
    namespace.run_kubectl("wait", "pods", "-lkind", "--for=condition=Ready", "--timeout=60s")
    addresses = {node: set() for node in NODES}
    for pod in namespace.list_pods("kind"):
        addresses[pod["spec"]["nodeName"]].add(pod["status"]["podIP"])
    for peer in release.list_peers():
        wait_until(lambda peer=peer: get_up_addresses(peer) == set().union(*addresses.values()))
    return addresses


def get_up_addresses(peer):
    return {address for address, status in peer.get_statuses("FLEET").items() if status == "UP"}


def get_peers_by_node(release):
    pods = release.list_pods()
    return {
        pod["spec"]["nodeName"]: RegistryClient(pod["status"]["podIP"], release.login)
        for pod in pods
    }


def assert_all_renewed(peer):
    """Asserts that every self-registered lease was renewed.

    Fetches each instance separately, because lists omit heartbeat times.
    """
    for instance_id, listed_instance in peer.get_instances("FLEET").items():
        if "eurekapeer.bridge" not in listed_instance["metadata"]:
            instance = send_request(
                "GET", f"{peer.url}/apps/FLEET/{instance_id}", **peer.request_options
            ).json()["instance"]
            lease = instance["leaseInfo"]
            assert lease["lastRenewalTimestamp"] > lease["registrationTimestamp"] + 1000
    return True


def test_peers_spread_across_nodes_without_zone_label(release):
    assert sorted(get_peers_by_node(release)) == NODES


@pytest.mark.parametrize(
    ("fault", "recovery", "worker_index"), [("freeze", "thaw", 1), ("cut", "join", 2)]
)
def test_pods_on_failed_node_are_not_up(
    namespace, release, addresses_by_node, fault, recovery, worker_index
):
    failed_node, all_addresses = NODES[worker_index], set().union(*addresses_by_node.values())
    healthy_addresses = all_addresses - addresses_by_node[failed_node]
    peers = get_peers_by_node(release)
    healthy_peers = [peer for node, peer in peers.items() if node != failed_node]

    def assert_healthy_instances_up():
        for peer in healthy_peers:
            assert healthy_addresses <= get_up_addresses(peer)

    # A lease counts towards self-preservation only after its first renewal.
    wait_until(lambda: assert_all_renewed(healthy_peers[0]), timeout=20)
    with assert_continuously(assert_healthy_instances_up):
        run_hack_script("cluster", fault, str(worker_index))
        try:
            wait_options = (
                f"--field-selector=spec.nodeName={failed_node}",
                "--for=condition=Ready=false",
            )
            namespace.run_kubectl("wait", "pods", "-lkind", *wait_options, "--timeout=60s")
            wait_until(
                lambda: all(get_up_addresses(peer) == healthy_addresses for peer in healthy_peers)
            )
            wait_until(
                lambda: all(peer.get_status()["selfPreservation"] for peer in healthy_peers), 30
            )
            wait_until(lambda: release.get_condition("Ready")["status"] == "False")
        finally:
            run_hack_script("cluster", recovery, str(worker_index))
        assert healthy_addresses <= wait_until(lambda: get_up_addresses(peers[failed_node]), 20)
        wait_until(
            lambda: all(get_up_addresses(peer) == all_addresses for peer in peers.values()), 60
        )
        release.wait_until_converged()


def test_node_drain_deregisters_pods_without_failed_requests(namespace, release, addresses_by_node):
    with generate_traffic(release, "DRAINING"):
        namespace.run_kubectl("drain", "worker-1", "--force", "--timeout=90s")
        release.wait_until_converged()
    assert "worker-1" not in get_peers_by_node(release)
    remaining_addresses = addresses_by_node["node"] | addresses_by_node["worker-2"]
    wait_until(
        lambda: release.service.get_statuses("FLEET") == dict.fromkeys(remaining_addresses, "UP")
    )
