"""Fixtures for two clusters, east (the default) and west, linked only through NodePorts.

West's node also simulates the VMs, which cannot reach east's pods.
"""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster.fixtures import enter_network_namespace
from cluster.kubernetes import NODE_IP, REPOSITORY_ROOT, Namespace, run_hack_script
from cluster.objects import (
    build_opted_in_secret,
    build_spring_service,
    build_web_server,
)
from cluster.release import SHORT_TIMEOUTS, SpringClient, send_request
from support.certificates import CertificateAuthority
from support.polling import wait_until

WEST_ENV = {"CLUSTER_NAME": "test-west", "CLUSTER_NUMBER": "1"}
WEST_IP = "10.201.0.1"
PERMISSIVE_SCHEMA = {
    "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
}
HTTP_ROUTE_CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {
        "name": "httproutes.gateway.networking.k8s.io",
        "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in with no schema"},
    },
    "spec": {
        "group": "gateway.networking.k8s.io",
        "scope": "Namespaced",
        "names": {"kind": "HTTPRoute", "plural": "httproutes"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": PERMISSIVE_SCHEMA}],
    },
}


def enter_west_network():
    return enter_network_namespace(run_hack_script("cluster", "netns", env=WEST_ENV))


def export_service_with_node_port(namespace, deployment, service):
    service["metadata"]["labels"] = {"eurekapeer.io/export": "true"}
    service["spec"]["type"] = "NodePort"
    namespace.apply_manifests(deployment, service)


def install_release(namespace, node_ip, certificate_authority):
    certificate, key = certificate_authority.issue_certificate(
        "eureka", f"DNS:eureka.{namespace.name}.svc,IP:{node_ip}"
    )
    files = {"tls.crt": certificate, "tls.key": key, "ca.crt": certificate_authority.certificate}
    namespace.apply_manifests(
        build_opted_in_secret("keys", **{name: path.read_text() for name, path in files.items()})
    )
    logins = [
        {"name": "vms", "role": "client", "apps": ["LEGACY-*"], "network": "outside"},
        {"name": "other", "role": "reader", "reads": ["WEB"], "network": "outside"},
    ]
    service_values = {
        "type": "NodePort",
        "nodePorts": {"https": 30762},
        "url": f"https://{node_ip}:30762/eureka/",
    }
    peer_values = {
        "replicas": 2,
        "config": SHORT_TIMEOUTS,
        "tls": {"secretName": "keys"},
        "service": service_values,
    }
    bridge_values = {"export": {"outsideAddress": "NodePort"}}
    namespace.install_chart(
        "eureka",
        {
            "peer": peer_values | {"auth": {"logins": logins}},
            "bridge": bridge_values,
            "operator": {"replicas": 1},
        },
    )
    export_service_with_node_port(namespace, *build_web_server("web", 1))


@pytest.fixture(scope="module")
def certificate_authority(tmp_path_factory):
    """The certificate authority of the east cluster. The west cluster has a separate CA."""
    return CertificateAuthority(tmp_path_factory.mktemp("east"))


@pytest.fixture(scope="module")
def clusters(namespace, certificate_authority, tmp_path_factory):
    west = Namespace(namespace.name, WEST_ENV)

    def start_west_cluster():
        run_hack_script("cluster", "up", env=WEST_ENV)
        run_hack_script("cluster", "load", str(REPOSITORY_ROOT / "build/image.tar"), env=WEST_ENV)
        west.run_kubectl("create", "namespace", west.name)
        install_release(west, WEST_IP, CertificateAuthority(tmp_path_factory.mktemp("west")))

    try:
        with ThreadPoolExecutor(1) as executor:
            west_future = executor.submit(start_west_cluster)
            namespace.apply_manifests(HTTP_ROUTE_CRD)
            install_release(namespace, NODE_IP, certificate_authority)
            export_service_with_node_port(namespace, *build_spring_service("orders"))
            west_future.result()
        run_hack_script("cluster", "connect", WEST_ENV["CLUSTER_NAME"])
        yield namespace, west
    finally:
        run_hack_script("cluster", "down", env=WEST_ENV)


@pytest.fixture(scope="module")
def call_from_pod(clusters):
    url = SpringClient(clusters[0], "orders").url
    return lambda app: send_request("GET", f"{url}/call/{app}").text


def get_expected_greeting(namespace, app):
    (pod,) = namespace.list_pods(f"app={app}")
    return f"hello from {pod['metadata']['name']}"


def assert_stable_response(call_app, app, expected):
    """Waits until `call_app` returns `expected`, then asserts that ten more calls do.

    With round-robin over two addresses, an incorrect address would fail every second call.
    """
    wait_until(lambda: call_app(app).strip() == expected, 30, interval=0.2)
    assert {call_app(app).strip() for _ in range(10)} == {expected}


def link_clusters(source, target):
    """Links `target` to `source`, copying the login with the jq program from docs/links.md."""
    guide = (REPOSITORY_ROOT / "docs/links.md").read_text()
    jq_program = re.search(r"jq '(.*?)'", guide, re.DOTALL)[1]
    secret = source.run_kubectl("get", "secret/eureka-login-other", "-o", "json")
    target.run_kubectl(
        "apply", "-f", "-", stdin=run_hack_script("cluster", "exec", "jq", jq_program, stdin=secret)
    )
    target.patch_object(
        "eurekapeer/eureka", {"spec": {"links": [{"name": "other", "secretName": "east-login"}]}}
    )
