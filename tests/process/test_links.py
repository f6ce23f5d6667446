import gzip
import itertools
import json
import time

import pytest

from support.certificates import CertificateAuthority, make_pem_settings
from support.eureka import make_instance
from support.polling import wait_until
from support.processes import find_free_port, make_service_url, run_registry
from support.sockets import run_mock_server

OK_HEADERS = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"


def make_link_settings(name, url, **settings):
    settings = {"url": url, **settings}
    return [
        f"--eurekapeer.links.{name}.{key.replace('_', '-')}={value}"
        for key, value in settings.items()
    ]


def get_link_error(registry, name):
    (link_status,) = (link for link in registry.get_status()["links"] if link["name"] == name)
    return link_status.get("error", "")


def wait_for_link_error(registry, name):
    return wait_until(
        lambda: (error := get_link_error(registry, name)) != "no response yet" and error, 20
    )


def test_links_apply_in_name_order_and_are_not_transitive(start_registry):
    indirect_registry, second_registry = start_registry(), start_registry()
    first_registry = start_registry(*make_link_settings("far", indirect_registry.url))
    indirect_registry.register_instance("FAR", "far")
    for registry, name in (first_registry, "first"), (second_registry, "second"):
        registry.register_instance(id=name)
    local_registry = start_registry(
        *make_link_settings("b", second_registry.url), *make_link_settings("a", first_registry.url)
    )
    wait_until(lambda: "far" in first_registry.get_instances())
    wait_until(lambda: list(local_registry.get_instances()) == ["first"])
    assert local_registry.get_instances()["first"]["metadata"]["eurekapeer.io/link"] == "a"
    assert (
        local_registry.set_override("OUT_OF_SERVICE", id="first")
        == local_registry.cancel_instance(id="first")
        == 404
    )

    first_registry.set_override("OUT_OF_SERVICE", id="first")
    wait_until(lambda: list(local_registry.get_instances()) == ["second"])
    local_registry.register_instance(id="local")
    assert list(local_registry.get_instances()) == ["local"]
    local_registry.set_override("OUT_OF_SERVICE", id="local")
    assert local_registry.get_statuses() == {"local": "OUT_OF_SERVICE", "second": "UP"}


def test_failed_link_is_reported_and_retains_list_until_ttl(start_registry):
    linked_registry = start_registry()
    linked_registry.register_instance()
    url = make_service_url(linked_registry.port, "me:hunter2")
    default_ttl_registry = start_registry(*make_link_settings("other", url))
    short_ttl_registry = start_registry(*make_link_settings("other", url, keep_for="1s"))
    wait_until(lambda: default_ttl_registry.get_instances() and short_ttl_registry.get_instances())
    assert (
        'eureka_link_up{link="other"} 1'
        in default_ttl_registry.send_request("GET", "/metrics").text
    )
    linked_registry.kill()
    wait_until(lambda: not short_ttl_registry.get_instances())
    assert default_ttl_registry.get_instances()
    error = wait_for_link_error(default_ttl_registry, "other")
    assert (
        'eureka_link_up{link="other"} 0'
        in default_ttl_registry.send_request("GET", "/metrics").text
    )
    page = default_ttl_registry.send_request("GET", "/").text
    assert error in page
    assert "hunter2" not in page + default_ttl_registry.read_log() + json.dumps(
        default_ttl_registry.get_status()
    )


def test_link_retains_list_during_remote_restart_wait(start_registry):
    stateless_setting = "--eurekapeer.state-dir=none"
    linked_registry = start_registry(stateless_setting)
    linked_registry.register_instance()
    local_registry = start_registry(*make_link_settings("other", linked_registry.url))
    wait_until(local_registry.get_instances)
    linked_registry.kill()
    wait_for_link_error(local_registry, "other")
    start_registry(stateless_setting, port=linked_registry.port)
    wait_until(lambda: "503" in get_link_error(local_registry, "other"))
    assert local_registry.get_instances()


