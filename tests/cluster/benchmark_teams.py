"""Operator benchmarks with many namespaces, run by `hack/bench --cluster`."""

import statistics
import subprocess
import time
from pathlib import Path

from cluster.benchmark import ApiClient, get_operator_megabytes, print_result
from cluster.kubernetes import Namespace
from cluster.objects import build_static_service
from cluster.release import RegistryClient, can_register, parse_login
from support.polling import wait_until

VALUES = {"namespaceSelector": {"served": "yes"}, "operator": {"replicas": 1}}


def test_onboarding_latency_with_500_namespaces(namespace, release):
    api_client = ApiClient(namespace)

    def create_team_namespace(name):
        manifest = {"metadata": {"name": name, "labels": {"served": "yes"}}}
        api_client.session.post(
            api_client.core_url.rpartition("/")[0], json=manifest
        ).raise_for_status()

    for index in range(500):
        create_team_namespace(f"team-{index}")
        api_client.clone_for_namespace(f"team-{index}").create_objects(
            build_static_service(f"app-{index}", "192.0.2.1", "192.0.2.2")
        )
    wait_until(lambda: len(release.service.list_apps()) == 500, timeout=120, interval=1)
    wait_until(lambda: Namespace("team-499").read_secret("eureka-client"), timeout=60)
    time.sleep(30)

    peer_addresses, durations = [pod["status"]["podIP"] for pod in release.list_pods()], []
    for index in range(10):
        start_time = time.perf_counter()
        create_team_namespace(f"late-{index}")
        login = parse_login(
            wait_until(
                lambda index=index: api_client.clone_for_namespace(f"late-{index}").get_client_uri()
            )
        )
        for peer_address in peer_addresses:
            wait_until(
                lambda peer_address=peer_address, login=login: can_register(
                    RegistryClient(peer_address, login), login[0]
                ),
                90,
            )
        durations.append(time.perf_counter() - start_time)
        time.sleep(3)
    summary = f"median {statistics.median(durations):.1f} s, longest {max(durations):.1f} s"
    print_result("Time from labeling a namespace until all peers accept its login", summary)

    pattern = "^/usr/bin/eureka-operator.*--namespace-selector"
    pid = subprocess.check_output(["pgrep", "-f", pattern], text=True).strip()
    thread_count = len(list(Path(f"/proc/{pid}/task").iterdir()))
    print_result(
        "Operator resource usage with 500 namespaces",
        f"{get_operator_megabytes(release):.0f} MB, {thread_count} threads",
    )
