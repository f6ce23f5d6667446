"""Upgrades from the previous release and rolls back, on a real cluster under traffic."""

import json
import re

from cluster.kubernetes import Namespace
from cluster.objects import (
    build_opted_in_secret,
    build_peer_resource,
    export_addresses,
    wait_for_reason,
)
from cluster.release import Release, assert_continuously, drain_instance, generate_traffic


def read_logins(*namespaces):
    return {
        (namespace.name, name): namespace.read_secret(name).get("uri")
        or namespace.read_secret(name)["password"]
        for namespace in namespaces
        for name in namespace.run_kubectl(
            "get", "secrets", "-o", "jsonpath={..metadata.name}"
        ).split()
        if name.endswith(("-client", "-admin", "-monitor", "-peer"))
    }


def test_upgrade_and_rollback_preserve_instances_overrides_and_logins(
    namespace, previous_release_directory
):
    shop_namespace = Namespace(f"{namespace.name}-shop")
    shop_namespace.run_kubectl("create", "namespace", shop_namespace.name)
    namespace.apply_manifests(build_opted_in_secret("mine", client="chosen-by-hand"))
    template = {
        "spec": {
            "containers": [{"name": "registry", "resources": {"requests": {"memory": "256Mi"}}}]
        }
    }
    values = {
        "image": {"tag": "released"},
        "namespaces": [{"name": shop_namespace.name, "apps": ["SHOP-*"]}],
        "peer": {
            "config": {"eureka.server.renewal-percent-threshold": "0.85"},
            "template": template,
            "auth": {"secretName": "mine"},
        },
    }
    old_chart = previous_release_directory / "charts/eurekapeer"
    namespace.run_helm(
        "install", "eureka", str(old_chart), "--wait", "--values=-", stdin=json.dumps(values)
    )
    release = Release(namespace, "eureka")
    namespace.apply_manifests(
        build_peer_resource(
            "legacy", cluster="eureka", external={"urls": ["http://127.0.0.1:1/eureka/"]}
        )
    )
    export_addresses(shop_namespace, "shop-web", "192.0.2.1", "192.0.2.2")
    release.wait_until_converged()
    release.service.register_instance("DRAINED", "drained-1")
    release.wait_for_instances_on_all_peers("DRAINED", ["drained-1"])
    drain_instance(release.service, "DRAINED/drained-1")
    wait_for_reason(namespace, "eurekapeer/legacy", "Ready", "Unreachable")
    initial_logins = read_logins(namespace, shop_namespace)

    def assert_statuses_preserved():
        assert release.service.get_statuses("DRAINED") == {"192.0.2.1": "OUT_OF_SERVICE"}
        assert release.service.get_statuses("SHOP-WEB") == {"192.0.2.1": "UP", "192.0.2.2": "UP"}

    def wait_for_image_tag(tag):
        release.wait_until_converged()
        wait_for_reason(namespace, "eurekabridge/eureka", "Ready", "InSync")
        assert {pod["spec"]["containers"][0]["image"] for pod in release.list_pods()} == {
            f"localhost/eurekapeer:{tag}"
        }
        assert read_logins(namespace, shop_namespace) == initial_logins

    with generate_traffic(release, "UPGRADING"), assert_continuously(assert_statuses_preserved):
        namespace.run_kubectl(
            "apply", "--server-side", "--force-conflicts", "-f", "charts/eurekapeer/crds"
        )
        release.upgrade_chart("--set=image.tag=dev")
        wait_for_image_tag("dev")
        namespace.run_helm("rollback", "eureka", "--wait")
        wait_for_image_tag("released")


def test_resources_from_previous_manual_are_accepted(namespace, previous_release_directory):
    namespace.run_kubectl(
        "apply", "--server-side", "--force-conflicts", "-f", "charts/eurekapeer/crds"
    )
    namespace.run_kubectl("wait", "--for=condition=Established", "-f", "charts/eurekapeer/crds")
    manual_text = "".join(
        page.read_text() for page in (previous_release_directory / "docs").glob("*.md")
    )
    resources = re.findall(r"```yaml\n(apiVersion: eurekapeer.*?)```", manual_text, re.DOTALL)
    assert len(resources) == 3
    for resource in [
        *resources,
        (previous_release_directory / "manifests/examples/eureka.yaml").read_text(),
    ]:
        namespace.run_kubectl("apply", "--dry-run=server", "-f", "-", stdin=resource)
