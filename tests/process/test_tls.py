import json
import re
import socket
import ssl
import time

import pytest
import requests

from support.certificates import CertificateAuthority, make_pem_settings, run_openssl
from support.eureka import make_instance
from support.polling import wait_until
from support.processes import NO_PEER_WAIT, find_free_port, run_registry
from support.sockets import open_connection


@pytest.fixture
def certificate_authority(tmp_path):
    return CertificateAuthority(tmp_path)


def is_https_reachable(port, certificate_authority, **options):
    url = f"https://localhost:{port}/eureka/apps"
    try:
        return requests.get(url, verify=certificate_authority.certificate, timeout=10, **options).ok
    except requests.ConnectionError:
        return False


def test_tls_port_serves_alongside_http_and_reloads_certificate(
    start_registry, certificate_authority, tmp_path
):
    port = find_free_port()
    registry = start_registry(
        *make_pem_settings(certificate_authority.issue_certificate("a")),
        f"--eurekapeer.tls.port={port}",
    )
    registry.register_instances(2000)
    assert is_https_reachable(port, certificate_authority, headers={"Accept-Encoding": "identity"})

    new_certificate_authority = CertificateAuthority(tmp_path, "next")
    new_certificate_authority.issue_certificate("a")
    wait_until(lambda: is_https_reachable(port, new_certificate_authority))

    (tmp_path / "a.key").write_text("truncated key")
    wait_until(lambda: "no unencrypted PEM private key" in registry.read_log())
    assert is_https_reachable(port, new_certificate_authority)


@pytest.mark.parametrize("options", [[], ["-legacy"]], ids=["current format", "Java 8 format"])
def test_spring_key_store_is_loaded(start_registry, certificate_authority, tmp_path, options):
    certificate_authority.create_key_store("server", "hush", *options)
    config_file = tmp_path / "application.yml"
    config_file.write_text(
        "server.ssl: {key-store: 'classpath:server.p12', key-store-password: hush, key-alias: a}"
    )
    registry = start_registry("--config", config_file, should_wait=False)
    wait_until(lambda: is_https_reachable(registry.port, certificate_authority))

    result = run_registry(
        "--config", config_file, "--server.ssl.key-store-password=other", "--check"
    )
    assert (result.returncode, "incorrect password" in result.stderr) == (2, True)


def test_spring_ssl_bundle_options_are_applied(start_registry, certificate_authority, tmp_path):
    certificate, key = certificate_authority.issue_certificate("web")
    encrypted_key = tmp_path / "encrypted.key"
    run_openssl("pkey", "-in", key, "-aes256", "-passout", "pass:hush", "-out", encrypted_key)
    cipher = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"
    key_store_settings = {
        "certificate": certificate.read_text(),
        "private-key": f"file:{encrypted_key}",
    }
    bundle = {
        "keystore": key_store_settings | {"private-key-password": "hush"},
        "options.ciphers": [cipher],
    }
    config_file = tmp_path / "application.yml"
    config_file.write_text(
        json.dumps({"server.ssl.bundle": "web", "spring.ssl.bundle.pem.web": bundle})
    )
    registry = start_registry("--config", config_file, should_wait=False)
    wait_until(lambda: is_https_reachable(registry.port, certificate_authority))
    context = ssl.create_default_context(cafile=certificate_authority.certificate)
    with context.wrap_socket(open_connection(registry), server_hostname="localhost") as connection:
        assert connection.cipher()[:2] == ("ECDHE-ECDSA-AES128-GCM-SHA256", "TLSv1.2")


def test_expired_certificate_is_rejected_on_reload_and_check(start_registry, certificate_authority):
    port, pem_paths = find_free_port(), certificate_authority.issue_certificate("a")
    registry = start_registry(*make_pem_settings(pem_paths), f"--eurekapeer.tls.port={port}")
    expiry_match = re.search(
        r"^\w+expiry_timestamp\w+ (.+)", registry.send_request("GET", "/metrics").text, re.M
    )
    assert float(expiry_match[1]) == pytest.approx(time.time() + 2 * 86400, abs=600)

    certificate_authority.expire_certificate(*pem_paths)
    wait_until(lambda: "previous settings: the server certificate expired" in registry.read_log())
    assert is_https_reachable(port, certificate_authority)
    assert run_registry("--check", *make_pem_settings(pem_paths)).returncode == 2


def test_missing_legacy_provider_is_not_reported_as_wrong_password(certificate_authority, tmp_path):
    key_store_settings = certificate_authority.create_key_store("old", "hush", "-legacy")
    settings = (
        f"--server.ssl.key-store={key_store_settings}",
        "--server.ssl.key-store-password=hush",
    )
    result = run_registry("--check", *settings, env={"OPENSSL_MODULES": str(tmp_path)})
    assert "legacy provider is not installed" in result.stderr


def test_remote_region_client_reloads_ca_file(start_registry, certificate_authority, tmp_path):
    port, ca_file = find_free_port(), CertificateAuthority(tmp_path, "other").certificate
    start_registry(
        *make_pem_settings(certificate_authority.issue_certificate("a")),
        f"--eurekapeer.tls.port={port}",
    ).register_instance()
    registry = start_registry(
        f"--eureka.server.remote-region-urls-with-name.east=https://localhost:{port}/eureka/",
        "--eureka.server.remote-region-registry-fetch-interval=100ms",
        f"--eurekapeer.tls.ca-file={ca_file}",
    )
    wait_until(lambda: "untrusted CA" in registry.read_log())
    ca_file.write_text(certificate_authority.certificate.read_text())
    wait_until(lambda: registry.get_statuses() == {"orders-1": "UP"})


