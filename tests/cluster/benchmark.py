"""Operator benchmarks on the real cluster, run by `hack/bench --cluster`."""

import base64
import copy
import json
import statistics
import subprocess
import time
from datetime import datetime
from pathlib import Path

import requests

from cluster.objects import build_static_service
from cluster.release import send_request
from support.eureka import EurekaClient, make_lease
from support.polling import wait_until


def print_result(title, summary):
    print(f"\n| {title} | {summary} |")


def get_operator_megabytes(release):
    (line,) = (
        metric_line
        for metric_line in release.get_operator_metrics()
        if metric_line.startswith("process_resident")
    )
    return float(line.split()[1]) / 1e6


def test_peer_join_latency(namespace, release):
    release.wait_until_converged()
    existing_status_urls = [
        peer.url.replace("/eureka", "/eurekapeer/v1/status") for peer in release.list_peers()
    ]
    namespace.run_kubectl("scale", release.resource, "--replicas=4")

    def get_peer_addresses(url):
        peers = send_request("GET", url, auth=release.login).json()["peers"]
        return [peer["address"] for peer in peers if peer["kind"] == "eurekapeer"]

    existing_addresses = {
        address for url in existing_status_urls for address in get_peer_addresses(url)
    }

    def get_full_mesh_time():
        assert all(len(get_peer_addresses(url)) == 3 for url in existing_status_urls)
        (new_address,) = set(get_peer_addresses(existing_status_urls[0])) - existing_addresses
        assert len(get_peer_addresses(f"http://{new_address}:8761/eurekapeer/v1/status")) == 3
        return time.time()

    end_time = wait_until(get_full_mesh_time, timeout=60, interval=0.02)
    first_line = namespace.run_kubectl("logs", "eureka-3", "--timestamps").split()[0]
    start_time = datetime.fromisoformat(first_line).timestamp()
    print_result(
        "Time from a new peer's start until all peers are connected",
        f"{end_time - start_time:.2f} s",
    )


def test_idle_operator_memory(namespace, release):
    release.wait_until_converged()
    time.sleep(15)
    print_result("Memory of the idle operator", f"{get_operator_megabytes(release):.1f} MB")


def make_address(index):
    return f"10.{100 + (index >> 16)}.{index >> 8 & 255}.{index & 255}"


def build_services(start_index, end_index):
    """Builds Services of 20 endpoints each, numbered from `start_index` up to `end_index`."""
    return [
        manifest
        for service_index in range(start_index, end_index)
        for manifest in build_static_service(
            f"app-{service_index}", *(make_address(service_index * 20 + i) for i in range(20))
        )
    ]


class ApiClient:
    """Direct API server client. The startup time of kubectl would dominate short measurements."""

    def __init__(self, namespace):
        config = json.loads(namespace.run_kubectl("config", "view", "--raw", "-o", "json"))
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        self.discovery_url = (
            f"{cluster['server']}/apis/discovery.k8s.io/v1/namespaces/{namespace.name}"
        )
        self.core_url = f"{cluster['server']}/api/v1/namespaces/{namespace.name}"
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.verify = cluster["certificate-authority"]
        self.session.cert = user["client-certificate"], user["client-key"]

    def clone_for_namespace(self, namespace_name):
        client_copy = copy.copy(self)
        client_copy.discovery_url = f"{self.discovery_url.rpartition('/')[0]}/{namespace_name}"
        client_copy.core_url = f"{self.core_url.rpartition('/')[0]}/{namespace_name}"
        return client_copy

    def get_client_uri(self):
        response = self.session.get(f"{self.core_url}/secrets/eureka-client")
        return response.ok and base64.b64decode(response.json()["data"]["uri"]).decode()

    def create_objects(self, objects):
        for manifest in objects:
            if manifest["kind"] == "Service":
                # The Service is headless, so that kube-proxy spends no CPU on rules for it.
                manifest["spec"]["clusterIP"] = "None"
                url = f"{self.core_url}/services"
            else:
                manifest["metadata"]["labels"]["service.kubernetes.io/headless"] = ""
                url = f"{self.discovery_url}/endpointslices"
            self.session.post(url, json=manifest).raise_for_status()

    def set_endpoint_ready(self, name, is_ready):
        patch = [{"op": "add", "path": "/endpoints/0/conditions", "value": {"ready": is_ready}}]
        headers = {"Content-Type": "application/json-patch+json"}
        url = f"{self.discovery_url}/endpointslices/{name}"
        self.session.patch(url, json=patch, headers=headers).raise_for_status()

    def set_pod_ready(self, name, is_ready):
        conditions = [
            {"type": kind, "status": str(is_ready)} for kind in ("Ready", "ContainersReady")
        ]
        status = {"podIP": "192.0.2.1", "podIPs": [{"ip": "192.0.2.1"}], "conditions": conditions}
        headers = {"Content-Type": "application/merge-patch+json"}
        url = f"{self.core_url}/pods/{name}/status"
        self.session.patch(url, json={"status": status}, headers=headers).raise_for_status()


