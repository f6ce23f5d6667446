"""Tests of VMs outside a cluster, and of failover between two linked clusters."""

import pytest
import requests

from cluster.callers import Caller, build_client_environment, run_callers
from cluster.kubernetes import get_condition, run_hack_script
from cluster.objects import (
    build_peer_resource,
    export_addresses,
    wait_for_reason,
)
from cluster.release import RegistryClient, Release, SpringClient, assert_continuously, send_request
from cluster.two_clusters import (
    WEST_ENV,
    WEST_IP,
    assert_stable_response,
    call_from_pod,
    certificate_authority,
    clusters,
    enter_west_network,
    get_expected_greeting,
    link_clusters,
)
from support.polling import wait_until
from support.stock import StockServer

__all__ = ["call_from_pod", "certificate_authority", "clusters"]


def test_vms_and_pods_discover_each_other_through_peers_or_stock_server(
    clusters, call_from_pod, certificate_authority, tmp_path, request
):
    east = clusters[0]
    stock_url = f"http://{WEST_IP}:30700/eureka/"
    east.apply_manifests(
        build_peer_resource(
            "legacy", cluster="eureka", external={"urls": [stock_url], "network": "outside"}
        )
    )
    peer_uri = wait_until(lambda: east.read_secret("legacy-peer")["uri"])
    trust_store_option = (
        f"-Djavax.net.ssl.trustStore={certificate_authority.create_java_trust_store('changeit')}"
    )
    env = {"JAVA_TOOL_OPTIONS": f"{trust_store_option} -Djavax.net.ssl.trustStorePassword=changeit"}

    def start_vm(name, port, url):
        settings = {
            "spring.application.name": name,
            "eureka.client.service-url.defaultZone": url,
            "eureka.client.registry-fetch-interval-seconds": 1,
            "eureka.instance.lease-renewal-interval-in-seconds": 1,
            "eureka.instance.hostname": WEST_IP,
            "eureka.instance.ip-address": WEST_IP,
            "server.address": "0.0.0.0",
            "spring.cloud.loadbalancer.cache.enabled": "false",
        }
        arguments = [f"--{key}={value}" for key, value in settings.items()]
        return Caller("2026.0", env | {"HOSTNAME": name}, tmp_path, arguments=arguments, port=port)

    pod_address = east.list_pods("app=orders")[0]["status"]["podIP"]
    with enter_west_network():
        arguments = (
            f"--server.address={WEST_IP}",
            f"--eureka.client.service-url.defaultZone={peer_uri}",
        )
        stock_server = StockServer(
            arguments, tmp_path, 30700, root_url=f"http://{WEST_IP}:30700", env=env
        )
        request.addfinalizer(stock_server.kill)
        vms = [start_vm("legacy-a", 30701, east.read_secret("eureka-login-vms")["uri"])]
        stock_server.wait_until_ready()
        vms.append(start_vm("legacy-b", 30702, stock_url))
    with run_callers(vms):
        with enter_west_network():
            with pytest.raises(requests.ConnectionError):
                send_request("GET", f"http://{pod_address}:8080/", timeout=0.5)
            for vm in vms:
                assert_stable_response(vm.call_app, "orders", get_expected_greeting(east, "orders"))
                assert_stable_response(vm.call_app, "web", get_expected_greeting(east, "web"))
                assert "10.244." not in vm.get_text("/seen")
        for name in "legacy-a", "legacy-b":
            assert_stable_response(call_from_pod, name, f"hello from {name}")
        assert SpringClient(east, "orders").get_discovered_services()["orders"] == [
            f"http://{pod_address}:8080"
        ]
        for vm in vms:
            vm.stop()
    east.run_kubectl("delete", "eurekapeer/legacy")


def test_http_route_is_outside_address_and_declared_instance_is_replicated(clusters):
    east = clusters[0]
    release = Release(east, "eureka")
    declared_instance = {
        "name": "db",
        "host": east.get_service_ip("web"),
        "port": 80,
        "check": "/",
        "interval": "1s",
    }
    east.patch_object(
        release.resource,
        {"spec": {"declared": [declared_instance | {"metadata": {"kind": "sql"}}]}},
    )
    export_addresses(east, "routed", "192.0.2.1", **{"outside-address": "HTTPRoute"})
    spec = {
        "parentRefs": [{"name": "gateway", "sectionName": "https"}],
        "hostnames": ["routed.test"],
        "rules": [{"backendRefs": [{"name": "routed", "port": 80}]}],
    }
    east.apply_manifests(
        {
            "apiVersion": "gateway.networking.k8s.io/v1",
            "kind": "HTTPRoute",
            "metadata": {"name": "routed"},
            "spec": spec,
        }
    )
    outside_client = RegistryClient(
        east.get_service_ip("eureka"), ("vms", east.read_secret("eureka-login-vms")["password"])
    )
    wait_until(lambda: outside_client.get_statuses("ROUTED") == {"routed.test": "UP"})
    wait_until(lambda: release.service.get_statuses("ROUTED") == {"192.0.2.1": "UP"})
    release.wait_for_instances_on_all_peers("DB", ["declared:db"])
    assert release.service.get_instances("DB")["declared:db"]["metadata"]["kind"] == "sql"
    assert "DB" not in outside_client.list_apps()


def test_caller_fails_over_to_linked_cluster_and_back(clusters, call_from_pod, tmp_path):
    east, west = clusters
    link_clusters(east, west)
    link_clusters(west, east)
    with enter_west_network():
        caller = Caller("2026.0", build_client_environment(west), tmp_path)
    with run_callers([caller]):
        for cluster_namespace in clusters:
            wait_for_reason(cluster_namespace, "eurekapeer/eureka", "Linked", "LinksAnswer")
        assert_stable_response(call_from_pod, "web", get_expected_greeting(east, "web"))
        with enter_west_network():
            assert_stable_response(caller.call_app, "web", get_expected_greeting(west, "web"))
            west.run_kubectl("scale", "deployment/web", "--replicas=0")
            assert_stable_response(caller.call_app, "web", get_expected_greeting(east, "web"))
            assert "orders" not in caller.get_text("/seen")
            wait_until(lambda: not west.list_pods("app=web"), 30)
            west.run_kubectl("scale", "deployment/web", "--replicas=1")
            assert_stable_response(
                caller.call_app,
                "web",
                wait_until(
                    lambda: west.list_pods("app=web") and get_expected_greeting(west, "web")
                ),
            )


def test_linked_cluster_outage_is_reported_and_local_calls_succeed(clusters, call_from_pod):
    east = clusters[0]
    local_greeting = get_expected_greeting(east, "web")

    def assert_local_response():
        assert call_from_pod("web").strip() == local_greeting

    with assert_continuously(assert_local_response):
        run_hack_script("cluster", "down", env=WEST_ENV)
        wait_for_reason(east, "eurekapeer/eureka", "Linked", "LinkDown")
    resource = east.get_object("eurekapeer/eureka")
    assert get_condition(resource, "Ready")["status"] == "True"
    assert (resource["status"]["linksUp"], resource["status"]["selfPreservation"]) == ("0/1", False)
    wait_until(lambda: east.list_warnings("LinkDown"))
