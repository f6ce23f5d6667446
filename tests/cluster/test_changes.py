"""Tests of configuration changes to a running set, under continuous reads and writes."""

import json

import pytest

from cluster.kubernetes import JAVA_URL, Namespace, run_hack_script
from cluster.objects import (
    build_opted_in_secret,
    build_peer_resource,
    get_resource_versions,
    wait_for_reason,
    wait_until_not_ready,
)
from cluster.release import (
    OPERATOR_SELECTOR,
    SHORT_TIMEOUTS,
    RegistryClient,
    Release,
    can_register,
    drain_instance,
    generate_traffic,
    parse_login,
    send_request,
)
from support.certificates import CertificateAuthority
from support.commands import EUREKACTL
from support.polling import wait_until

LOGINS = [{"name": "alice", "role": "admin"}, {"name": "vms", "role": "client", "apps": ["VM-*"]}]
VALUES = {"peer": {"replicas": 1, "config": SHORT_TIMEOUTS, "auth": {"logins": LOGINS}}}


def get_images(release):
    return {pod["spec"]["containers"][0]["image"] for pod in release.list_pods()}


def test_helm_upgrade_after_scaling_restarts_no_peer(namespace, release):
    release.wait_until_converged()
    assert len(release.list_pods()) == 1
    with generate_traffic(release, "SCALING"):
        for replicas in 3, 5, 2:
            release.scale_peers(replicas)
        initial_incarnations = release.get_pod_incarnations()
        release.upgrade_chart("--set-string=peer.config.eurekapeer\\.log-level=debug")
        release.wait_until_converged()
    assert len(initial_incarnations) == 2
    assert release.get_pod_incarnations() == initial_incarnations


def test_rolling_upgrade_and_rollback_lose_no_write(namespace, release):
    old_image, new_image = "localhost/eurekapeer:dev", "localhost/eurekapeer:next"
    run_hack_script(
        "cluster", "exec", "ctr", "-n", "k8s.io", "images", "tag", "--force", old_image, new_image
    )
    with generate_traffic(release, "UPGRADING"):
        release.upgrade_chart("--set=image.tag=next")
        assert get_images(release) == {new_image}
        release.wait_until_converged()
        namespace.run_helm("rollback", "eureka", "--wait")
        assert get_images(release) == {old_image}
        release.wait_until_converged()


def test_password_rotation_accepts_previous_password_during_overlap(namespace, release):
    def make_client():
        return RegistryClient(
            namespace.get_service_ip("eureka"),
            parse_login(namespace.read_secret("eureka-client")["uri"]),
        )

    old_client, initial_incarnations = make_client(), release.get_pod_incarnations()
    old_vm_secret = namespace.read_secret("eureka-login-vms")
    with generate_traffic(release, "ROTATING"):
        namespace.patch_object(release.resource, {"spec": {"auth": {"generation": 1}}})
        new_client = wait_until(
            lambda: (
                (candidate := make_client()).request_options != old_client.request_options
                and candidate
            ),
            30,
        )
        assert all(
            can_register(registry_client) for registry_client in [old_client, new_client] * 5
        )
    wait_until(
        lambda: (
            "previous passwords are valid until"
            in namespace.get_object(release.resource)["status"].get("passwords", "")
        )
    )

    def is_old_password_reported():
        assert can_register(old_client)
        callers = namespace.get_object(release.resource)["status"]["previousPasswords"]["callers"]
        return "client" in {caller["login"] for caller in callers}

    wait_until(is_old_password_reported, timeout=30, interval=0.5)

    namespace.patch_object(release.resource, {"spec": {"auth": {"overlap": "0s"}}})
    release.wait_until_converged()
    wait_until(lambda: not any(can_register(old_client) for _ in range(10)))
    assert can_register(new_client)
    new_vm_secret = namespace.read_secret("eureka-login-vms")
    assert new_vm_secret["password"] != old_vm_secret["password"]
    vm_client = RegistryClient(
        namespace.get_service_ip("eureka"), parse_login(new_vm_secret["uri"])
    )
    assert (can_register(vm_client, "VM-1"), can_register(vm_client, "BANK")) == (True, False)
    assert release.get_pod_incarnations() == initial_incarnations
    del release.login, release.service

    logs = namespace.run_kubectl(
        "logs", "-l", OPERATOR_SELECTOR, "--tail=-1"
    ) + namespace.run_kubectl("logs", "eureka-0")
    assert all(json.loads(line)["message"] for line in logs.replace("}{", "}\n{").splitlines())


