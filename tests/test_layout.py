"""Checks the source layout against the dependency rules in docs/architecture.md."""

import re

import pytest

from support.processes import REPOSITORY_ROOT

# Direct dependencies of each directory. Transitive dependencies may also be included.
DEPENDENCIES = {
    "registry/base": [],
    "registry/net": ["registry/base"],
    "registry/protocol": ["registry/base"],
    "registry/core": ["registry/protocol"],
    "registry/cache": ["registry/core"],
    "registry/replication": ["registry/core"],
    "registry/node": ["registry/cache", "registry/replication"],
    "registry/settings": ["registry/protocol", "registry/net"],
    "registry/client": ["registry/protocol", "registry/net"],
    "registry/http": ["registry/node", "registry/settings"],
    "registry/server": ["registry/http", "registry/client"],
    "registry/eurekactl": ["registry/client"],
    "operator/kube": ["registry/net"],
    "operator/resources": ["operator/kube", "registry/protocol"],
    "operator/peers": ["operator/resources", "registry/settings", "registry/client"],
    "operator/bridge": ["operator/peers"],
}
PURE_LOGIC_DIRECTORIES = [
    f"registry/{name}" for name in ("protocol", "core", "cache", "replication", "node")
]
# The settings table writes directly into the node options, which are header-only.
EXTRA_DEPENDENCIES = {"registry/settings/settings.h": {"registry/node"}}
# Patterns that may appear only in the directory given as the key.
PRIVATE_PATTERNS = {
    "registry/net": r"<(boost/(asio|beast)|cpprest|pplx)"
    r"|net/server/(connection|request_parser|response_writer|server_context)\.h",
    "registry/node": r"node/state\.h|Inspector",
}
SIDE_EFFECT_PATTERN = (
    r"_clock::now|random_device|std::j?thread\b|<(fstream|iostream|filesystem)>|spdlog"
    r"|base/(log|periodic_task|process)\.h"
)


def read_sources(directory):
    paths = [
        path for path in (REPOSITORY_ROOT / directory).rglob("*") if path.suffix in (".h", ".cpp")
    ]
    assert paths
    return {str(path.relative_to(REPOSITORY_ROOT)): path.read_text() for path in paths}


def get_allowed_includes(directory):
    return {directory}.union(*map(get_allowed_includes, DEPENDENCIES[directory]))


def test_every_directory_has_dependency_rule():
    directories = {
        path
        for component in ("registry", "operator")
        for path in (REPOSITORY_ROOT / component).iterdir()
        if path.is_dir()
    }
    assert {str(directory.relative_to(REPOSITORY_ROOT)) for directory in directories} == set(
        DEPENDENCIES
    )


@pytest.mark.parametrize("directory", DEPENDENCIES)
def test_includes_follow_dependency_rules(directory):
    for name, text in read_sources(directory).items():
        included_directories = set(re.findall(r'#include "(\w+/\w+)/', text))
        assert included_directories <= get_allowed_includes(directory) | EXTRA_DEPENDENCIES.get(
            name, set()
        ), name
        for owner, pattern in PRIVATE_PATTERNS.items():
            assert directory == owner or not re.search(pattern, text), name


@pytest.mark.parametrize("directory", PURE_LOGIC_DIRECTORIES)
def test_pure_logic_uses_no_clock_or_io(directory):
    for name, text in read_sources(directory).items():
        assert not re.search(SIDE_EFFECT_PATTERN, text), name
