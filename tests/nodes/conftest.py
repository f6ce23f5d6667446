import pytest

from cluster.fixtures import build_image, namespace, release, run_cluster

__all__ = ["namespace", "release"]


@pytest.fixture(scope="package")
def cluster():
    with run_cluster([build_image()], worker_count=2):
        yield