def test_mutual_tls_authenticates_clients_and_peers(
    start_registry, certificate_authority, tmp_path
):
    port = find_free_port()
    ca_setting = f"--eurekapeer.tls.ca-file={certificate_authority.certificate}"
    first_peer = start_registry(
        *make_pem_settings(certificate_authority.issue_certificate("first", "DNS:localhost")),
        *(ca_setting, f"--eurekapeer.tls.port={port}", "--server.ssl.client-auth=need"),
    )
    first_peer.register_instance()
    assert is_https_reachable(
        port, certificate_authority, cert=certificate_authority.issue_certificate("client")
    )
    assert not is_https_reachable(port, certificate_authority)
    assert not is_https_reachable(
        port,
        certificate_authority,
        cert=CertificateAuthority(tmp_path, "other").issue_certificate("untrusted"),
    )

    key_store = certificate_authority.create_key_store("peer", "hush")

    def start_peer(host, *arguments):
        return start_registry(
            f"--eureka.client.service-url.defaultZone=https://{host}:{port}/eureka/",
            f"--eureka.client.tls.key-store={key_store}",
            *("--eureka.client.tls.key-store-password=hush", *arguments),
            should_wait=False,
        )

    assert start_peer("localhost", ca_setting).wait_until_ready().get_statuses() == {
        "orders-1": "UP"
    }
    for verifying_peer in start_peer("127.0.0.1", ca_setting), start_peer("localhost"):
        wait_until(
            lambda verifying_peer=verifying_peer: "TLS" in verifying_peer.get_peer(port)["error"]
        )
        assert not verifying_peer.is_probe_passing("readiness")

    # With TLS 1.3, the client certificate is rejected only after the handshake.
    key_store = CertificateAuthority(tmp_path, "other").create_key_store("unknown", "hush")
    rejected_peer = start_peer("localhost", ca_setting, NO_PEER_WAIT)
    wait_until(lambda: "TLS" in rejected_peer.get_peer(port)["error"])
    assert not rejected_peer.is_probe_passing("readiness")


def test_tls_only_mesh_replicates_and_rejects_plain_http(start_registry, certificate_authority):
    ports = find_free_port(), find_free_port()
    group_prefix = "--eurekapeer.mesh.groups.all"
    first_peer, second_peer = (
        start_registry(
            *make_pem_settings(
                certificate_authority.issue_certificate(str(port), "DNS:mesh.test,DNS:localhost")
            ),
            *(f"--eurekapeer.tls.port={port}", "--eurekapeer.tls.only=true", NO_PEER_WAIT),
            f"{group_prefix}.urls="
            + ",".join(f"https://127.0.0.1:{peer_port}/eureka/" for peer_port in ports),
            *(
                f"{group_prefix}.tls-name=mesh.test",
                f"{group_prefix}.ca={certificate_authority.certificate.read_text()}",
            ),
            "--eurekapeer.mesh.secret=hush",
        )
        for port in ports
    )

    def send_https_request(method, port, **options):
        url = f"https://localhost:{port}/eureka/apps/ORDERS"
        return first_peer.session.request(
            method, url, verify=certificate_authority.certificate, **options
        )

    assert send_https_request("POST", ports[0], json={"instance": make_instance()}).ok
    wait_until(lambda: send_https_request("GET", ports[1]).ok)
    for method, path in ("GET", "apps"), ("GET", "/"), ("POST", "peerreplication/mesh/1"):
        assert second_peer.send_request(method, path).status_code == 403


def test_common_name_is_ignored_when_subject_alt_names_exist(start_registry, certificate_authority):
    port = find_free_port()
    pem_paths = certificate_authority.issue_certificate("localhost", "DNS:other.test")
    start_registry(*make_pem_settings(pem_paths), f"--eurekapeer.tls.port={port}")
    verifying_peer = start_registry(
        f"--eureka.client.service-url.defaultZone=https://localhost:{port}/eureka/",
        f"--eurekapeer.tls.ca-file={certificate_authority.certificate}",
        should_wait=False,
    )
    wait_until(lambda: "TLS" in verifying_peer.get_peer(port)["error"])


@pytest.mark.parametrize(
    ("host", "expected_sni"), [("localhost", "localhost"), ("127.0.0.1", None)]
)
def test_sni_is_sent_for_host_name_but_not_ip_address(
    start_registry, certificate_authority, host, expected_sni
):
    server_names = []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate_authority.issue_certificate("a"))
    context.sni_callback = lambda _socket, name, _context: server_names.append(name)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        start_registry(
            f"--eureka.client.service-url.defaultZone=https://{host}:{listener.getsockname()[1]}/",
            f"--eurekapeer.tls.ca-file={certificate_authority.certificate}",
            should_wait=False,
        )
        context.wrap_socket(listener.accept()[0], server_side=True).close()
    assert server_names == [expected_sni]