def measure_endpoint_changes(api_client, release, service_count):
    instance_id = next(
        listed_id
        for listed_id in release.service.get_instances("APP-0")
        if listed_id.startswith(f"{make_address(0)}:")
    )
    title = f"An endpoint's change on every peer, among {service_count:,} Services"
    measure_readiness_changes(
        title,
        release,
        f"APP-0/{instance_id}",
        lambda is_ready: api_client.set_endpoint_ready("app-0", is_ready),
    )


def measure_readiness_changes(title, release, instance_path, set_ready):
    """Measures the latency from an API server write until every peer lists the new status."""
    peers = [(requests.Session(), peer) for peer in release.list_peers()]
    durations = []
    for index in range(300):
        is_ready = index % 2 == 1
        start_time = time.perf_counter()
        set_ready(is_ready)
        for session, peer in peers:

            def is_status_propagated(session=session, peer=peer, is_ready=is_ready):
                response = session.get(
                    f"{peer.url}/apps/{instance_path}", **peer.request_options
                ).json()
                return (response["instance"]["status"] == "UP") == is_ready

            wait_until(is_status_propagated, interval=0.001)
        durations.append((time.perf_counter() - start_time) * 1000)
        time.sleep(0.05)
    median, p99 = statistics.median(durations), statistics.quantiles(durations, n=100)[-1]
    print_result(title, f"median {median:.0f} ms, p99 {p99:.0f} ms")


def test_export_latency_and_memory(namespace, release):
    release.scale_peers(3)
    api_client = ApiClient(namespace)
    api_client.create_objects(build_services(0, 10))
    wait_until(lambda: len(release.service.get_instances("APP-9")) == 20)
    measure_endpoint_changes(api_client, release, 10)

    with release.suspend_operator():
        api_client.create_objects(build_services(10, 1000))
        time.sleep(5)
    status_url = release.list_peers()[0].url.replace("/eureka", "/eurekapeer/v1/status")
    wait_until(
        lambda: send_request("GET", status_url, auth=release.login).json()["instances"] == 20_000,
        120,
        0.1,
    )
    end_time = time.time()
    log_lines = namespace.run_kubectl(
        "logs", release.get_leader_name(), "--timestamps"
    ).splitlines()
    leadership_time = datetime.fromisoformat(
        next(line for line in log_lines if "Acquired leadership" in line).split()[0]
    )
    print_result(
        "First sync of 20,000 endpoints, from acquiring the Lease",
        f"{end_time - leadership_time.timestamp():.1f} s",
    )

    time.sleep(15)
    measure_endpoint_changes(api_client, release, 1000)
    print_result(
        "Operator memory with 20,000 endpoints", f"{get_operator_megabytes(release):.0f} MB"
    )
    operator_pids = subprocess.check_output(
        ["pgrep", "-f", "^/usr/bin/eureka-operator"], text=True
    ).split()
    peak_kilobytes = [
        Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]
        for pid in operator_pids
    ]
    print_result("Peak operator memory", f"{max(map(int, peak_kilobytes)) * 1024 / 1e6:.0f} MB")


def test_pod_readiness_latency(namespace, release):
    """The pod is unscheduled, so that no kubelet overwrites the status set by this benchmark."""
    api_client = ApiClient(namespace)
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "timed"}}
    containers = [{"name": "a", "image": "none"}]
    namespace.apply_manifests(pod | {"spec": {"schedulerName": "none", "containers": containers}})
    api_client.set_pod_ready("timed", True)
    release.service.register_instance("TIMED", "f00d", ipAddr="192.0.2.1")
    time.sleep(2)
    title = "A self-registered pod turns unready or ready, until every peer shows it"
    measure_readiness_changes(
        title, release, "TIMED/f00d", lambda is_ready: api_client.set_pod_ready("timed", is_ready)
    )


def test_initial_import_duration(namespace, release):
    peer = release.list_peers()[0]
    bulk_client = EurekaClient(peer.url.removesuffix("/eureka"), release.login)
    for index in range(20_000):
        bulk_client.register_instance(
            f"VM-{index // 20}",
            str(index),
            ipAddr=make_address(index),
            leaseInfo=make_lease(3000, 9000),
        )
    time.sleep(5)
    start_time = time.perf_counter()
    namespace.patch_object("eurekabridge/eureka", {"spec": {"import": {"apps": ["VM-*"]}}})
    wait_until(
        lambda: namespace.get_object("eurekabridge/eureka")["status"]["imported"] == 1000, 200, 1
    )
    print_result(
        "First import of 20,000 instances in 1,000 apps",
        f"{time.perf_counter() - start_time:.1f} s",
    )
