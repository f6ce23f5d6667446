import signal

import pytest

from support.processes import Registry, find_free_port


@pytest.fixture
def start_registry(tmp_path):
    """Yields a function that starts a registry. Teardown asserts that each stops cleanly."""
    registries = []

    def start_and_track(*arguments, port=None, should_wait=True, **options):
        registry = Registry(arguments, tmp_path, port or find_free_port(), **options)
        registries.append(registry)
        return registry.wait_until_ready() if should_wait else registry

    yield start_and_track
    exit_codes = [registry.stop() for registry in registries]
    for registry, exit_code in zip(registries, exit_codes, strict=True):
        print(registry.read_log()[-100_000:])  # Long enough for a sanitizer report.
        assert exit_code in (0, -signal.SIGKILL)


@pytest.fixture
def registry(start_registry):
    return start_registry()


@pytest.fixture(autouse=True)
def isolated_state_home(monkeypatch, tmp_path):
    """Redirects XDG_STATE_HOME, so that no test server writes state to the home directory."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
