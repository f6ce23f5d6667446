"""Tests of infrastructure failures around a running set, under continuous reads and writes."""

import re
import subprocess

import pytest
import yaml

from cluster.kubernetes import CommandError, Namespace, run_hack_script
from cluster.objects import build_spring_service, export_addresses, wait_for_reason
from cluster.release import (
    OPERATOR_SELECTOR,
    SHORT_TIMEOUTS,
    Release,
    SpringClient,
    apply_nft_rules,
    assert_continuously,
    generate_traffic,
)
from support.polling import wait_until

VALUES = {"peer": {"config": SHORT_TIMEOUTS}, "operator": {"leaseSeconds": 4}}


def count_operator_restarts(namespace):
    return sum(
        pod["status"]["containerStatuses"][0]["restartCount"]
        for pod in namespace.list_pods(OPERATOR_SELECTOR)
    )


def test_standby_completes_reconcile_after_leader_is_killed(namespace, release):
    release.wait_until_converged()
    initial_incarnations = release.get_pod_incarnations()
    with generate_traffic(release, "HANDOVER"):
        namespace.patch_object(
            release.resource, {"spec": {"replicas": 4, "auth": {"generation": 1}}}
        )
        release.kill_leader()
        wait_until(
            lambda: (
                "previous" in namespace.get_object(release.resource)["status"].get("passwords", "")
            ),
            40,
        )
        release.scale_peers(3)
    assert release.get_leader_lease()["leaseTransitions"] > 1
    assert release.get_pod_incarnations() == initial_incarnations
    wait_until(lambda: count_operator_restarts(namespace), timeout=30)


def test_operator_recovers_from_api_server_restart(namespace, release):
    initial_restart_count = count_operator_restarts(namespace)
    with generate_traffic(release, "NO-API"):
        run_hack_script("cluster", "restart-api")
        export_addresses(namespace, "vms", "192.0.2.1")
        wait_until(lambda: release.service.get_instances("VMS"), timeout=40)
    assert count_operator_restarts(namespace) == initial_restart_count


def test_stalled_watch_is_reconnected(namespace, release):
    """Drops packets on the leader's idle connections, like a firewall whose state has expired."""
    address = namespace.wait_until_running(release.get_leader_name())["podIP"]
    ss_command = "ss", "--tcp", "--info", "--numeric", "--oneline", "sport = :6443"

    def find_idle_ports():
        lines = subprocess.check_output(ss_command, text=True).splitlines()
        matches = (re.search(rf"{address}]?:(\d+) .*lastrcv:(\d+)", line) for line in lines)
        return [match[1] for match in matches if match and int(match[2]) > 4000]

    ports = ",".join(wait_until(lambda: len(ports := find_idle_ports()) >= 8 and ports, 30))
    rule = f"ip saddr {address} tcp sport {{{ports}}} drop"
    apply_nft_rules(
        f"table ip silence {{ chain in {{ type filter hook input priority 0; {rule}; }}; }}"
    )
    try:
        export_addresses(namespace, "unseen", "192.0.2.1")
        wait_until(lambda: release.service.get_instances("UNSEEN"), timeout=25)
    finally:
        apply_nft_rules("delete table ip silence")
    namespace.run_kubectl("delete", "service/unseen")


def test_partitioned_peer_is_reported_and_reconverges(namespace, release):
    with generate_traffic(release, "CUT-OFF"):
        with release.partition_peer("eureka-0"):
            condition = wait_for_reason(namespace, release.resource, "Converged", "Partitioned")
        assert "eureka-0" in condition["message"]
        release.wait_until_converged()


def test_recreated_peers_reconnect_without_operator(namespace, release):
    with release.suspend_operator(), generate_traffic(release, "NO-OPERATOR"):
        for name in release.get_pod_incarnations():
            namespace.delete_pods(name)
            wait_until(
                lambda pod_name=name: namespace.run_kubectl(
                    "wait", f"pod/{pod_name}", "--for=condition=Ready"
                ),
                30,
            )
    release.wait_until_converged()


def test_consumer_retains_cache_when_all_peers_are_deleted(namespace, release):
    export_addresses(namespace, "vms", "192.0.2.1")
    namespace.apply_manifests(*build_spring_service("consumer"))
    consumer = SpringClient(namespace, "consumer")

    def assert_all_apps_discovered():
        assert consumer.get_discovered_services().keys() >= {"consumer", "vms"}
        return True

    wait_until(assert_all_apps_discovered, timeout=30)
    with assert_continuously(assert_all_apps_discovered):
        namespace.delete_pods(*release.get_pod_incarnations())
        replicas = namespace.get_object(release.resource)["spec"]["replicas"]
        wait_until(lambda: len(release.list_peers()) == replicas, timeout=30)
        for peer in release.list_peers():
            first_list = wait_until(lambda peer=peer: [peer.list_apps()], timeout=30)[0]
            assert first_list.keys() == {"CONSUMER", "VMS"}
        release.service.register_instance("AFTERWARDS", "a")
        wait_until(lambda: "afterwards" in consumer.get_discovered_services(), timeout=30)


def test_plain_manifests_install_working_set(cluster, request):
    namespace = Namespace("plain")
    namespace.run_kubectl("create", "namespace", namespace.name)
    request.addfinalizer(
        lambda: namespace.run_kubectl("delete", "namespace", namespace.name, "--wait=false")
    )
    namespace.run_kubectl("apply", "-f", "manifests/install.yaml")
    namespace.run_kubectl("wait", "--for=condition=Established", "crd", "--all")
    namespace.run_kubectl("apply", "-f", "manifests/examples/eureka.yaml")
    release = Release(namespace, "eureka")
    release.wait_until_converged()
    export_addresses(namespace, "vms", "192.0.2.1")
    wait_until(lambda: release.service.get_instances("VMS"))


def test_chart_options_are_valid_and_render_deterministically(namespace):
    options = "--set=networkPolicy.enabled=true,serviceMonitor.enabled=true,namespaces={default}"
    options += ",alerts.enabled=true,grafanaDashboard.enabled=true"
    options += ",ingress.enabled=true,ingress.host=a.test,ingress.tlsSecretName=a"
    options += ",httpRoute.enabled=true,httpRoute.hostnames={a.test},httpRoute.parentRefs[0].name=a"
    options += f",image.digest=sha256:{'0' * 64},peer.tls.secretName=a,peer.tls.required=true"
    outputs = {
        namespace.run_helm("template", "other", "charts/eurekapeer", options) for _ in range(3)
    }
    (manifest,) = outputs
    third_party_pattern = r"apiVersion: (monitoring.coreos.com|gateway)"
    builtin_documents = [
        document
        for document in manifest.split("\n---\n")
        if not re.search(third_party_pattern, document)
    ]
    assert [manifest.count(f"kind: {kind}") for kind in ("ServiceMonitor", "PrometheusRule")] == [
        2,
        1,
    ]
    assert all(yaml.safe_load_all(manifest))
    assert f"eurekapeer:dev@sha256:{'0' * 64}" in manifest
    dry_run_command = "kubectl", "apply", "--dry-run=server", "-f-"
    run_hack_script("cluster", "exec", *dry_run_command, stdin="\n---\n".join(builtin_documents))


@pytest.mark.parametrize(
    "value",
    ["operator=null", "image.pullPolicy=null", "alerts.labels.number=1", "peers.replicas=1"],
)
def test_schema_rejects_invalid_values(namespace, value):
    with pytest.raises(CommandError, match="schema"):
        namespace.run_helm("template", "other", "charts/eurekapeer", f"--set={value}")
