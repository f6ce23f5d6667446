"""Tests of export and import between Kubernetes and Eureka."""

import json

from cluster.kubernetes import JAVA_URL, NODE_IP, Namespace, run_hack_script
from cluster.objects import (
    READINESS_GATE,
    build_bridge_resource,
    build_peer_resource,
    build_web_server,
    export_addresses,
    wait_for_reason,
    wait_for_statuses,
)
from cluster.release import SHORT_TIMEOUTS, assert_continuously, drain_instance, send_request
from support.polling import wait_until

VALUES = {
    "peer": {"replicas": 2, "config": SHORT_TIMEOUTS},
    "bridge": {"import": {"apps": ["LEGACY*"]}},
    "operator": {"leaseSeconds": 4},
}
UNREADY, TERMINATING = {"ready": False}, {"ready": False, "terminating": True}


def get_refusal_reasons(namespace):
    refusals = namespace.get_object("eurekabridge/eureka")["status"].get("refused", [])
    return {refusal.get("service", refusal.get("app")): refusal["reason"] for refusal in refusals}


def start_pod(namespace, name, grace_seconds=60):
    """Starts a pod and returns its IP address.

    The pod ignores SIGTERM, so it stays terminating until it is force-deleted.
    """
    options = (
        "--image=busybox:stable",
        f'--overrides={{"spec":{{"terminationGracePeriodSeconds":{grace_seconds}}}}}',
    )
    namespace.run_kubectl("run", name, *options)
    return namespace.wait_until_running(name)["podIP"]


def force_delete_pod(namespace, name):
    namespace.run_kubectl("delete", f"pod/{name}", "--force", "--grace-period=0")


def test_endpoint_conditions_set_status_and_admin_override_persists(namespace, release):
    export_addresses(namespace, "vms", "fd00::1", ("fd00::2", UNREADY), ("fd00::3", TERMINATING))
    wait_for_statuses(
        release.service, "VMS", {"fd00::1": "UP", "fd00::2": "DOWN", "fd00::3": "OUT_OF_SERVICE"}
    )

    instance_id = next(
        instance_id
        for instance_id in release.service.get_instances("VMS")
        if instance_id.startswith("fd00::1")
    )
    url = f"{release.service.url}/apps/VMS/{instance_id}/status?value=OUT_OF_SERVICE"
    wait_until(lambda: send_request("PUT", url, **release.service.request_options))
    export_addresses(namespace, "vms", "fd00::1", "fd00::2", vip="renamed")
    wait_until(lambda: release.service.get_instances("VMS")[instance_id]["vipAddress"] == "renamed")
    wait_for_statuses(release.service, "VMS", {"fd00::1": "OUT_OF_SERVICE", "fd00::2": "UP"})


def test_invalid_annotation_emits_event_and_preserves_exports(namespace, release):
    export_addresses(namespace, "sloppy", "192.0.2.1", "192.0.2.2")
    wait_for_statuses(release.service, "SLOPPY", {"192.0.2.1": "UP", "192.0.2.2": "UP"})
    export_addresses(namespace, "sloppy", "192.0.2.1", address="Pods")
    export_addresses(namespace, "careful", "192.0.2.3", app="other-name")
    assert "eurekapeer.io/address" in wait_until(lambda: namespace.list_warnings("NotExported"))[0]
    wait_for_statuses(release.service, "SLOPPY", {"192.0.2.1": "UP"})
    wait_for_statuses(release.service, "OTHER-NAME", {"192.0.2.3": "UP"})


