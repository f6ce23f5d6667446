"""Tests of the main workflow, from `helm install` to a scaled mesh, and of invalid input."""

import socket

import pytest

from cluster.kubernetes import NODE_IP, CommandError, Namespace, run_hack_script
from cluster.objects import (
    build_exported_service,
    build_opted_in_secret,
    build_peer_resource,
    export_addresses,
    get_resource_versions,
    wait_for_reason,
    wait_until_not_ready,
)
from cluster.release import OPERATOR_SELECTOR, SpringClient, generate_traffic, send_request
from support.commands import EUREKACTL
from support.polling import wait_until
from support.prometheus import Prometheus, make_scrape_job


@pytest.fixture(scope="module")
def get_spring_view(namespace, release):
    namespace.run_kubectl("apply", "-f", "manifests/examples/orders.yaml")
    return SpringClient(namespace, "orders").get_discovered_services


def get_dirty_timestamps(release, app):
    instances = release.service.get_instances(app).values()
    return {instance["ipAddr"]: instance["lastDirtyTimestamp"] for instance in instances}


def test_helm_install_starts_three_ready_peers(namespace, release):
    assert len(release.list_pods()) == 3
    for pod in release.list_pods() + namespace.list_pods(OPERATOR_SELECTOR):
        (container,) = pod["status"]["containerStatuses"]
        assert (container["ready"], container["restartCount"]) == (True, 0)
    release.wait_until_converged()


def test_eurekactl_connects_through_kubectl(namespace, release):
    release.service.register_instance("FOUND", "found-1")
    command = "cluster", "exec", str(EUREKACTL), f"--kube={namespace.name}/eureka"
    wait_until(lambda: "found-1" in run_hack_script(*command, "get", "found", timeout=60))
    assert "removed" in run_hack_script(*command, "remove", "found", "found-1", timeout=60)


def test_pods_meet_restricted_security_level(namespace, release):
    security_label = "pod-security.kubernetes.io/enforce=restricted"
    namespace.run_kubectl(
        "label",
        "namespace",
        namespace.name,
        security_label,
        "--dry-run=server",
        "--warnings-as-errors",
    )


def test_spring_service_registers_with_only_client_secret(namespace, release, get_spring_view):
    (pod,) = namespace.list_pods("app=orders")
    address = f"http://{pod['status']['podIP']}:8080"
    wait_until(lambda: get_spring_view().get("orders") == [address], timeout=30)
    instance_ids = wait_until(lambda: release.service.get_instances("ORDERS"))
    release.wait_for_instances_on_all_peers("ORDERS", instance_ids)


def test_exported_service_is_added_to_and_removed_from_spring_view(
    namespace, release, get_spring_view
):
    namespace.run_kubectl("apply", "-f", "manifests/examples/web.yaml")
    wait_until(lambda: len(get_spring_view().get("web", [])) == 2, timeout=30)
    responses = {send_request("GET", address).text.strip() for address in get_spring_view()["web"]}
    assert responses == {
        f"hello from {pod['metadata']['name']}" for pod in namespace.list_pods("app=web")
    }

    namespace.run_kubectl("scale", "deployment/web", "--replicas=0")
    wait_until(lambda: "web" not in get_spring_view(), timeout=30)
    release.wait_for_instances_on_all_peers("WEB", [])


def test_scaling_restarts_no_remaining_peer_and_loses_no_write(release):
    initial_incarnations = release.get_pod_incarnations()
    with generate_traffic(release, "TRAFFIC"):
        for replicas in 5, 2:
            release.scale_peers(replicas)
            incarnations = release.get_pod_incarnations()
            assert len(incarnations) == replicas
            assert all(
                incarnations[name] == initial_incarnations[name]
                for name in incarnations.keys() & initial_incarnations.keys()
            )

            app = f"AMONG-{replicas}"
            for index, peer in enumerate(release.list_peers()):
                peer.register_instance(app, f"via-{index}")
            release.wait_for_instances_on_all_peers(
                app, [f"via-{index}" for index in range(replicas)]
            )


