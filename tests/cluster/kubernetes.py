"""Wrappers for kubectl and helm that target only the test cluster."""

import base64
import json
import os
import re
import signal
import subprocess
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import httpx

from support.polling import wait_until

REPOSITORY_ROOT = Path(__file__).parents[2]
NODE_IP = "10.200.0.1"
JAVA_URL = f"http://{NODE_IP}:8700/eureka/"

# API group and version of each non-core kind that the tests read.
API_GROUPS = {
    "deployment": "apps/v1",
    "eurekabridge": "eurekapeer.io/v1alpha1",
    "eurekapeer": "eurekapeer.io/v1alpha1",
    "lease": "coordination.k8s.io/v1",
    "poddisruptionbudget": "policy/v1",
    "servicemonitor": "monitoring.coreos.com/v1",
    "statefulset": "apps/v1",
}


class CommandError(AssertionError):
    pass


def run_hack_script(script, *arguments, stdin=None, timeout=None, env=None):
    """Runs `script` from hack/ and returns its stdout. Raises `CommandError` on failure."""
    result = subprocess.run(
        [REPOSITORY_ROOT / "hack" / script, *arguments],
        cwd=REPOSITORY_ROOT,
        env={"CLUSTER_NAME": "test"} | os.environ | (env or {}),
        input=stdin,
        timeout=timeout,
        capture_output=True,
        text=True,
    )
    if result.returncode != 0:
        raise CommandError(f"{script} {' '.join(arguments)}: {result.stdout}{result.stderr}")
    return result.stdout.strip()


def get_condition(resource, condition_type):
    """Returns the condition of `condition_type`, asserting that the status is not stale."""
    status = resource["status"]
    assert status["observedGeneration"] == resource["metadata"]["generation"]
    return next(
        condition for condition in status["conditions"] if condition["type"] == condition_type
    )


class Namespace:
    def __init__(self, name, cluster_env=None):
        self.name = name
        self.cluster_env = cluster_env  # Environment variables that select a non-default cluster.

    def run_kubectl(self, *arguments, stdin=None):
        command = "kubectl", "-n", self.name, *arguments
        return run_hack_script(
            "cluster", "exec", *command, stdin=stdin, timeout=300, env=self.cluster_env
        )

    def run_helm(self, *arguments, stdin=None):
        return run_hack_script(
            "cluster",
            "exec",
            "helm",
            "-n",
            self.name,
            *arguments,
            stdin=stdin,
            env=self.cluster_env,
        )

    def install_chart(self, release_name, values):
        options = "--wait", "--timeout=90s", "--values=-"
        self.run_helm(
            "install", release_name, "charts/eurekapeer", *options, stdin=json.dumps(values)
        )

    @cached_property
    def api_client(self):
        """HTTP client for polling. Starting kubectl for each poll would saturate a core."""
        transport = httpx.HTTPTransport(uds=run_hack_script("cluster", "api", env=self.cluster_env))
        return httpx.Client(transport=transport, base_url="http://localhost", timeout=60)

    def get_object(self, path, **query):
        """Returns the object for a `path` of `kind/name`, or the list for a `path` of `kind`."""
        kind, separator, name = path.partition("/")
        group = f"apis/{API_GROUPS[kind]}" if kind in API_GROUPS else "api/v1"
        response = self.api_client.get(
            f"{group}/namespaces/{self.name}/{kind}s{separator}{name}", params=query
        )
        assert response.is_success, f"{path}: {response.text}"
        return response.json()

    def list_objects(self, kinds, *options):
        """Returns the objects that `kubectl get` lists for `kinds`."""
        return json.loads(self.run_kubectl("get", kinds, *options, "-o", "json"))["items"]

    def apply_manifests(self, *manifests):
        self.run_kubectl("apply", "-f", "-", stdin="\n".join(map(json.dumps, manifests)))

    def patch_object(self, name, patch, *options):
        self.run_kubectl("patch", name, "--type=merge", "-p", json.dumps(patch), *options)

    def list_pods(self, selector):
        return self.get_object("pod", labelSelector=selector)["items"]

    def wait_until_running(self, pod):
        """Waits until the status of `pod` reports it as running, and returns that status.

        The status can lag the process start by seconds.
        """

        def get_running_status():
            status = self.get_object(f"pod/{pod}")["status"]
            states = [container["state"] for container in status.get("containerStatuses", [])]
            assert states and all("running" in state for state in states), status
            return "podIP" in status and status

        return wait_until(get_running_status, timeout=30, interval=0.2)

    def find_pid(self, pod):
        """Returns the host PID of the init process in the container of `pod`, on any node."""
        (container,) = self.wait_until_running(pod)["containerStatuses"]
        container_id = container["containerID"].removeprefix("containerd://")
        for process_directory in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                is_init_process = re.search(
                    r"^NSpid:.*\t1$", (process_directory / "status").read_text(), re.MULTILINE
                )
                if is_init_process and container_id in (process_directory / "cgroup").read_text():
                    return int(process_directory.name)
        raise AssertionError(f"{pod} has no process on the host")

    def kill_container(self, pod):
        os.kill(self.find_pid(pod), signal.SIGKILL)

    def delete_pods(self, *names):
        """Deletes the pods and waits until their UIDs are gone. kubectl's own wait can hang on a
        replacement pod with the same name.
        """

        def get_uids():
            return {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in self.list_pods("")}

        deleted_uids = {uid for name, uid in get_uids().items() if name in names}
        self.run_kubectl("delete", "pods", *names, "--wait=false")
        wait_until(lambda: deleted_uids.isdisjoint(get_uids().values()), timeout=90, interval=0.2)

    def read_secret(self, name):
        data = self.get_object(f"secret/{name}")["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def get_service_ip(self, name):
        return self.get_object(f"service/{name}")["spec"]["clusterIP"]

    def list_warnings(self, reason):
        events = self.list_objects("events", f"--field-selector=type=Warning,reason={reason}")
        return [event["message"] for event in events]

    def read_passwords(self):
        """Returns all passwords that the operator stores in this namespace."""
        secrets = self.get_object("secret")["items"]
        password_data = (
            secret["data"]
            for secret in secrets
            if secret["metadata"]["name"].endswith("-passwords")
        )
        return {
            base64.b64decode(value).decode() for data in password_data for value in data.values()
        }

    def dump_objects_and_logs(self):
        """Returns the non-Secret objects and the registry and operator logs as text.

        Other logs are excluded because Spring's client logs its own password.
        """
        selector = "app.kubernetes.io/name in (eureka-registry, eureka-operator)"
        kinds = "eureka,events,configmaps,statefulsets,services,pods"
        return "\n".join(
            [self.run_kubectl("get", kinds, "-o", "yaml"), *self.read_logs(-1, selector)]
        )

    def read_logs(self, line_count, selector=""):
        for pod in self.run_kubectl("get", "pods", "-o", "name", f"--selector={selector}").split():
            try:
                yield f"{pod}:\n{self.run_kubectl('logs', pod, f'--tail={line_count}')}"
            except CommandError as error:
                yield str(error)

    def collect_diagnostics(self):
        sections = [self.run_kubectl("get", "pods", "-o", "wide")]
        sections.append(self.run_kubectl("get", "events", "--field-selector=type=Warning"))
        sections.append(self.run_kubectl("get", "eureka", "-o", "yaml"))
        sections += self.read_logs(30)
        return "\n\n".join(sections)