def test_exports_each_address_type(namespace, release):
    deployment, service = build_web_server("front", 1)
    service["metadata"]["labels"] = {"eurekapeer.io/export": "true"}
    service["spec"]["type"] = "LoadBalancer"
    namespace.apply_manifests(deployment, service)
    load_balancer_patch = {"status": {"loadBalancer": {"ingress": [{"hostname": "lb.test"}]}}}
    namespace.patch_object("service/front", load_balancer_patch, "--subresource=status")
    namespace.run_kubectl("create", "ingress", "front", "--rule=front.test/*=front:80")
    expected_hosts = {
        "ClusterIP": namespace.get_service_ip("front"),
        "NodePort": NODE_IP,
        "LoadBalancer": "lb.test",
        "Ingress": "front.test",
    }
    for address_type, host in expected_hosts.items():
        namespace.run_kubectl(
            "annotate", "--overwrite", "service/front", f"eurekapeer.io/address={address_type}"
        )
        wait_for_statuses(release.service, "FRONT", {host: "UP"}, timeout=30)
        if not host.endswith(".test"):
            (instance,) = release.service.get_instances("FRONT").values()
            assert (
                "hello"
                in wait_until(
                    lambda instance=instance: send_request("GET", instance["homePageUrl"])
                ).text
            )


def test_pod_deletion_drains_then_removes_self_registered_instance(namespace, release):
    ip = start_pod(namespace, "worker-1")
    release.service.register_instance("WORKER", "worker:f00d", ipAddr=ip)
    release.service.register_instance("STRANGER", "worker-1:worker:80")
    namespace.run_kubectl("delete", "pod/worker-1", "--wait=false")
    wait_for_statuses(release.service, "WORKER", {ip: "OUT_OF_SERVICE"})
    force_delete_pod(namespace, "worker-1")
    wait_for_statuses(release.service, "WORKER", {})
    assert release.service.get_statuses("STRANGER") == {"192.0.2.1": "UP"}


def test_self_registered_instance_is_up_only_while_pod_is_ready(namespace, release):
    deployment, _ = build_web_server("shaky", 1)
    spec = deployment["spec"]["template"]["spec"] | {"readinessGates": [READINESS_GATE]}
    spec["containers"][0]["readinessProbe"]["failureThreshold"] = 1
    namespace.apply_manifests(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "shaky"}, "spec": spec}
    )
    ip = namespace.wait_until_running("shaky")["podIP"]
    release.service.register_instance("SHAKY", "f00d", ipAddr=ip)
    namespace.run_kubectl("wait", "pod/shaky", "--for=condition=Ready")

    namespace.run_kubectl("exec", "shaky", "--", "busybox", "mv", "/tmp/index.html", "/tmp/away")
    wait_for_statuses(release.service, "SHAKY", {ip: "STARTING"})
    url = f"{release.service.url}/apps/SHAKY/f00d/status"
    send_request("PUT", f"{url}?value=OUT_OF_SERVICE", **release.service.request_options)
    namespace.run_kubectl("exec", "shaky", "--", "busybox", "mv", "/tmp/away", "/tmp/index.html")
    namespace.run_kubectl("wait", "pod/shaky", "--for=condition=Ready")
    wait_for_statuses(release.service, "SHAKY", {ip: "OUT_OF_SERVICE"})
    send_request("DELETE", url, **release.service.request_options)
    wait_for_statuses(release.service, "SHAKY", {ip: "UP"})

    namespace.kill_container("shaky")  # Simulates an OOM kill.
    wait_for_statuses(release.service, "SHAKY", {ip: "STARTING"})
    wait_for_statuses(release.service, "SHAKY", {ip: "UP"}, timeout=30)


def test_pod_annotation_drains_exported_and_self_registered_instances(namespace, release):
    (pod,) = namespace.list_pods("app=front")
    name, ip = pod["metadata"]["name"], pod["status"]["podIP"]
    namespace.run_kubectl("annotate", "service/front", "eurekapeer.io/address-")
    for instance_id in "own", "by-admin":
        release.service.register_instance(instance_id.upper(), instance_id, ipAddr=ip)
    wait_until(lambda: drain_instance(release.service, "BY-ADMIN/by-admin"))

    namespace.run_kubectl("annotate", f"pod/{name}", "eurekapeer.io/out-of-service=heap dump")
    for app in "FRONT", "OWN":
        wait_for_statuses(release.service, app, {ip: "OUT_OF_SERVICE"})
    url = f"{release.service.url}/apps/OWN/own/override"
    assert (
        "heap dump"
        in wait_until(lambda: send_request("GET", url, **release.service.request_options)).text
    )
    namespace.run_kubectl("annotate", f"pod/{name}", "eurekapeer.io/out-of-service-")
    for app, status in ("FRONT", "UP"), ("OWN", "UP"), ("BY-ADMIN", "OUT_OF_SERVICE"):
        wait_for_statuses(release.service, app, {ip: status})


