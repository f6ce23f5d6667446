"""Tests eurekactl against eurekapeer and the stock server."""

import json
import signal
import socket
import sys

import pytest

from support.certificates import CertificateAuthority, make_pem_settings
from support.commands import EUREKACTL, run_command
from support.polling import wait_until
from support.processes import Process, find_free_port, make_peers_setting, make_service_url

ADDRESS_OPTIONS = "--ip=127.0.0.1", "--port=8080"


def run_eurekactl(server, *arguments, expected_exit_code=0):
    return run_command(
        EUREKACTL, *arguments, env={"EUREKA_URL": server.url}, expected_exit_code=expected_exit_code
    )


def run_eurekactl_json(server, *arguments, expected_exit_code=0):
    return json.loads(
        run_eurekactl(
            server, *arguments, "-o", "json", expected_exit_code=expected_exit_code
        ).stdout
    )


def parse_table(result):
    return [line.split() for line in result.stdout.splitlines()]


@pytest.fixture
def start_eurekactl(tmp_path, request):
    def start_command(server, command, *arguments):
        command_line = EUREKACTL, "--url", server.url, command, *arguments
        process = Process(command_line, tmp_path / f"{command}.log")
        request.addfinalizer(process.stop)
        return process

    return start_command


def test_apps_and_get_list_registered_instances(eureka_server):
    eureka_server.register_instance("SHOP", "shop-1", metadata={"zone": "a"})
    eureka_server.register_instance("SHOP", "shop-2", status="DOWN")
    assert ["SHOP", "2", "1"] in parse_table(run_eurekactl(eureka_server, "apps"))
    assert {"app": "SHOP", "instances": 2, "up": 1} in run_eurekactl_json(eureka_server, "apps")
    assert parse_table(run_eurekactl(eureka_server, "get", "shop"))[1:] == [
        ["SHOP", "shop-1", "UP", "orders.test", "8080", "a"],
        ["SHOP", "shop-2", "DOWN", "orders.test", "8080", "-"],
    ]
    assert ["metadata.zone", "a"] in parse_table(
        run_eurekactl(eureka_server, "get", "shop", "shop-1")
    )
    assert run_eurekactl_json(eureka_server, "get", "shop", "shop-2")["status"] == "DOWN"


def test_unregistered_instance_exits_with_code_3(eureka_server):
    run_eurekactl(eureka_server, "get", "nobody", expected_exit_code=3)
    for command in ("get", "drain", "undrain", "remove"):
        assert (
            '"NOBODY" has no instance "x"'
            in run_eurekactl(eureka_server, command, "nobody", "x", expected_exit_code=3).stderr
        )


def test_wrong_url_is_not_reported_as_missing_instance(eureka_server):
    eureka_server.register_instance("ALIVE", "alive-1")
    for command in ("get", "drain", "undrain", "remove"):
        error = run_command(
            EUREKACTL,
            "--url",
            eureka_server.root_url,
            command,
            "alive",
            "alive-1",
            expected_exit_code=1,
        ).stderr
        assert "ends in /eureka/" in error
    for command in ("get", "drain", "undrain"):
        error = run_command(
            EUREKACTL, "--url", eureka_server.root_url, command, "alive", expected_exit_code=1
        ).stderr
        assert "ends in /eureka/" in error


def test_instance_absent_from_restarted_server_is_not_reported_missing(start_registry):
    restarted_registry, serving_registry = (
        start_registry("--eurekapeer.restarted=true"),
        start_registry(),
    )
    serving_registry.register_instance()
    urls = f"{restarted_registry.url},{serving_registry.url}"
    assert (
        "try again"
        in run_command(
            EUREKACTL, "--url", urls, "get", "orders", "orders-1", expected_exit_code=1
        ).stderr
    )


