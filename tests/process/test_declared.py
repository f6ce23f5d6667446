import socket
import time

from support.eureka import make_lease
from support.polling import wait_until
from support.processes import NO_PEER_WAIT, find_free_port, make_peers_setting


def make_declared_settings(name, **settings):
    return [f"--eurekapeer.declared.{name}.{key}={value}" for key, value in settings.items()]


def test_declared_instance_is_up_on_every_peer_while_tcp_check_passes(start_registry):
    ports, database_port = [find_free_port(), find_free_port()], find_free_port()
    settings = make_declared_settings(
        "db", host="127.0.0.1", port=database_port, check="tcp", interval="500ms"
    )
    mesh = [
        start_registry(make_peers_setting(*ports), NO_PEER_WAIT, *settings, port=port)
        for port in ports
    ]

    def get_up_flags():
        return [registry.get_statuses().get("declared:db") == "UP" for registry in mesh]

    assert get_up_flags() == [False, False]
    for _ in range(2):
        with socket.create_server(("127.0.0.1", database_port), backlog=500):
            wait_until(lambda: all(get_up_flags()))
        wait_until(lambda: not any(get_up_flags()))


def test_http_check_requires_success_status(start_registry):
    address_settings = {"host": "127.0.0.1", "port": start_registry().port}
    local_registry = start_registry(
        *make_declared_settings("good", **address_settings, check="/actuator/health"),
        *make_declared_settings("bad", **address_settings, check="/missing"),
    )
    wait_until(lambda: "health check of declared:bad failed" in local_registry.read_log())
    wait_until(lambda: local_registry.get_statuses() == {"declared:good": "UP"})


def get_declared_port(registry):
    return registry.get_instances()["declared:db"]["port"]["$"]


def test_listed_port_is_stable_until_its_declaration_stops(start_registry):
    ports = [find_free_port(), find_free_port()]
    registries_by_declared_port = {
        declared_port: start_registry(
            make_peers_setting(*ports),
            NO_PEER_WAIT,
            *make_declared_settings("db", host="127.0.0.1", port=declared_port, interval="200ms"),
            port=port,
        )
        for declared_port, port in zip([5432, 5433], ports, strict=True)
    }
    mesh = list(registries_by_declared_port.values())
    time.sleep(1)  # Each declaration registers once at start-up.
    listed_port = get_declared_port(mesh[0])
    for _ in range(20):
        assert [get_declared_port(peer) for peer in mesh] == [listed_port] * 2
        time.sleep(0.05)

    registries_by_declared_port.pop(listed_port).kill()
    [(remaining_port, remaining_registry)] = registries_by_declared_port.items()
    wait_until(lambda: get_declared_port(remaining_registry) == remaining_port)


def test_declaration_replaces_client_registration_without_heartbeats(start_registry):
    registry = start_registry(
        *make_declared_settings("db", host="127.0.0.1", port=5432, interval="200ms")
    )
    wait_until(registry.get_statuses)
    registry.register_instance("DB", "declared:db", **make_lease(1, 90))
    assert get_declared_port(registry) == 8080
    wait_until(lambda: get_declared_port(registry) == 5432)
