"""Tests of one release that serves the namespaces selected by a label."""

import socket
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

from cluster.callers import Caller, run_callers
from cluster.kubernetes import CommandError, Namespace, run_hack_script
from cluster.objects import (
    build_peer_resource,
    build_web_server,
    export_addresses,
    wait_for_reason,
    wait_for_statuses,
)
from cluster.release import (
    OPERATOR_SELECTOR,
    SHORT_TIMEOUTS,
    RegistryClient,
    Release,
    can_register,
    drain_instance,
    parse_login,
    send_request,
)
from support.polling import wait_until
from support.processes import BUILD_DIRECTORY, Process, find_free_port

SELECTOR_LABEL = "example.test/eureka"
VALUES = {
    "fullnameOverride": "eureka",
    "namespaceSelector": {SELECTOR_LABEL: "yes"},
    "aggregatedRoles": True,
    "commonLabels": {"team": "platform"},
    "podAnnotations": {"example.test/note": "a"},
    "serviceMonitor": {"enabled": True},
    "operator": {"replicas": 1},
    "peer": {"replicas": 1, "config": SHORT_TIMEOUTS, "clients": {"secretName": "discovery"}},
    "bridge": {"import": {"apps": ["LEGACY"]}, "export": {"podLabels": ["app"]}},
}

# Minimal version of the Prometheus operator's CRD, sufficient to store a ServiceMonitor.
SERVICE_MONITOR_CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "servicemonitors.monitoring.coreos.com"},
    "spec": {
        "group": "monitoring.coreos.com",
        "scope": "Namespaced",
        "names": {"kind": "ServiceMonitor", "plural": "servicemonitors"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "x-kubernetes-preserve-unknown-fields": True,
                    }
                },
            }
        ],
    },
}


@pytest.fixture(scope="module")
def release(namespace):
    namespace.apply_manifests(SERVICE_MONITOR_CRD)
    namespace.run_kubectl("wait", "--for=condition=Established", "crd", "--all")
    namespace.install_chart("platform", VALUES)
    return Release(namespace, "eureka")