def test_rejected_requests_report_reason(start_registry):
    reader_settings = (
        "--eurekapeer.auth.users.r.password=hunter2",
        "--eurekapeer.auth.users.r.role=reader",
    )
    registry = start_registry(*reader_settings, "--eurekapeer.restarted=true")
    for login, command, expected_error in [
        ("", ["apps"], "authentication is required"),
        ("r:wrong", ["apps"], "invalid user name or password"),
        ("r:hunter2", ["remove", "a", "b"], "read-only role"),
        ("r:hunter2", ["apps"], "s until clients register again"),
        ("r:hunter2", ["get", "a", "b"], "s until clients register again"),
    ]:
        error = run_command(
            EUREKACTL,
            "--url",
            make_service_url(registry.port, login),
            *command,
            expected_exit_code=1,
        ).stderr
        assert expected_error in error and "hunter2" not in error


def test_bash_completes_commands_and_options():
    def get_completions(*words):
        script = run_command(EUREKACTL, "completion", "bash").stdout
        script += 'COMP_WORDS=(eurekactl "$@") COMP_CWORD=$#; _eurekactl; echo "${COMPREPLY[@]}"'
        return run_command("bash", "-c", script, "bash", *words).stdout.split()

    assert get_completions("dr") == ["drain"]
    assert get_completions("drain", "--fo") == ["--force"]
    assert get_completions("get", "--fo") == []


def test_watch_follows_event_stream(registry, start_eurekactl):
    registry.register_instance()
    watch_process = start_eurekactl(registry, "watch", "--interval=60m")
    wait_until(
        lambda: 'route="GET /eurekapeer/v1/events"' in registry.send_request("GET", "/metrics").text
    )
    for version in "1", "2":
        registry.register_instance(metadata={"version": version})
        wait_until(lambda version=version: f"-> {version}" in watch_process.read_log())
    assert "metadata/version 1 -> 2" in watch_process.read_log()


def test_run_tracks_child_health_and_deregisters_before_stopping_child(
    registry, start_eurekactl, tmp_path
):
    port = find_free_port()
    server_command = sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", tmp_path, port
    options = "--app=vm", "--id=vm-1", "--ip=127.0.0.1", f"--port={port}", "--secure-port=8443"
    process = start_eurekactl(
        registry, "run", *options, "--health-url=/ok", "--wait=60", "--", *server_command
    )
    wait_until(lambda: '"GET /ok HTTP/1.1" 404' in process.read_log())
    instance = wait_until(registry.get_instances)["vm-1"]
    assert (instance["status"], instance["securePort"]) == (
        "STARTING",
        {"$": 8443, "@enabled": "true"},
    )
    assert instance["healthCheckUrl"] == f"http://127.0.0.1:{port}/ok"
    (tmp_path / "ok").touch()
    wait_until(lambda: registry.get_statuses() == {"vm-1": "UP"})
    (tmp_path / "ok").unlink()
    wait_until(lambda: registry.get_statuses() == {"vm-1": "DOWN"})

    process.popen.terminate()
    wait_until(lambda: "Waiting for" in process.read_log())
    assert registry.get_instances() == {}
    socket.create_connection(("127.0.0.1", port)).close()
    assert process.stop() == 128 + signal.SIGTERM  # A second SIGTERM ends the `--wait` delay.


def test_run_removes_eureka_url_from_child_environment(registry):
    command = "run", "--app=a", *ADDRESS_OPTIONS, "--", "sh", "-c", 'echo "${EUREKA_URL-unset}"'
    assert run_eurekactl(registry, *command).stdout == "unset\n"


def test_watch_reports_each_change_once(eureka_server, start_eurekactl):
    eureka_server.register_instance("WATCHED", "watched-1")
    watch_process = start_eurekactl(eureka_server, "watch", "watched", "--interval=1", "-o", "json")

    def get_reported_statuses():
        return [json.loads(line)["status"] for line in watch_process.read_log().splitlines()]

    wait_until(lambda: get_reported_statuses() == ["UP"])
    eureka_server.set_override("OUT_OF_SERVICE", "WATCHED", "watched-1")
    wait_until(lambda: get_reported_statuses() == ["UP", "OUT_OF_SERVICE"])
    assert "status UP -> OUT_OF_SERVICE" in watch_process.read_log()
    run_eurekactl(eureka_server, "remove", "watched", "watched-1")
    wait_until(lambda: get_reported_statuses() == ["UP", "OUT_OF_SERVICE", "GONE"])


