"""Passwords appear in no output, and are sent only to their configured destination."""

import base64
import re

from support.polling import wait_until
from support.processes import (
    NO_PEER_WAIT,
    REPOSITORY_ROOT,
    find_free_port,
    make_peers_setting,
    make_service_url,
    run_registry,
)
from support.sockets import run_mock_server

SECRET = "Hush4Hush"
PATHS = [
    *("/", "/lastn", "/?app=ORDERS&id=orders-1", "/?q=a", "/metrics", "/actuator/health"),
    *("/eurekapeer/v1/status", "status", "apps", "apps/delta"),
]


def make_secret_settings(port):
    """Returns settings with every type of secret. All remote URLs point to closed ports."""
    url = make_service_url(port, f"peer:{SECRET}")
    settings_reference = (REPOSITORY_ROOT / "docs/settings.md").read_text()
    return {
        "eurekapeer.log-level": "debug",
        "eurekapeer.peers.start-patience": "0s",
        "spring.application.name": "eureka",
        "spring.security.user.password": SECRET,
        "eurekapeer.auth.users.shop.password": SECRET,
        "eurekapeer.auth.users.shop.previous-password": SECRET,
        "eureka.client.service-url.defaultZone": url,
        "eureka.server.my-url": make_service_url(1, f"peer:{SECRET}"),
        "eureka.server.remote-region-urls-with-name.east": url,
        "eurekapeer.mesh.urls": make_service_url(port),
        "eurekapeer.mesh.secret": SECRET,
        "eurekapeer.mesh.previous-secret": SECRET,
        "eurekapeer.webhooks.h.url": f"http://u:{SECRET}@127.0.0.1:{port}/{SECRET}?a[]={SECRET}",
        "eurekapeer.webhooks.h.dingtalk-secret": SECRET,
        "eurekapeer.webhooks.h.batch-wait": "50ms",
        "eurekapeer.webhooks.h.retries": "0",
        **{key: SECRET for key in re.findall(r"`([\w.-]+store-password)`", settings_reference)},
    }


def test_no_output_contains_password(start_registry, tmp_path):
    config_file = tmp_path / "a.properties"
    valid_config = "".join(
        f"{key}={value}\n" for key, value in make_secret_settings(find_free_port()).items()
    )
    config_file.write_text(valid_config)
    registry = start_registry(
        "--config", config_file, "--server.address=127.0.0.1", auth=("user", SECRET)
    )
    registry.register_instance()
    for component in "replicate to", "region", "webhook":
        wait_until(
            lambda component=component: re.search(f"{component}.*refused", registry.read_log())
        )

    invalid_settings = [
        f"eureka.client.service-url.defaultZone=http://u:{SECRET}@h:port/",
        f"eureka.client.service-url.defaultZone=u:{SECRET}@h/",
        f"eurekapeer.webhooks.h.url=ftp://h/{SECRET}",
        f"eurekapeer.auth.users.shop.pasword={SECRET}",
        f"spring.security.user.password={{bcrypt}}{SECRET}",
        f"spring.security.user.password=${{{SECRET}}}",
    ]
    outputs = [run_registry("--config", config_file, "--check").stdout]
    for reload_count, invalid_setting in enumerate(invalid_settings, 1):
        config_file.with_suffix(".new").write_text(valid_config + invalid_setting)
        config_file.with_suffix(".new").replace(config_file)
        wait_until(
            lambda reload_count=reload_count: (
                registry.read_log().count("keeping the previous settings") == reload_count
            )
        )
    outputs.append(registry.send_request("GET", "apps", auth=("nobody", SECRET)).text)
    for path in PATHS:
        response = registry.send_request("GET", path)
        assert response.status_code == 200, path
        outputs += [response.text, str(response.headers)]
    with registry.send_request("GET", "/eurekapeer/v1/events", stream=True) as stream:
        registry.cancel_instance()
        outputs.append(next(line for line in stream.iter_lines(1) if b"data" in line).decode())

    combined_output = "\n".join([*outputs, registry.read_log()])
    assert "(hidden)" in combined_output
    assert SECRET not in combined_output
    assert base64.b64encode(f"peer:{SECRET}".encode()).decode() not in combined_output


def test_redirects_are_not_followed(start_registry):
    with run_mock_server() as (redirect_port, redirected_requests):
        redirect_headers = f"HTTP/1.1 307 Moved\r\nLocation: {make_service_url(redirect_port)}\r\n"
        with run_mock_server(redirect_headers.encode() + b"Content-Length: 0\r\n\r\n") as (port, _):
            registry = start_registry(
                *(make_peers_setting(port, login=f"peer:{SECRET}"), NO_PEER_WAIT),
                f"--eureka.server.remote-region-urls-with-name.east={make_service_url(port)}",
                f"--eurekapeer.webhooks.h.url={make_service_url(port)}",
                "--eurekapeer.webhooks.h.retries=0",
            )
            registry.register_instance()
            for component in "replicate to", "region", "webhook":
                wait_until(
                    lambda component=component: re.search(
                        f"{component}.*HTTP 307", registry.read_log()
                    )
                )
    assert redirected_requests == []