def test_custom_password_requires_opted_in_secret(namespace, release):
    namespace.run_kubectl(
        "create", "secret", "generic", "mine", "--from-literal=client=p@ss ${word}\n"
    )
    namespace.patch_object(release.resource, {"spec": {"auth": {"secretName": "mine"}}})
    assert "eurekapeer.io/use=true" in wait_until_not_ready(namespace, release.resource)["message"]

    namespace.run_kubectl("label", "secret/mine", "eurekapeer.io/use=true")
    namespace.patch_object(release.resource, {"spec": {"auth": {"overlap": "1s"}}})
    custom_client = RegistryClient(namespace.get_service_ip("eureka"), ("client", "p@ss ${word}"))
    wait_until(lambda: can_register(custom_client), timeout=30)


def test_listed_namespace_gets_login_and_its_deletion_does_not_block_reconcile(namespace, release):
    shop_namespace, deleted_namespace = (
        Namespace(f"{namespace.name}-shop"),
        Namespace(f"{namespace.name}-gone"),
    )
    for team_namespace in shop_namespace, deleted_namespace:
        team_namespace.run_kubectl("create", "namespace", team_namespace.name)
    served_namespaces = [{"name": shop_namespace.name, "apps": ["SHOP-*"]}, deleted_namespace.name]
    release.upgrade_chart(f"--set-json=namespaces={json.dumps(served_namespaces)}")
    uri = wait_until(lambda: shop_namespace.read_secret("eureka-client"), timeout=30)["uri"]
    client = RegistryClient(namespace.get_service_ip("eureka"), parse_login(uri))
    wait_until(lambda: can_register(client, "SHOP-TILL"))
    assert not can_register(client, "BANK")

    impersonation_option = f"--as=system:serviceaccount:{namespace.name}:eureka-operator"
    for target_namespace, verb, resource in (
        (shop_namespace, "get", "secret/other"),
        (namespace, "list", "secrets"),
    ):
        with pytest.raises(AssertionError, match=": no"):
            target_namespace.run_kubectl("auth", "can-i", verb, resource, impersonation_option)

    namespace.run_kubectl("delete", "namespace", deleted_namespace.name, "--wait=false")
    condition = wait_for_reason(namespace, release.resource, "NamespacesServed", "Refused")
    assert deleted_namespace.name in condition["message"]
    release.wait_until_converged()

    # Helm deletes the Role while the old operator is still the leader and has pending work.
    release.upgrade_chart("--set-json=namespaces=[]", "--set=peer.replicas=3")
    wait_until(lambda: not any(can_register(client, "SHOP-TILL") for _ in range(10)))
    release.upgrade_chart("--set=peer.replicas=2")


