"""Fixtures shared by the single-node and multi-node tests."""

import os
from contextlib import contextmanager
from functools import cache

import pytest

from cluster.kubernetes import Namespace, run_hack_script
from cluster.release import Release


@contextmanager
def enter_network_namespace(path):
    """Moves this thread, and the threads it starts, into the network namespace at `path`."""
    with open("/proc/thread-self/ns/net") as original_namespace, open(path) as target_namespace:
        os.setns(target_namespace, os.CLONE_NEWNET)
        try:
            yield
        finally:
            os.setns(original_namespace, os.CLONE_NEWNET)


class SharedCluster:
    """The test cluster of this pytest process."""

    def __init__(self):
        self.is_single_node_running = False

    @contextmanager
    def enter_network(self, images, worker_count):
        """Provides a cluster with `images`, whose addresses are routable in the `with` block.

        Workers are added to a running single-node cluster. Any other running cluster is replaced.
        """
        command = "add-workers" if worker_count and self.is_single_node_running else "up"
        self.is_single_node_running = False
        run_hack_script("cluster", command, str(worker_count))
        self.is_single_node_running = worker_count == 0
        for image in images:
            run_hack_script("cluster", "load", image)
        with enter_network_namespace(run_hack_script("cluster", "netns")):
            yield

    def stop_cluster(self):
        self.is_single_node_running = False
        if not os.environ.get("KEEP_CLUSTER"):
            run_hack_script("cluster", "down")


_shared_cluster = SharedCluster()


@cache
def build_image():
    """Builds the eurekapeer image once per process, and returns the path of its archive."""
    return run_hack_script("image")


@contextmanager
def run_cluster(images, worker_count=0):
    """Runs a cluster for the `with` block, in which pod and Service addresses are routable."""
    try:
        with _shared_cluster.enter_network(images, worker_count):
            yield
    finally:
        _shared_cluster.stop_cluster()


def run_reusable_cluster(config, images):
    """Like `run_cluster` with one node, but leaves the cluster running until pytest exits.

    A later `run_cluster` with workers extends this cluster instead of starting another.
    """
    config.add_cleanup(_shared_cluster.stop_cluster)
    return _shared_cluster.enter_network(images, worker_count=0)


@pytest.fixture(scope="module")
def namespace(cluster, request):
    """Creates a namespace named after the test module.

    Teardown asserts that no password appears in its logs or non-Secret objects.
    """
    module_namespace = Namespace(request.path.stem.replace("_", "-"))
    initial_failure_count = request.session.testsfailed
    module_namespace.run_kubectl("create", "namespace", module_namespace.name)
    yield module_namespace
    diagnostics = (
        request.session.testsfailed > initial_failure_count
        and module_namespace.collect_diagnostics()
    )
    passwords, dump = module_namespace.read_passwords(), module_namespace.dump_objects_and_logs()
    if not os.environ.get("KEEP_CLUSTER"):
        module_namespace.run_kubectl("delete", "namespace", module_namespace.name, "--wait=false")
    if diagnostics:
        pytest.fail(f"Namespace diagnostics after the failure:\n{diagnostics}", pytrace=False)
    assert [line for line in dump.splitlines() if any(map(line.count, passwords))] == []


@pytest.fixture(scope="module")
def release(namespace, request):
    """Installs the chart with the test module's `VALUES`, or with the defaults if it has none."""
    namespace.install_chart("eureka", getattr(request.module, "VALUES", {}))
    return Release(namespace, "eureka")