def test_run_reregisters_instance_and_supports_drain(eureka_server, start_eurekactl):
    options = "--app=vm", "--id=vm-1", *ADDRESS_OPTIONS, "--heartbeat=1", "--metadata", "zone=b"
    options += "--no-check", "--wait=1"
    process = start_eurekactl(eureka_server, "run", *options, "--", "sleep", "60")

    def is_up():
        return eureka_server.get_statuses().get("vm-1") == "UP"

    wait_until(is_up)
    assert eureka_server.get_instances()["vm-1"]["metadata"] == {"zone": "b"}
    assert eureka_server.cancel_instance("VM", "vm-1") == 200
    wait_until(is_up)

    assert "--force" in run_eurekactl(eureka_server, "drain", "vm", expected_exit_code=1).stderr
    assert (
        "2 s left"
        in run_eurekactl(eureka_server, "drain", "vm", "--force", "--reason=a", "--wait=2s").stderr
    )
    assert eureka_server.get_statuses()["vm-1"] == "OUT_OF_SERVICE"
    run_eurekactl(eureka_server, "undrain", "vm", "vm-1")
    wait_until(is_up)

    assert process.stop() == 128 + signal.SIGTERM
    assert "vm-1" not in eureka_server.get_statuses()


def test_run_propagates_child_exit_code(eureka_server):
    command = "run", "--app=brief", *ADDRESS_OPTIONS, "--"
    result = run_eurekactl(
        eureka_server,
        *command,
        "sh",
        "-c",
        'echo "$0"; sleep 0.3; exit 7',
        "[a,b]",
        expected_exit_code=7,
    )
    assert (result.stdout, result.stderr) == ("[a,b]\n", "")
    assert (
        "cannot run"
        in run_eurekactl(eureka_server, *command, "/no/such/program", expected_exit_code=127).stderr
    )
    run_eurekactl(eureka_server, "get", "brief", expected_exit_code=3)


def test_run_forwards_signal_while_servers_are_unresponsive(tmp_path, request):
    with socket.create_server(("127.0.0.1", 0)) as unresponsive_listener:
        # Each URL has its own timeout, and their sum exceeds the timeout of stop().
        urls = ",".join([make_service_url(unresponsive_listener.getsockname()[1])] * 30)
        command_line = (
            EUREKACTL,
            "--url",
            urls,
            "run",
            "--app=a",
            *ADDRESS_OPTIONS,
            "--",
            "sleep",
            "100",
        )
        process = Process(command_line, tmp_path / "run.log")
        request.addfinalizer(process.kill)
        unresponsive_listener.settimeout(20)
        with unresponsive_listener.accept()[0]:
            assert process.stop() == 128 + signal.SIGTERM


def test_diff_reports_missing_and_differing_instances(eureka_server, start_registry):
    other_registry = start_registry()
    for server in (eureka_server, other_registry):
        server.register_instance("MOVED", "same", metadata={"zone": "a"})
    eureka_server.register_instance("MOVED", "left")
    other_registry.register_instance("MOVED", "right")
    eureka_server.register_instance("MOVED", "different")
    other_registry.register_instance("MOVED", "different", status="DOWN", ipAddr="127.0.0.2")
    rows = run_eurekactl_json(
        eureka_server, "diff", eureka_server.url, other_registry.url, expected_exit_code=4
    )
    assert {row["id"]: row["difference"] for row in rows if row["app"] == "MOVED"} == {
        "left": "only left",
        "right": "only right",
        "different": "status,ip",
    }
    assert (
        "No differences"
        in run_eurekactl(eureka_server, "diff", other_registry.url, other_registry.url).stdout
    )