def test_tls_can_be_enabled_alongside_plain_http_then_required(namespace, release, tmp_path):
    certificate_authority = CertificateAuthority(tmp_path)
    subject_alt_names = f"DNS:eureka.{namespace.name}.svc,IP:{namespace.get_service_ip('eureka')}"
    certificate, key = certificate_authority.issue_certificate("eureka", subject_alt_names)
    files = {"tls.crt": certificate, "tls.key": key, "ca.crt": certificate_authority.certificate}
    namespace.apply_manifests(
        build_opted_in_secret("tls", **{name: path.read_text() for name, path in files.items()})
    )
    template = {
        "spec": {"containers": [{"name": "registry", "resources": {"limits": {"cpu": "0.5"}}}]}
    }

    with generate_traffic(release, "SECURING"):
        release.upgrade_chart(
            "--set=peer.tls.secretName=tls", f"--set-json=peer.template={json.dumps(template)}"
        )
        release.wait_until_converged()
    secret = namespace.read_secret("eureka-client")
    assert secret["ca.crt"] == certificate_authority.certificate.read_text().strip()
    url = f"https://{namespace.get_service_ip('eureka')}:8762/eureka/apps/SECURING"
    assert send_request("GET", url, auth=release.login, verify=certificate_authority.certificate).ok

    release.upgrade_chart("--set=peer.tls.preferred=true")
    assert namespace.read_secret("eureka-client")["uri"] == secret["tls-uri"]
    assert can_register(release.service)

    release.upgrade_chart("--set=peer.tls.required=true")
    release.wait_until_converged()
    assert not any(can_register(peer) for peer in release.list_peers())
    status_url = url.replace("eureka/apps/SECURING", "eurekapeer/v1/status")

    def get_peer_states():
        peers = send_request(
            "GET", status_url, auth=release.login, verify=certificate_authority.certificate
        ).json()["peers"]
        return {(peer["url"].partition(":")[0], peer["reachable"]) for peer in peers}

    wait_until(lambda: get_peer_states() == {("https", True)})
    assert [port["port"] for port in namespace.get_object("service/eureka")["spec"]["ports"]] == [
        8762
    ]
    assert "SECURING" in run_hack_script(
        "cluster", "exec", str(EUREKACTL), f"--kube={namespace.name}/eureka", "apps"
    )
    assert "Succeeded" in namespace.run_helm("test", "eureka")
    wait_for_reason(namespace, "eurekabridge/eureka", "Ready", "InSync")
    release.upgrade_chart("--set=peer.tls.required=false,peer.tls.preferred=false")
    release.wait_until_converged()
    wait_until(lambda: can_register(release.service))


def test_stock_server_joins_and_leaves_mesh(namespace, release, start_stock_server):
    external_spec = {"urls": [JAVA_URL]}
    with generate_traffic(release, "MIXED"):
        namespace.apply_manifests(
            build_peer_resource("legacy", cluster="eureka", external=external_spec)
        )
        wait_for_reason(namespace, "eurekapeer/legacy", "Ready", "Unreachable")
        peer_secret = namespace.read_secret("legacy-peer")
        credentials = f"{peer_secret['username']}:{peer_secret['password']}"
        peer_authority = f"{credentials}@{namespace.get_service_ip('eureka')}:8761"
        stock_server = start_stock_server(
            f"--eureka.client.service-url.defaultZone=http://{peer_authority}/eureka/"
        )
        wait_for_reason(namespace, "eurekapeer/legacy", "Converged", "OneWay")
        wait_until(lambda: stock_server.send_request("GET", "apps/MIXED").ok)

        stock_server.register_instance("FROM-JAVA", "vm-1")
        release.wait_for_instances_on_all_peers("FROM-JAVA", ["vm-1"])
        wait_for_reason(namespace, "eurekapeer/legacy", "Converged", "BothWays")

        namespace.run_kubectl("delete", "eurekapeer/legacy")
        revoked_client = RegistryClient(
            namespace.get_service_ip("eureka"), (peer_secret["username"], peer_secret["password"])
        )
        wait_until(lambda: not any(can_register(revoked_client) for _ in range(10)), timeout=30)


def test_sets_of_one_cluster_form_one_mesh(namespace, release):
    service = {"type": "NodePort", "annotations": {"example.test/address": "fixed"}}
    namespace.apply_manifests(
        build_peer_resource(
            "zone-b", cluster="eureka", replicas=1, config=SHORT_TIMEOUTS, service=service
        )
    )
    other_release = Release(namespace, "zone-b")
    other_release.wait_until_converged()
    assert other_release.login == release.login
    other_release.service.register_instance("ZONED", "in-b")
    release.wait_for_instances_on_all_peers("ZONED", ["in-b"])
    created_service = namespace.get_object("service/zone-b")
    assert created_service["spec"]["type"] == "NodePort"
    assert created_service["metadata"]["annotations"]["example.test/address"] == "fixed"

    external_spec = {"service": {"name": "zone-b", "port": 8761}}
    namespace.apply_manifests(
        build_peer_resource("followed", cluster="elsewhere", external=external_spec)
    )
    address = other_release.list_pods()[0]["status"]["podIP"]
    wait_until(
        lambda: address in namespace.get_object("eurekapeer/followed")["status"].get("url", "")
    )
    namespace.run_kubectl("scale", other_release.resource, "--replicas=0")
    wait_for_reason(namespace, "eurekapeer/followed", "Ready", "NoEndpoints")
    namespace.run_kubectl("delete", other_release.resource, "eurekapeer/followed")