def test_links_are_added_and_removed_on_config_reload(start_registry, tmp_path):
    linked_registry = start_registry()
    linked_registry.register_instance()
    config_without_link = "eurekapeer.revision: none\n"
    (config_file := tmp_path / "live.yml").write_text(config_without_link)
    local_registry = start_registry("--config", config_file)
    config_file.write_text(f"eurekapeer.links.other.url: {linked_registry.url}\n")
    wait_until(local_registry.get_instances)
    config_file.write_text(config_without_link)
    wait_until(lambda: not local_registry.get_instances())


def test_each_link_uses_its_own_ca(start_registry, tmp_path):
    trusted_ca, untrusted_ca = (
        CertificateAuthority(tmp_path, "right"),
        CertificateAuthority(tmp_path, "wrong"),
    )
    port = find_free_port()
    start_registry(
        *make_pem_settings(trusted_ca.issue_certificate("a")), f"--eurekapeer.tls.port={port}"
    ).register_instance()
    url = f"https://localhost:{port}/eureka/"
    local_registry = start_registry(
        *make_link_settings("a", url, ca=untrusted_ca.certificate.read_text()),
        *make_link_settings("b", url, ca=trusted_ca.certificate.read_text()),
    )
    wait_until(local_registry.get_instances)
    assert local_registry.get_instances()["orders-1"]["metadata"]["eurekapeer.io/link"] == "b"
    assert "certificate" in wait_for_link_error(local_registry, "a")


def generate_slow_body():
    for _ in range(300):
        time.sleep(0.05)
        yield b" "


@pytest.mark.parametrize(
    "make_chunks",
    [
        lambda: [OK_HEADERS + b"\r\n", *itertools.repeat(b" " * 65536, 100)],
        lambda: [OK_HEADERS, *itertools.repeat(b"X-More: " + b"x" * 1000 + b"\r\n", 50_000)],
        lambda: [OK_HEADERS + b"Content-Encoding: gzip\r\n\r\n", gzip.compress(b" " * 10_000_000)],
        lambda: itertools.chain([OK_HEADERS + b"\r\n"], generate_slow_body()),
    ],
    ids=["body", "headers", "inflated", "slow"],
)
def test_link_response_is_limited_in_size_and_time(start_registry, make_chunks):
    with run_mock_server(make_response=make_chunks) as (port, _):
        local_registry = start_registry(
            *make_link_settings("bad", make_service_url(port), max_bytes="500KB"),
            "--eurekapeer.peers.timeout=500ms",
        )
        error = wait_for_link_error(local_registry, "bad")
        assert any(fragment in error for fragment in ("large", "over", "timed out")), error
        local_registry.register_instance()
        assert wait_until(local_registry.get_instances)


def test_link_filters_instances_by_app_pattern_and_size(start_registry):
    instances = [
        make_instance("PAY", "good", vipAddress="pay,orders"),
        make_instance("PAY", "huge", metadata={"a": "x" * 300_000}),
        make_instance("ORDERS", "excluded"),
    ]
    apps = [{"name": instance["app"], "instance": [instance]} for instance in instances]
    body = json.dumps({"applications": {"apps__hashcode": "UP_3_", "application": apps}})
    with run_mock_server(OK_HEADERS + b"\r\n", body.encode()) as (port, _):
        local_registry = start_registry(
            *make_link_settings("other", make_service_url(port), apps="pay*")
        )
        wait_until(lambda: not get_link_error(local_registry, "other"))
        assert list(local_registry.get_instances()) == ["good"]
        assert local_registry.get_instances("vips/orders") == {}


@pytest.mark.parametrize(
    ("setting", "expected_error"),
    [
        ("links.a.mode=merge", "links.a.url is not set"),
        ("links.a.mode=sometimes", "fallback"),
        ("declared.a.host=http://db:1", "no scheme or port"),
        ("declared.a.host=db", "port is not set"),
    ],
)
def test_invalid_link_or_declared_setting_is_reported(setting, expected_error):
    result = run_registry(f"--server.port={find_free_port()}", f"--eurekapeer.{setting}")
    assert result.returncode == 2
    assert expected_error in result.stderr