def test_unreachable_server_is_skipped(eureka_server):
    eureka_server.register_instance("SPARE", "spare-1")
    unreachable_url = make_service_url(find_free_port(), "user:hunter2")
    assert (
        "spare-1"
        in run_eurekactl(
            eureka_server, "--url", f"{unreachable_url},{eureka_server.url}", "get", "spare"
        ).stdout
    )
    error = run_eurekactl(
        eureka_server, "--url", unreachable_url, "apps", expected_exit_code=1
    ).stderr
    assert "127.0.0.1" in error and "hunter2" not in error


def test_each_mutual_tls_misconfiguration_is_reported(start_registry, tmp_path):
    certificate_authority, port = CertificateAuthority(tmp_path), find_free_port()
    registry = start_registry(
        *make_pem_settings(certificate_authority.issue_certificate("server")),
        f"--eurekapeer.tls.ca-file={certificate_authority.certificate}",
        *(f"--eurekapeer.tls.port={port}", "--server.ssl.client-auth=need"),
    )
    certificate, key = certificate_authority.issue_certificate("client")
    ca_option = f"--ca-file={certificate_authority.certificate}"
    tls_options = ca_option, f"--certificate-file={certificate}", f"--key-file={key}"
    url = f"https://127.0.0.1:{port}/eureka/"
    for arguments, expected_error in [
        ([url.replace("https", "http")], "may require TLS"),
        ([registry.url.replace("http", "https")], "does not use TLS"),
        ([url], "untrusted CA"),
        ([url, ca_option], "a client certificate"),
        ([url.removesuffix("eureka/"), *tls_options], "ends in /eureka/"),
    ]:
        assert (
            expected_error
            in run_command(EUREKACTL, "apps", "--url", *arguments, expected_exit_code=1).stderr
        )
    run_command(EUREKACTL, "apps", "--url", url, *tls_options)


def test_peers_command_reports_eurekapeer_peers(start_registry):
    first_peer = start_registry()
    second_peer = start_registry(make_peers_setting(first_peer.port))
    wait_until(
        lambda: (
            [peer["url"] for peer in run_eurekactl_json(second_peer, "peers")] == [first_peer.url]
        )
    )
    first_peer.kill()
    assert wait_until(lambda: run_eurekactl_json(second_peer, "peers", expected_exit_code=4))[0][
        "error"
    ]


def test_peers_command_reports_stock_peers(shared_stock):
    (peer,) = run_eurekactl_json(shared_stock, "peers", expected_exit_code=4)
    assert peer["reachable"] is False
    assert peer["url"].startswith("http://127.0.0.1:")


def test_control_characters_in_output_are_escaped(registry):
    registry.register_instance(metadata={"zone": "a\nb\x9b2J\x7f"})
    for arguments in (["get"], ["get", "orders", "orders-1"], ["get", "-o", "json"]):
        output = run_eurekactl(registry, *arguments).stdout
        assert r"a\nb" in output and output.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        (["apps", "-o", "yaml"], "yaml"),
        (["drian", "orders"], "the closest match is drain"),
        (["--kube=eureka", "apps"], "NAMESPACE/SET"),
        (["apps", "http://user:hunter2@127.0.0.1:1/"], "not expected"),
        (["remove", "orders"], "id is required"),
        (["remove", "orders", ""], "empty"),
        (["run", "--app=a", *ADDRESS_OPTIONS], "requires a command"),
        (["run", "--app=a", "--ip=here", "--port=1", "--", "true"], "not an IP address"),
        (["run", "--app=a", *ADDRESS_OPTIONS, "--metadata=zone", "--", "true"], "KEY=VALUE"),
    ],
)
def test_invalid_usage_reports_error(registry, arguments, expected_error):
    error = run_eurekactl(registry, *arguments, expected_exit_code=2).stderr
    assert expected_error in error and "hunter2" not in error