def test_paused_set_is_not_reconciled(namespace, release):
    namespace.patch_object(release.resource, {"spec": {"paused": True, "replicas": 3}})
    wait_for_reason(namespace, release.resource, "Ready", "Paused")
    assert namespace.get_object("statefulset/eureka")["spec"]["replicas"] == 2
    namespace.patch_object(release.resource, {"spec": {"paused": None, "replicas": 2}})
    release.wait_until_converged()


def test_idle_operator_writes_only_its_lease(namespace, release):
    def sum_metrics(label_filter):
        return sum(
            float(line.split()[-1])
            for line in release.get_operator_metrics()
            if label_filter in line
        )

    def run_two_reconciles():
        reconcile_count = sum_metrics('kind="EurekaPeer",result="ok"')
        # Annotating the Service triggers a reconcile but requires no corrective write.
        for number in 1, 2:
            namespace.run_kubectl(
                "annotate",
                "service/eureka",
                f"example.test/poke={reconcile_count}-{number}",
                "--overwrite",
            )
            wait_until(
                lambda expected_increase=number: (
                    sum_metrics('kind="EurekaPeer",result="ok"')
                    >= reconcile_count + expected_increase
                )
            )
        return sum_metrics('method="PATCH"') + sum_metrics('method="POST"'), get_resource_versions(
            namespace, "secrets"
        )

    wait_until(lambda: run_two_reconciles() == run_two_reconciles(), timeout=20)


def test_reinstall_restores_passwords_and_overrides(namespace, release):
    admin_client = RegistryClient(
        namespace.get_service_ip("eureka"),
        parse_login(namespace.read_secret("eureka-login-alice")["uri"]),
    )
    admin_client.register_instance("ANY", "probe")
    wait_until(lambda: drain_instance(admin_client, "ANY/probe"))
    wait_until(
        lambda: "bad disk" in namespace.get_object("configmap/eureka-state")["data"]["state.json"]
    )
    login = parse_login(namespace.read_secret("eureka-client")["uri"])
    namespace.run_kubectl("delete", "secrets", "mine", "tls")
    namespace.run_helm("uninstall", "eureka", "--wait")

    users = "admin", "client", "monitor", "login-alice", "login-vms"
    retained_names = {f"{name}-{user}" for name in ("eureka", "zone-b") for user in users}
    retained_names |= {"eureka-passwords", "eureka-state"}

    def assert_only_retained_objects():
        resource_versions = get_resource_versions(
            namespace, "all,eureka,configmaps,secrets,leases,pdb,roles,serviceaccounts"
        )
        assert {name for _, name in resource_versions} - {
            "default",
            "kube-root-ca.crt",
        } == retained_names
        return True

    wait_until(assert_only_retained_objects, timeout=40, interval=0.5)

    # Clients may still be running, so the new set must not serve an empty list during its restart
    # wait.
    namespace.run_helm(
        "install", "eureka", "charts/eurekapeer", "--values=-", stdin=json.dumps(VALUES)
    )
    wait_for_reason(namespace, release.resource, "Ready", "RestartWait", timeout=60)
    client = RegistryClient(namespace.get_service_ip("eureka"), login)
    wait_until(lambda: can_register(client))
    assert wait_until(lambda: client.get_statuses("ANY"), 30) == {"192.0.2.1": "OUT_OF_SERVICE"}
    override = send_request(
        "GET", f"{client.url}/apps/ANY/probe/override", **client.request_options
    ).json()
    assert (override["login"], override["reason"]) == ("alice", "bad disk")
