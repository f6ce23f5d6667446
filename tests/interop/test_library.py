"""Tests the client library, through its example, against eurekapeer and the stock server."""

import subprocess
from contextlib import contextmanager

from support.polling import wait_until
from support.processes import BUILD_DIRECTORY


@contextmanager
def run_example(server):
    """Yields a function that returns the next four instance IDs selected for an app, sorted."""
    pipe_options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [BUILD_DIRECTORY / "bin" / "discover", server.url], **pipe_options
    ) as process:

        def select_instances(app):
            print(*[app] * 4, file=process.stdin, flush=True)
            return sorted(process.stdout.readline().strip() for _ in range(4))

        yield select_instances
    assert process.returncode == 0


def test_example_is_registered_while_running(eureka_server):
    own_id = "127.0.0.1:greeter:8080"
    with run_example(eureka_server) as select_instances:
        wait_until(lambda: select_instances("greeter") == [own_id] * 4)
        assert eureka_server.get_instances()[own_id]["port"]["$"] == 8080
    assert own_id not in eureka_server.get_instances()


def test_instance_selection_follows_registry_changes(eureka_server):
    for instance_id in ("a1", "a2", "b1"):
        eureka_server.register_instance("ZONED", instance_id, metadata={"zone": instance_id[0]})
    with run_example(eureka_server) as select_instances:
        assert select_instances("zoned") == ["a1", "a1", "a2", "a2"]
        eureka_server.set_override("OUT_OF_SERVICE", "ZONED", "a1")
        eureka_server.cancel_instance("ZONED", "a2")
        wait_until(lambda: select_instances("zoned") == ["b1"] * 4)
        eureka_server.cancel_instance("ZONED", "b1")
        wait_until(lambda: select_instances("zoned") == ["none"] * 4)
