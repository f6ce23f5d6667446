"""Runs the tests in this directory on the single-node cluster of hack/cluster. Requires root."""

import pytest

from cluster.fixtures import build_image, namespace, release, run_reusable_cluster
from cluster.kubernetes import NODE_IP, run_hack_script
from support.stock import StockServer

__all__ = ["namespace", "release"]


@pytest.fixture(scope="package")
def cluster(pytestconfig):
    with run_reusable_cluster(pytestconfig, [build_image(), run_hack_script("spring-image")]):
        yield


@pytest.fixture
def start_stock_server(cluster, tmp_path, request):
    """Returns a function that starts a stock server on the node, at `JAVA_URL`."""

    def start_server(*arguments):
        arguments = f"--server.address={NODE_IP}", *arguments
        stock_server = StockServer(arguments, tmp_path, 8700, root_url=f"http://{NODE_IP}:8700")
        request.addfinalizer(stock_server.kill)
        return stock_server.wait_until_ready()

    return start_server
