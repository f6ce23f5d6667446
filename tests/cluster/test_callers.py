"""Tests of several Spring Cloud releases and a Gateway, configured only by the client Secret."""

import pytest

from cluster.callers import SPRING_RELEASES, Caller, build_client_environment, run_callers
from cluster.kubernetes import run_hack_script
from cluster.objects import build_spring_service, build_web_server, export_addresses
from cluster.release import SHORT_TIMEOUTS, assert_continuously, send_request
from support.polling import wait_until

VALUES = {"peer": {"config": SHORT_TIMEOUTS}}

# PROPAGATION_TIMEOUT is in seconds. Without the client Secret, each of Spring's two caches would
# add up to 30 s.
PROPAGATION_TIMEOUT = 8
CUSTOM_JSON_ENV = {"SPRING_APPLICATION_JSON": '{"eureka.instance.metadata-map.mine": "kept"}'}
LOCATOR_PREFIX = "--spring.cloud.gateway.server.webflux.discovery.locator"


@pytest.fixture(scope="module")
def callers(namespace, release, tmp_path_factory):
    """Starts callers whose own SPRING_APPLICATION_JSON overrides the value from the Secret."""
    env, directory = (
        build_client_environment(namespace) | CUSTOM_JSON_ENV,
        tmp_path_factory.mktemp("callers"),
    )
    with run_callers(
        Caller(spring_release, env, directory) for spring_release in SPRING_RELEASES
    ) as started_callers:
        yield started_callers


def move_endpoint_and_wait(namespace, callers, address):
    export_addresses(namespace, "moving", address)
    wait_until(
        lambda: all(caller.choose_address("moving") == address for caller in callers),
        PROPAGATION_TIMEOUT,
    )


def test_each_spring_release_receives_changes_by_cursor(namespace, release, callers):
    for caller in callers:
        # The first call initializes the load balancer, which is slow.
        caller.choose_address("moving")
    for last_octet in range(1, 4):
        move_endpoint_and_wait(namespace, callers, f"192.0.2.{last_octet}")
    instances = [
        instance for app in release.service.list_apps().values() for instance in app.values()
    ]
    assert sum(instance["metadata"].get("mine") == "kept" for instance in instances) == len(
        SPRING_RELEASES
    )

    def list_fetching_callers():
        url = release.service.url.replace("/eureka", "/eurekapeer/v1/callers?only=fetching")
        caller_records = send_request("GET", url, auth=release.login).json()["callers"]
        return [caller for caller in caller_records if caller["login"] == "client"]

    wait_until(
        lambda: (
            list_fetching_callers()
            and all(instance["cursor"] for instance in list_fetching_callers())
        ),
        30,
    )


def test_callers_and_gateway_retain_caches_during_peer_restart(
    namespace, release, callers, tmp_path
):
    namespace.apply_manifests(*build_web_server("web", 1))
    namespace.run_kubectl("label", "service/web", "eurekapeer.io/export=true")
    options = f"{LOCATOR_PREFIX}.enabled=true", f"{LOCATOR_PREFIX}.lower-case-service-id=true"
    with run_callers(
        [Caller("2026.0", build_client_environment(namespace), tmp_path, "gateway", options)]
    ) as (gateway,):
        wait_until(lambda: "hello" in gateway.get_text("/web/"), 30)
        move_endpoint_and_wait(namespace, callers, "192.0.2.10")

        def assert_routes_resolve():
            assert "hello" in gateway.get_text("/web/")
            assert {caller.choose_address("moving") for caller in callers} == {"192.0.2.10"}

        with assert_continuously(assert_routes_resolve, interval=0.2):
            namespace.run_kubectl("rollout", "restart", "statefulset/eureka")
            namespace.run_kubectl("rollout", "status", "statefulset/eureka", "--timeout=180s")
        move_endpoint_and_wait(namespace, callers, "192.0.2.11")

        namespace.apply_manifests(*build_web_server("newer", 1))
        namespace.run_kubectl("rollout", "status", "deployment/newer")
        namespace.run_kubectl("label", "service/newer", "eurekapeer.io/export=true")
        wait_until(lambda: "hello from newer" in gateway.get_text("/newer/"), PROPAGATION_TIMEOUT)


def test_helm_notes_command_preserves_existing_environment(namespace, release):
    deployment, _ = build_spring_service("mine", replicas=0)
    original_container = deployment["spec"]["template"]["spec"]["containers"][0]
    original_container["env"] = [
        {"name": name, "value": value} for name, value in CUSTOM_JSON_ENV.items()
    ]
    original_container["envFrom"] = [{"configMapRef": {"name": "mine"}}]
    namespace.apply_manifests(deployment)
    (command,) = (
        notes_line
        for notes_line in namespace.run_helm("get", "notes", "eureka").splitlines()
        if "jq" in notes_line
    )
    run_hack_script(
        "cluster", "exec", "bash", "-o", "pipefail", "-c", command.replace("NAME", "mine")
    )
    patched_container = namespace.get_object("deployment/mine")["spec"]["template"]["spec"][
        "containers"
    ][0]
    assert patched_container["env"] == original_container["env"]
    assert patched_container["envFrom"] == [
        *original_container["envFrom"],
        {"secretRef": {"name": "eureka-client"}},
    ]


def test_clients_spec_updates_secret_and_client_properties_route(namespace, release):
    clients_spec = {"fetchInterval": "30s", "properties": {"my.Key": "${left.alone}"}}
    namespace.patch_object(release.resource, {"spec": {"clients": clients_spec}})
    release.wait_until_converged()
    secret = namespace.read_secret("eureka-client")
    url = release.service.url.replace("/eureka", "/eurekapeer/v1/client-properties")
    served_properties = send_request("GET", url, auth=release.login).json()
    assert secret["EUREKA_CLIENT_REGISTRY_FETCH_INTERVAL_SECONDS"] == "30"
    assert served_properties["eureka.client.registry-fetch-interval-seconds"] == "30"
    assert secret["my.Key"] == served_properties["my.Key"] == "${left.alone}"