def test_pod_recreated_during_operator_downtime_returns_to_up(namespace, release):
    for name in "returns-0", "drained-0":
        release.service.register_instance("STATEFUL", name, ipAddr=start_pod(namespace, name))
    url = f"{release.service.url}/apps/STATEFUL/drained-0/status?value=OUT_OF_SERVICE"
    wait_until(lambda: send_request("PUT", url, **release.service.request_options))
    namespace.run_kubectl("delete", "pod/returns-0", "pod/drained-0", "--wait=false")
    wait_until(
        lambda: (
            len(namespace.get_object("eurekabridge/eureka")["status"].get("withdrawing", [])) == 2
        )
    )

    ip_by_pod = {}
    with release.suspend_operator():
        for name in "returns-0", "drained-0":
            force_delete_pod(namespace, name)
            ip_by_pod[name] = start_pod(namespace, name, grace_seconds=0)
            release.service.register_instance("STATEFUL", name, ipAddr=ip_by_pod[name])
        wait_for_statuses(
            release.service, "STATEFUL", dict.fromkeys(ip_by_pod.values(), "OUT_OF_SERVICE")
        )
    wait_until(
        lambda: "withdrawing" not in namespace.get_object("eurekabridge/eureka")["status"],
        timeout=30,
    )
    wait_for_statuses(
        release.service,
        "STATEFUL",
        {ip_by_pod["returns-0"]: "UP", ip_by_pod["drained-0"]: "OUT_OF_SERVICE"},
    )


def test_operator_and_api_outages_leave_live_instances_unchanged(namespace, release):
    def get_dirty_timestamps():
        return {
            instance_id: instance["lastDirtyTimestamp"]
            for instance_id, instance in release.service.get_instances("STEADY").items()
        }

    def assert_timestamps_unchanged():
        assert get_dirty_timestamps() == initial_timestamps

    def export_endpoints(endpoint_count):
        export_addresses(namespace, "shrinking", *addresses[:endpoint_count])

    def wait_for_endpoints(endpoint_count):
        wait_for_statuses(
            release.service,
            "SHRINKING",
            dict.fromkeys(addresses[:endpoint_count], "UP"),
            timeout=40,
        )

    addresses = [f"192.0.2.{index}" for index in range(1, 5)]
    export_addresses(namespace, "steady", *addresses)
    export_endpoints(4)
    wait_for_endpoints(4)
    release.wait_for_instances_on_all_peers("STEADY", initial_timestamps := get_dirty_timestamps())
    assert len(initial_timestamps) == 4
    with assert_continuously(assert_timestamps_unchanged):
        release.kill_leader()
        export_endpoints(3)
        wait_for_endpoints(3)
        with release.suspend_operator():
            export_endpoints(2)
        wait_for_endpoints(2)
        run_hack_script("cluster", "restart-api")
        export_endpoints(1)
        wait_for_endpoints(1)