@pytest.mark.parametrize(
    ("manifest", "expected_error"),
    [
        (build_peer_resource("eureka", replicas=-1), "spec.replicas"),
        (build_peer_resource("eureka", replica=2), 'unknown field "spec.replica"'),
        (build_peer_resource("has.dots"), "must be a valid Service name"),
        (build_peer_resource("eureka", cluster="other"), "cluster is immutable"),
        (build_peer_resource("a", template={"spec": {"serviceAccountName": "x"}}), "unknown field"),
        (build_peer_resource("a", auth={"overlap": "1 day"}), "spec.auth.overlap"),
        (
            build_peer_resource("a", cluster="eureka", external={}),
            "exactly one of urls and service",
        ),
        (
            build_peer_resource("a", cluster="b", external={"urls": ["http://u:p@h/"]}),
            "without a login",
        ),
        (
            build_peer_resource(
                "a", cluster="b", external={"urls": ["http://h/"]}, webhooks={"secretName": "s"}
            ),
            "an external set must not specify webhooks",
        ),
    ],
)
def test_malformed_resource_is_rejected_on_apply(namespace, release, manifest, expected_error):
    with pytest.raises(CommandError, match=expected_error):
        namespace.apply_manifests(manifest)


def test_invalid_config_is_reported_and_modifies_no_object(namespace, release):
    misspelled_key = "eureka.server.enable-self-preservaton"

    def snapshot_managed_objects():
        # Exclude the ConfigMap `eureka-state`, which depends on the instances and not on the spec.
        field_selector = "--field-selector=metadata.name!=eureka-state"
        return get_resource_versions(
            namespace, "configmaps,secrets,statefulsets", field_selector
        ), release.get_pod_incarnations()

    release.wait_until_converged()
    initial_snapshot = snapshot_managed_objects()
    namespace.patch_object(release.resource, {"spec": {"config": {misspelled_key: "no"}}})

    ready_condition = wait_until_not_ready(namespace, release.resource)
    assert ready_condition["reason"] == "InvalidConfig"
    assert misspelled_key in ready_condition["message"]
    assert wait_until(lambda: namespace.list_warnings("InvalidConfig")) == [
        ready_condition["message"]
    ]
    assert snapshot_managed_objects() == initial_snapshot

    namespace.patch_object(release.resource, {"spec": {"config": {misspelled_key: None}}})
    release.wait_until_converged()


def test_unknown_template_field_is_reported(namespace, release):
    containers = [{"name": "registry", "resources": {"limit": {"cpu": "1"}}}]
    namespace.patch_object(
        release.resource, {"spec": {"template": {"spec": {"containers": containers}}}}
    )
    try:
        ready_condition = wait_until_not_ready(namespace, release.resource)
    finally:
        namespace.patch_object(release.resource, {"spec": {"template": None}})
    assert ready_condition["reason"] == "Refused", ready_condition
    assert "resources.limit" in ready_condition["message"]
    release.wait_until_converged()


def test_scheduler_message_is_propagated_to_ready_condition(namespace, release):
    template = {"spec": {"nodeSelector": {"no": "such-node"}}}
    namespace.apply_manifests(build_peer_resource("homeless", replicas=1, template=template))
    assert (
        "selector"
        in wait_for_reason(namespace, "eurekapeer/homeless", "Ready", "Unschedulable")["message"]
    )
    namespace.run_kubectl("delete", "eurekapeer/homeless")


def test_new_set_with_invalid_config_creates_no_objects(namespace, release):
    namespace.apply_manifests(build_peer_resource("invalid", config={"server.port": "80"}))
    assert (
        "server.port is set by the operator"
        in wait_until_not_ready(namespace, "eurekapeer/invalid")["message"]
    )
    assert (
        get_resource_versions(
            namespace, "all,configmaps,secrets", "-l", "eurekapeer.io/set=invalid"
        )
        == {}
    )


def test_unowned_service_is_not_adopted(namespace, release):
    namespace.run_kubectl("create", "service", "clusterip", "legacy", "--tcp=8761")
    initial_service = namespace.get_object("service/legacy")
    namespace.apply_manifests(build_peer_resource("legacy"))
    assert wait_until_not_ready(namespace, "eurekapeer/legacy")["reason"] == "NameTaken"
    assert namespace.get_object("service/legacy") == initial_service


def test_unexportable_service_is_reported_with_reason(namespace, release):
    namespace.apply_manifests(build_exported_service("syslog", {"port": 514, "protocol": "UDP"}))
    refusals = wait_until(
        lambda: namespace.get_object("eurekabridge/eureka")["status"].get("refused")
    )
    assert refusals == [
        {"service": f"{namespace.name}/syslog", "reason": "the Service has no TCP port"}
    ]
    wait_for_reason(namespace, "eurekabridge/eureka", "Ready", "SomeRefused")
    assert namespace.list_warnings("NotExported") == [
        "Not listed in Eureka: the Service has no TCP port"
    ]


