"""Failover latency between two clusters for a real caller, run by `hack/bench --cluster`."""

import statistics
import time

from cluster.benchmark import print_result
from cluster.callers import Caller, build_client_environment, run_callers
from cluster.kubernetes import NODE_IP
from cluster.two_clusters import certificate_authority, clusters, enter_west_network, link_clusters
from support.polling import wait_until

__all__ = ["certificate_authority", "clusters"]


def test_failover_latency(clusters, tmp_path):
    east, west = clusters
    link_clusters(east, west)
    with enter_west_network():
        caller = Caller("2026.0", build_client_environment(west), tmp_path)
    durations = []
    with run_callers([caller]), enter_west_network():
        for _ in range(10):
            wait_until(lambda: caller.choose_address("web").startswith("10.245."), 60, interval=0.2)
            time.sleep(3)
            west.run_kubectl("scale", "deployment/web", "--replicas=0")
            start_time = time.perf_counter()
            wait_until(lambda: caller.choose_address("web") == NODE_IP, 30, interval=0.02)
            durations.append(time.perf_counter() - start_time)
            west.run_kubectl("scale", "deployment/web", "--replicas=1")
    summary = f"median {statistics.median(durations):.2f} s, longest {max(durations):.2f} s"
    print_result("Failover time to the linked cluster after an app scales to zero", summary)