def create_team_namespace(name, apps=None):
    team_namespace = Namespace(name)
    metadata = {"name": name, "labels": {SELECTOR_LABEL: "yes"}}
    metadata["annotations"] = {"eurekapeer.io/apps": apps} if apps is not None else {}
    team_namespace.apply_manifests({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    return team_namespace


def make_team_client(team_namespace, release):
    uri = wait_until(lambda: team_namespace.read_secret("discovery"))["uri"]
    return RegistryClient(release.namespace.get_service_ip("eureka"), parse_login(uri))


@contextmanager
def run_second_operator(namespace, tmp_path, *options):
    """Runs a second operator outside the cluster, for a set `eureka` with zero replicas."""
    namespace.run_kubectl("create", "namespace", namespace.name)
    namespace.apply_manifests(
        build_peer_resource("eureka", replicas=0, clients={"secretName": "discovery"})
    )
    kubeconfig_path = tmp_path / "kubeconfig"
    kubeconfig_path.write_text(namespace.run_kubectl("config", "view", "--raw"))
    command = [
        BUILD_DIRECTORY / "bin/eureka-operator",
        "--image=none",
        f"--kubeconfig={kubeconfig_path}",
        *options,
    ]
    command += [
        f"--namespace={namespace.name}",
        "--address=127.0.0.1",
        f"--port={find_free_port()}",
    ]
    operator = Process(command, tmp_path / "operator.log")
    try:
        yield
    finally:
        operator.kill()
        print(operator.read_log())


def test_chart_values_are_applied_to_objects(namespace, release):
    for pod in release.list_pods() + namespace.list_pods(OPERATOR_SELECTOR):
        assert pod["metadata"]["labels"]["team"] == "platform"
        assert pod["metadata"]["annotations"]["example.test/note"] == "a"
    assert namespace.get_object("service/eureka-peers")["spec"]["ports"][0]["appProtocol"] == "tcp"
    assert (
        namespace.get_object("poddisruptionbudget/eureka-operator")["status"]["expectedPods"] == 1
    )

    resource_version = namespace.get_object("secret/eureka-monitor")["metadata"]["resourceVersion"]
    assert (
        resource_version
        in namespace.get_object("servicemonitor/eureka")["metadata"]["annotations"].values()
    )

    for role in "view", "admin":
        namespace.run_kubectl(
            "create", "rolebinding", role, f"--clusterrole={role}", f"--user={role}"
        )
        wait_until(
            lambda role=role: namespace.run_kubectl(
                "auth", "can-i", "list", "eurekapeers", f"--as={role}"
            )
        )
    assert namespace.run_kubectl("auth", "can-i", "patch", "eurekabridges", "--as=admin") == "yes"
    with pytest.raises(CommandError, match=": no"):
        namespace.run_kubectl("auth", "can-i", "patch", "eurekabridges", "--as=view")


def test_override_persists_across_single_peer_restart_and_recreation(namespace, release):
    export_addresses(namespace, "sick", "192.0.2.1")
    (instance_id,) = wait_until(lambda: release.service.get_instances("SICK"))
    drain_instance(release.service, f"SICK/{instance_id}")
    wait_until(
        lambda: "bad disk" in namespace.get_object("configmap/eureka-state")["data"]["state.json"]
    )

    uid = release.get_pod_incarnations()["eureka-0"][0]
    state_file_path = (
        f"/var/lib/kubelet/pods/{uid}/volumes/kubernetes.io~configmap/state/state.json"
    )
    node_root = run_hack_script("cluster", "netns").replace("/ns/net", "/root")
    wait_until(lambda: "bad disk" in Path(node_root + state_file_path).read_text())

    namespace.kill_container("eureka-0")
    wait_until(lambda: release.get_pod_incarnations()["eureka-0"][1] == 1, timeout=30, interval=0.3)
    wait_for_statuses(release.service, "SICK", {"192.0.2.1": "OUT_OF_SERVICE"}, timeout=40)
    namespace.run_kubectl("scale", release.resource, "--replicas=0")
    wait_until(lambda: not release.list_pods(), timeout=30, interval=0.3)
    release.scale_peers(1)
    wait_for_statuses(release.service, "SICK", {"192.0.2.1": "OUT_OF_SERVICE"}, timeout=30)


def test_namespace_label_grants_and_revokes_access(namespace, release):
    initial_state = release.get_pod_incarnations(), release.get_leader_name()
    shop_namespace = create_team_namespace("shop", "shop-*,\n ${till}")
    client = make_team_client(shop_namespace, release)
    wait_until(lambda: can_register(client, "SHOP-TILL"))
    assert not can_register(client, "BANK")
    export_addresses(shop_namespace, "shop-web", "192.0.2.1")
    wait_for_statuses(release.service, "SHOP-WEB", {"192.0.2.1": "UP"})

    namespace.run_kubectl("annotate", "--overwrite", "namespace/shop", "eurekapeer.io/apps=")
    wait_until(lambda: not can_register(client, "SHOP-TILL"))
    assert not can_register(client, "BANK")
    namespace.run_kubectl("annotate", "namespace/shop", "eurekapeer.io/apps-")
    wait_until(lambda: can_register(client, "BANK"))
    wait_for_statuses(release.service, "SHOP-WEB", {"192.0.2.1": "UP"})

    namespace.run_kubectl("label", "namespace/shop", f"{SELECTOR_LABEL}-")
    wait_until(lambda: not can_register(client, "SHOP-TILL"))
    wait_for_statuses(release.service, "SHOP-WEB", {})
    assert (release.get_pod_incarnations(), release.get_leader_name()) == initial_state


def test_namespaces_exporting_same_app_are_reported_and_isolated(namespace, release):
    prod_namespace, staging_namespace = (
        create_team_namespace("prod"),
        create_team_namespace("staging"),
    )
    export_addresses(prod_namespace, "pay", "192.0.2.1")
    export_addresses(staging_namespace, "pay", "192.0.2.2")
    condition = wait_for_reason(namespace, "eurekabridge/eureka", "AppsApart", "SharedApp")
    assert '"PAY" (prod, staging)' in condition["message"]
    assert wait_until(lambda: namespace.list_warnings("SharedApp")) == [condition["message"]]

    wait_for_statuses(release.service, "PAY", {"192.0.2.1": "UP", "192.0.2.2": "UP"})
    client = make_team_client(staging_namespace, release)
    wait_until(lambda: can_register(client, "STAGED"))
    id_by_address = {
        instance["ipAddr"]: instance_id
        for instance_id, instance in release.service.get_instances("PAY").items()
    }

    drain_instance(client, f"PAY/{id_by_address['192.0.2.2']}")
    with pytest.raises(requests.HTTPError, match="403"):
        drain_instance(client, f"PAY/{id_by_address['192.0.2.1']}")

    namespace.run_kubectl("delete", "namespace/staging", "--wait=false")
    wait_for_reason(namespace, "eurekabridge/eureka", "AppsApart", "NoneShared")
    wait_for_statuses(release.service, "PAY", {"192.0.2.1": "UP"})
    release.wait_until_converged()


def test_second_release_does_not_overwrite_client_secret(namespace, release, tmp_path):
    prod_namespace, second_namespace = create_team_namespace("prod"), Namespace("second-release")
    initial_secret = wait_until(lambda: prod_namespace.get_object("secret/discovery"))
    with run_second_operator(
        second_namespace, tmp_path, "--client-set=eureka", "--serve-namespace=prod"
    ):
        condition = wait_for_reason(second_namespace, "eurekapeer/eureka", "Ready", "NameTaken")
    assert namespace.name in condition["message"]
    assert prod_namespace.get_object("secret/discovery") == initial_secret


def test_exports_appear_in_boot_admin_and_imports_are_reachable_from_team_namespace(
    namespace, release, tmp_path
):
    team_namespace = create_team_namespace("prod")
    deployment, service = build_web_server("web", 1)
    service["metadata"]["labels"] = {"eurekapeer.io/export": "true"}
    service["spec"]["ports"] = [
        {"name": "https", "port": 443, "targetPort": 8443},
        {"name": "http", "port": 80, "targetPort": 8080},
    ]
    team_namespace.apply_manifests(deployment, service)
    export_addresses(team_namespace, "vm", "192.0.2.1")
    uri = team_namespace.read_secret("discovery")["uri"].replace(
        f"eureka.{namespace.name}.svc", namespace.get_service_ip("eureka")
    )
    env = team_namespace.read_secret("discovery") | {"eureka.client.service-url.defaultZone": uri}
    env["SPRING_APPLICATION_JSON"] = "{}"

    with run_callers([Caller("2026.0", env, tmp_path, "admin")]) as (boot_admin,):

        def get_admin_statuses():
            response = send_request(
                "GET", f"{boot_admin.url}/applications", headers={"Accept": "application/json"}
            )
            return {app["name"]: app["status"] for app in response.json()}

        wait_until(
            lambda: (
                (app_statuses := get_admin_statuses()).get("WEB") == "UP" and "VM" in app_statuses
            ),
            40,
        )
        assert "Couldn't register instance" not in boot_admin.read_log()
    (instance,) = release.service.get_instances("WEB").values()
    assert (instance["securePort"]["@enabled"], instance["metadata"]["app"]) == ("false", "web")

    port = {"$": 8080, "@enabled": True}
    release.service.register_instance("LEGACY", "a", ipAddr=instance["ipAddr"], port=port)
    wget_command = (
        "exec",
        "deployment/web",
        "--",
        "wget",
        "-qO-",
        f"http://legacy.{namespace.name}/",
    )
    wait_until(lambda: namespace.get_object("service/legacy"))
    assert "hello" in wait_until(
        lambda: team_namespace.run_kubectl(*wget_command), timeout=30, interval=0.5
    )


def test_spring_discovers_ipv6_addresses(namespace, release, tmp_path):
    """The client's host name resolves to an IPv6 address, as a pod's does in an IPv6 cluster."""
    ipv6_namespace = Namespace("six")
    with run_second_operator(ipv6_namespace, tmp_path, "--ip-family=IPv6"):
        env = wait_until(lambda: ipv6_namespace.read_secret("discovery"), timeout=20)
    user, password = release.login
    url = release.service.url.replace("//", f"//{user}:{password}@")
    (tmp_path / "hosts").write_text(f"fd00::5 {socket.gethostname()}\n127.0.0.1 localhost\n")
    env |= {"eureka.client.service-url.defaultZone": f"{url}/", "SPRING_APPLICATION_JSON": "{}"}
    java_command = ["java", "-XX:TieredStopAtLevel=1", f"-Djdk.net.hosts.file={tmp_path}/hosts"]
    jar = f"{run_hack_script('spring', 'build')}/client.jar"
    options = "--spring.application.name=six", "--server.address=127.0.0.1"
    port = find_free_port()
    export_addresses(namespace, "exported-six", "fd00::6")
    client = Process(
        [*java_command, "-jar", jar, *options, f"--server.port={port}"], tmp_path / "log", env
    )
    try:
        expected_addresses = {
            "six": [f"http://[fd00:0:0:0:0:0:0:5]:{port}"],
            "exported-six": ["http://[fd00::6]:8080"],
        }

        def assert_addresses_discovered():
            discovered_services = send_request("GET", f"http://127.0.0.1:{port}/seen").json()
            assert discovered_services.items() >= expected_addresses.items()
            return True

        wait_until(assert_addresses_discovered, timeout=60, interval=0.5)
        assert release.service.get_statuses("SIX") == {"fd00:0:0:0:0:0:0:5": "UP"}
    finally:
        client.kill()
        print(client.read_log()[-1500:])
