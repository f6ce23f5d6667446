"""Builders and wait helpers for Kubernetes objects that several tests use."""

from cluster.kubernetes import get_condition
from support.polling import wait_until

READINESS_GATE = {"conditionType": "eurekapeer.io/registered"}


def build_peer_resource(name, **spec):
    return {
        "apiVersion": "eurekapeer.io/v1alpha1",
        "kind": "EurekaPeer",
        "metadata": {"name": name},
        "spec": spec,
    }


def build_exported_service(name, port):
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name, "labels": {"eurekapeer.io/export": "true"}},
        "spec": {"ports": [port]},
    }


def build_static_service(name, *addresses, **annotations):
    """Builds an exported Service and its EndpointSlice.

    Each of `addresses` is an IP address or an (IP address, conditions) pair.
    """
    service = build_exported_service(name, {"port": 80})
    service["metadata"]["annotations"] = {
        f"eurekapeer.io/{key}": value for key, value in annotations.items()
    }
    endpoints = [(address, {}) if isinstance(address, str) else address for address in addresses]
    endpoint_slice = {
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": name, "labels": {"kubernetes.io/service-name": name}},
        "addressType": "IPv6" if ":" in endpoints[0][0] else "IPv4",
        "ports": [{"name": "", "port": 8080}],
        "endpoints": [
            {"addresses": [ip], "conditions": conditions} for ip, conditions in endpoints
        ],
    }
    return [service, endpoint_slice]


def export_addresses(namespace, name, *addresses, **annotations):
    namespace.apply_manifests(*build_static_service(name, *addresses, **annotations))


def build_bridge_resource(name, **spec):
    return {**build_peer_resource(name, **spec), "kind": "EurekaBridge"}


def build_web_server(name, replicas):
    """Builds a Deployment and a Service for a web server that has no Eureka client."""
    container = {
        "name": name,
        "image": "busybox:stable",
        "command": ["/bin/sh", "-c"],
        "args": [
            'echo "hello from $HOSTNAME" >/tmp/index.html; trap exit TERM;'
            "httpd -f -p 8080 -h /tmp & wait"
        ],
        "readinessProbe": {"httpGet": {"port": 8080}, "periodSeconds": 1},
    }
    return build_workload(name, container, replicas)


def build_spring_service(name, *arguments, replicas=1):
    """Builds a Deployment and a Service for the stock Spring service, with a 2 s heartbeat."""
    container = {
        "name": name,
        "image": "localhost/spring-client:dev",
        "args": [
            f"--spring.application.name={name}",
            "--eureka.instance.lease-renewal-interval-in-seconds=2",
            *arguments,
        ],
        "readinessProbe": {"httpGet": {"port": 8080}, "periodSeconds": 1},
        "envFrom": [{"secretRef": {"name": "eureka-client"}}],
    }
    return build_workload(name, container, replicas)


def add_graceful_rollout(deployment):
    """Adds the readiness gate and preStop delay from docs/bridge.md, for lossless rollouts."""
    pod = deployment["spec"]["template"]["spec"]
    pod["readinessGates"] = [READINESS_GATE]
    pod["containers"][0]["lifecycle"] = {"preStop": {"sleep": {"seconds": 5}}}
    return deployment


def build_workload(name, container, replicas):
    """Builds a Deployment whose `container` listens on port 8080, and its Service."""
    labels = {"app": name}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    deployment = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": pod},
    }
    service = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name},
        "spec": {"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]},
    }
    return deployment, service


def build_opted_in_secret(name, **data):
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "labels": {"eurekapeer.io/use": "true"}},
        "stringData": data,
    }


def get_resource_versions(namespace, kinds, *options):
    return {
        (item["kind"], item["metadata"]["name"]): item["metadata"]["resourceVersion"]
        for item in namespace.list_objects(kinds, *options)
    }


def wait_for_reason(namespace, resource, condition_type, reason, timeout=30):
    def get_matching_condition():
        condition = get_condition(namespace.get_object(resource), condition_type)
        assert condition["reason"] == reason, condition
        return condition

    return wait_until(get_matching_condition, timeout, interval=0.3)


def wait_until_not_ready(namespace, resource):
    """Waits until the Ready condition of `resource` is False, and returns that condition."""

    def get_false_ready_condition():
        ready_condition = get_condition(namespace.get_object(resource), "Ready")
        return ready_condition["status"] == "False" and ready_condition

    return wait_until(get_false_ready_condition)


def wait_for_statuses(registry, app, expected, timeout=10):
    """Waits until the statuses of `app`, keyed by address, equal `expected`."""

    def assert_statuses():
        assert registry.get_statuses(app) == expected
        return True

    wait_until(assert_statuses, timeout)
