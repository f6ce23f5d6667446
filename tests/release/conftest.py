"""Fixtures for the release artefact and upgrade tests, which are too slow for `hack/test --all`."""

from pathlib import Path

import pytest

from cluster.fixtures import namespace, run_cluster
from cluster.kubernetes import run_hack_script

__all__ = ["namespace"]


@pytest.fixture(scope="session")
def previous_release_directory():
    """Builds the previous release and returns the path of its source tree."""
    return Path(run_hack_script("released"))


@pytest.fixture(scope="module")
def cluster(previous_release_directory):
    with run_cluster(
        [run_hack_script("image"), str(previous_release_directory / "build/image.tar")]
    ):
        yield