def test_prometheus_scrapes_registry_and_operator(namespace, release, tmp_path, request):
    def build_targets(pods, port):
        return [f"{pod['status']['podIP']}:{port}" for pod in pods]

    jobs = [
        make_scrape_job(
            "peers",
            *build_targets(release.list_pods(), 8761),
            basic_auth=namespace.read_secret("eureka-monitor"),
        ),
        make_scrape_job("operator", *build_targets(namespace.list_pods(OPERATOR_SELECTOR), 8081)),
    ]
    prometheus = Prometheus(tmp_path, jobs)
    request.addfinalizer(prometheus.kill)
    wait_until(
        lambda: sorted(prometheus.query_values("eureka_operator_leader")) == [0, 1], timeout=30
    )
    wait_until(lambda: prometheus.query_values("eureka_ready") == [1] * len(release.list_pods()))


def test_webhooks_are_configured_from_secret(namespace, release, request):
    receiver = socket.create_server((NODE_IP, 0))
    request.addfinalizer(receiver.close)
    receiver.settimeout(20)
    url = f"http://{NODE_IP}:{receiver.getsockname()[1]}/hook"
    namespace.apply_manifests(
        build_opted_in_secret("hooks", **{"team.url": url, "team.retries": "0"})
    )
    namespace.patch_object(release.resource, {"spec": {"webhooks": {"secretName": "hooks"}}})
    release.wait_until_converged()
    release.service.register_instance("HOOKED", "a")
    assert receiver.accept()[0].recv(100).startswith(b"POST /hook ")
    namespace.patch_object(release.resource, {"spec": {"webhooks": None}})


def test_manual_service_edit_is_reverted(namespace, release):
    selector = namespace.get_object("service/eureka")["spec"]["selector"]
    namespace.patch_object("service/eureka", {"spec": {"selector": {"edited": "by-hand"}}})
    wait_until(lambda: namespace.get_object("service/eureka")["spec"]["selector"] == selector)


def test_restarted_operator_removes_stale_instances_without_redundant_writes(namespace, release):
    export_addresses(namespace, "vms", "192.0.2.1", "192.0.2.2")
    wait_until(lambda: len(get_dirty_timestamps(release, "VMS")) == 2)
    initial_timestamp = wait_until(lambda: get_dirty_timestamps(release, "VMS").get("192.0.2.1"))
    release.wait_until_converged()

    with release.suspend_operator():
        export_addresses(namespace, "vms", "192.0.2.1")
        # The new operator restores `status.url`, which shows that it has reconciled the set.
        namespace.patch_object(release.resource, {"status": {"url": None}}, "--subresource=status")

    wait_until(
        lambda: get_dirty_timestamps(release, "VMS") == {"192.0.2.1": initial_timestamp}, timeout=30
    )
    wait_until(lambda: namespace.get_object(release.resource)["status"].get("url"))
    assert "Applying" not in wait_until(
        lambda: namespace.run_kubectl("logs", "-l", OPERATOR_SELECTOR, "--tail=-1")
    )


def test_bridge_exports_only_from_allowed_namespaces(namespace, release):
    shop_namespace = Namespace(f"{namespace.name}-shop")
    shop_namespace.run_kubectl("create", "namespace", shop_namespace.name)
    export_addresses(shop_namespace, "till", "192.0.2.1")
    upgrade_command = "upgrade", "eureka", "charts/eurekapeer"

    namespace.run_helm(*upgrade_command, f"--set=bridge.namespaces={{{shop_namespace.name}}}")
    assert wait_until_not_ready(namespace, "eurekabridge/eureka")["reason"] == "NamespaceNotAllowed"
    assert release.service.get_instances("TILL") == {}

    namespace.run_helm(*upgrade_command, f"--set=namespaces={{{shop_namespace.name}}}")
    wait_until(lambda: release.service.get_instances("TILL"), timeout=30)


def test_import_is_deleted_when_app_no_longer_matches(namespace, release):
    def list_imported_objects():
        return namespace.list_objects("services,endpointslices", "-leurekapeer.io/imported-by")

    release.service.register_instance("PASSING", "a")
    namespace.patch_object("eurekabridge/eureka", {"spec": {"import": {"apps": ["PASSING"]}}})
    wait_until(lambda: len(list_imported_objects()) == 2, timeout=20)
    namespace.patch_object("eurekabridge/eureka", {"spec": {"import": None}})
    wait_until(lambda: not list_imported_objects(), timeout=20)


def test_bridge_deletion_deregisters_its_instances(namespace, release):
    export_addresses(namespace, "last", "192.0.2.1")
    wait_until(lambda: release.service.get_instances("LAST"))
    namespace.run_kubectl("delete", "eurekabridge/eureka")
    release.wait_for_instances_on_all_peers("LAST", [])


def test_plain_manifest_matches_chart():
    run_hack_script("manifests", "--check")