def test_imported_app_is_reachable_by_service_name(namespace, release):
    namespace.apply_manifests(build_web_server("vm", 1)[0])
    (pod,) = wait_until(lambda: namespace.list_pods("app=vm"), timeout=30)
    ip = namespace.wait_until_running(pod["metadata"]["name"])["podIP"]
    namespace.run_kubectl("create", "service", "clusterip", "legacy-taken", "--tcp=80")
    existing_service = namespace.get_object("service/legacy-taken")
    for app, address in ("LEGACY-VM", ip), ("LEGACY-VM", "127.0.0.1"), ("LEGACY-TAKEN", ip):
        release.service.register_instance(
            app, address, ipAddr=address, port={"$": 8080, "@enabled": True}
        )
    export_addresses(namespace, "exported", "192.0.2.1", app="legacy-exported")

    def fetch_imported_page():
        return namespace.run_kubectl(
            "exec", "deployment/vm", "--", "wget", "-qO-", "http://legacy-vm/"
        )

    wait_until(lambda: namespace.get_object("service/legacy-vm"), timeout=20)
    assert "hello from vm-" in wait_until(fetch_imported_page, timeout=30, interval=0.5)
    assert any(
        "127.0.0.1" in message
        for message in wait_until(lambda: namespace.list_warnings("NotImported"))
    )
    assert "has another owner" in wait_until(
        lambda: get_refusal_reasons(namespace).get("LEGACY-TAKEN")
    )
    assert namespace.get_object("service/legacy-taken") == existing_service

    wait_for_statuses(release.service, "LEGACY-EXPORTED", {"192.0.2.1": "UP"})
    namespace.run_kubectl("label", "service/legacy-vm", "eurekapeer.io/export=true")
    assert "imported" in wait_until(
        lambda: get_refusal_reasons(namespace).get(f"{namespace.name}/legacy-vm")
    )
    assert namespace.get_object("eurekabridge/eureka")["status"]["imported"] == 1

    send_request(
        "DELETE", f"{release.service.url}/apps/LEGACY-VM/{ip}", **release.service.request_options
    )
    wait_until(lambda: not namespace.list_objects("endpointslices", "-leurekapeer.io/imported-by"))


def test_bridges_are_isolated_and_namespace_app_allowlist_is_enforced(namespace, release):
    shop_namespace = Namespace(f"{namespace.name}-shop")
    shop_namespace.run_kubectl("create", "namespace", shop_namespace.name)
    namespaces_json = json.dumps([{"name": shop_namespace.name, "apps": ["SHARED"]}])
    release.upgrade_chart(
        f"--set-json=namespaces={namespaces_json}", f"--set=bridge.namespaces={{{namespace.name}}}"
    )
    namespace.apply_manifests(
        build_bridge_resource("second", cluster="eureka", namespaces=[shop_namespace.name])
    )
    export_addresses(namespace, "shared", "192.0.2.1")
    export_addresses(shop_namespace, "shared", "192.0.2.2")
    export_addresses(shop_namespace, "bank", "192.0.2.3")

    wait_for_statuses(release.service, "SHARED", {"192.0.2.1": "UP", "192.0.2.2": "UP"}, timeout=30)
    assert (
        "may use only the app names SHARED"
        in wait_until(lambda: shop_namespace.list_warnings("NotExported"))[0]
    )
    assert release.service.get_instances("BANK") == {}
    namespace.run_kubectl("delete", "eurekabridge/second")
    wait_for_statuses(release.service, "SHARED", {"192.0.2.1": "UP"})


def test_exports_to_stock_server_until_uninstall(namespace, release, start_stock_server):
    stock_server = start_stock_server()
    urls = [f"http://{NODE_IP}:8699/eureka/", JAVA_URL]
    namespace.apply_manifests(
        build_peer_resource("stock", cluster="stock", external={"urls": urls})
    )
    release.upgrade_chart("--set=bridge.cluster=stock")
    wait_for_reason(namespace, "eurekabridge/eureka", "Ready", "SomeRefused")
    wait_for_statuses(release.service, "SHARED", {})
    wait_for_reason(namespace, "eurekapeer/stock", "Ready", "Unchecked")

    def get_stock_statuses():
        return {
            instance["ipAddr"]: instance["status"]
            for instance in stock_server.get_instances("vips/shared").values()
        }

    wait_until(lambda: get_stock_statuses() == {"192.0.2.1": "UP"})
    export_addresses(namespace, "shared", ("192.0.2.1", TERMINATING), "192.0.2.9")
    wait_until(lambda: get_stock_statuses() == {"192.0.2.1": "DOWN", "192.0.2.9": "UP"})

    namespace.run_helm("uninstall", "eureka")
    wait_until(lambda: stock_server.get_instances() == {})
    wait_until(
        lambda: not namespace.list_objects("services", "-leurekapeer.io/imported-by"), timeout=30
    )
