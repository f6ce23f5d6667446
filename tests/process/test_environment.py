"""Tests for integration with health probes, proxies, process supervisors and browsers."""

import os
import signal
import subprocess

import pytest
import requests

from support.eureka import make_instance
from support.polling import wait_until
from support.processes import REGISTRY_BINARY, Registry, find_free_port
from support.sockets import open_connection, parse_status_codes, read_until_eof


@pytest.mark.parametrize(
    ("settings", "base_path"),
    [
        (["management.server.port={}", "management.endpoints.web.base-path=/manage"], "/manage"),
        (["management.server.port={}", "management.server.base-path=/m"], "/m/actuator"),
        (["management.port={}", "management.context-path=/admin"], "/admin"),
        (["management.port={}"], ""),
    ],
)
def test_probes_and_metrics_use_spring_management_paths(start_registry, settings, base_path):
    port = find_free_port()
    start_registry(*(f"--{setting.format(port)}" for setting in settings))

    def fetch_path(path):
        return requests.get(f"http://127.0.0.1:{port}{path}", timeout=10)

    assert (
        fetch_path(f"{base_path}/health").json()
        == fetch_path(f"{base_path}/health/liveness").json()
        == {"status": "UP"}
    )
    assert "eureka_ready 1" in fetch_path(f"{base_path}/prometheus").text
    assert [fetch_path(path).status_code for path in ("/eureka/apps", "/")] == [404, 404]


def test_path_settings_apply_to_main_port(start_registry):
    registry = start_registry(
        "--management.endpoints.web.exposure.include=prometheus",
        "--management.endpoints.web.path-mapping.health=check",
        "--eureka.dashboard.path=/ui",
    )
    for path in "/actuator/prometheus", "/actuator/check", "/ui", "/ui/lastn":
        assert registry.send_request("GET", path).status_code == 200, path


def test_unsecured_server_rejects_unknown_host_header(start_registry):
    registry = start_registry("--eurekapeer.auth.hosts=proxy.example")
    for host, expected_status in [
        ("rebound.example:8761", 403),
        *((name, 200) for name in ("localhost:1", "peer1", "[::1]:1", "Proxy.example")),
    ]:
        assert (
            registry.send_request("GET", "apps", headers={"Host": host}).status_code
            == expected_status
        ), host


def test_trusted_proxy_supplies_client_address(start_registry):
    registry = start_registry("--eurekapeer.trusted-proxies=127.0.0.0/8")
    registry.session.headers["X-Forwarded-For"] = "203.0.113.7"
    registry.register_instance()
    assert "203.0.113.7" in registry.send_request("GET", "/?app=ORDERS&id=orders-1").text


def test_haproxy_check_and_extra_crlf_are_accepted(start_registry):
    security_settings = "--spring.security.user.password=p", "--server.address=127.0.0.1"
    with open_connection(start_registry(*security_settings)) as connection:
        connection.sendall(b"GET /livez HTTP/1.1\r\n\r\n\r\nOPTIONS / HTTP/1.0\r\n\r\n")
        assert parse_status_codes(read_until_eof(connection)) == [200, 200]


@pytest.mark.parametrize(
    ("accept_encoding", "expected_encoding"), [("gzip;q=0", None), ("br;q=0, gzip;q=0.5", "gzip")]
)
def test_gzip_negotiation_honors_quality_values(registry, accept_encoding, expected_encoding):
    response = registry.send_request("GET", "apps", headers={"Accept-Encoding": accept_encoding})
    assert response.headers.get("Content-Encoding") == expected_encoding


def test_structured_json_values_are_preserved_or_rejected(registry):
    registry.register_instance(metadata={"tags": ["a", "b"], "none": [], "map": {"k": 1}})
    metadata = registry.get_instances()["orders-1"]["metadata"]
    assert metadata == {"tags": '["a","b"]', "none": "[]", "map": '{"k":1}'}

    response = registry.send_request(
        "POST", "apps/ORDERS", json={"instance": make_instance(ipAddr=["a", "b"])}
    )
    assert "ipAddr must be a scalar" in response.text
    headers = {"Content-Type": "application/json"}
    response = registry.send_request(
        "POST", "apps/ORDERS", data='{"instance":\n  {,}}', headers=headers
    )
    assert "at line 2, column 4" in response.text


def test_sighup_reloads_settings(registry):
    registry.popen.send_signal(signal.SIGHUP)
    wait_until(lambda: "reloaded the settings" in registry.read_log())


class BlockedLogRegistry(Registry):
    """A registry whose stderr is a full pipe."""

    def start(self):
        self.pipe = os.pipe2(os.O_NONBLOCK)
        os.write(self.pipe[1], bytes(1 << 20))
        os.set_blocking(self.pipe[1], True)
        self.popen = subprocess.Popen(self.command, stderr=self.pipe[1])


def test_full_log_pipe_does_not_block_server(tmp_path, request):
    registry = BlockedLogRegistry([], tmp_path, find_free_port(), program=REGISTRY_BINARY)
    request.addfinalizer(registry.kill)
    registry.wait_until_ready().register_instance(leaseInfo={"durationInSecs": 1})
    wait_until(lambda: registry.get_instances() == {})
    assert registry.stop() == 0
