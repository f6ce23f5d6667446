"""A Spring consumer calls a provider continuously during a rollout per docs/bridge.md."""

import pytest

from cluster.objects import add_graceful_rollout, build_spring_service, build_web_server
from cluster.release import SHORT_TIMEOUTS, SpringClient, assert_continuously, send_request
from support.polling import wait_until

VALUES = {"peer": {"replicas": 2, "config": SHORT_TIMEOUTS}}


@pytest.fixture(scope="module")
def consumer(namespace, release):
    namespace.apply_manifests(*build_spring_service("consumer"))
    return SpringClient(namespace, "consumer")


def build_self_registering_service(name):
    """Builds a Spring service with a random instance ID and a probe that mirrors its registry
    status.
    """
    deployment, service = build_spring_service(
        name, "--eureka.instance.instance-id=a:${random.value}"
    )
    probe = deployment["spec"]["template"]["spec"]["containers"][0]["readinessProbe"]
    probe["httpGet"]["path"] = "/actuator/health"
    # A `successThreshold` of 3 lets the client fetch its own hold before the pod is ready.
    probe["successThreshold"] = 3
    return deployment, service


@pytest.mark.parametrize("name", ["bridged", "registering"])
def test_no_call_fails_during_rollout(namespace, release, consumer, name):
    deployment, service = (
        build_web_server(name, 2) if name == "bridged" else build_self_registering_service(name)
    )
    namespace.apply_manifests(add_graceful_rollout(deployment), service)
    if name == "bridged":
        wait_until(
            lambda: namespace.run_kubectl(
                "wait", "pods", f"-lapp={name}", "--for=condition=ContainersReady"
            )
        )
        assert "readyReplicas" not in namespace.get_object(f"deployment/{name}")["status"]
    else:
        wait_until(lambda: "STARTING" in release.service.get_statuses(name.upper()).values(), 90)
    # Both Services are exported, so the self-registering Service must not be listed twice.
    namespace.run_kubectl("label", f"service/{name}", "eurekapeer.io/export=true")
    namespace.run_kubectl("rollout", "status", f"deployment/{name}", "--timeout=120s")

    def get_pod_names():
        return {pod["metadata"]["name"] for pod in namespace.list_pods(f"app={name}")}

    def call_provider():
        responding_pods.add(send_request("GET", f"{consumer.url}/call/{name}").text.split()[-1])

    responding_pods, old_pods = set(), get_pod_names()
    wait_until(lambda: call_provider() or responding_pods == old_pods)
    with assert_continuously(call_provider, interval=0.02):
        namespace.run_kubectl("rollout", "restart", f"deployment/{name}")
        wait_until(lambda: not get_pod_names() & old_pods, timeout=120, interval=1)
        wait_until(lambda: len(release.service.get_instances(name.upper())) == len(old_pods))
        wait_until(lambda: responding_pods == old_pods | get_pod_names())
    namespace.run_kubectl("delete", f"deployment/{name}", "--wait=false")
