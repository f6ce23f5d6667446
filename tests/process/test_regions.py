import os

from support.polling import wait_until
from support.processes import NO_PEER_WAIT, find_free_port, make_peers_setting, make_service_url

SETTING_PREFIX = "--eureka.server."


def make_region_settings(**ports):
    yield f"{SETTING_PREFIX}remote-region-registry-fetch-interval=100ms"
    for name, port in ports.items():
        yield f"{SETTING_PREFIX}remote-region-urls-with-name.{name}={make_service_url(port)}"


def test_remote_instances_are_listed_with_local_instances(start_registry):
    east_registry, west_registry = start_registry(), start_registry()
    east_registry.register_instance(id="east-1")
    west_registry.register_instance("BILLING", "west-1")
    west_registry.register_instance("PRIVATE", "west-2")
    local_registry = start_registry(
        *make_region_settings(east=east_registry.port, West=west_registry.port),
        f"{SETTING_PREFIX}remote-region-app-whitelist.west=billing",
        f"{SETTING_PREFIX}wait-time-in-ms-when-sync-empty=0",
    )
    local_registry.register_instance(id="local-1")

    wait_until(lambda: set(local_registry.get_instances()) == {"local-1", "east-1", "west-1"})
    assert set(local_registry.get_instances("apps?regions=EAST,mars")) == {"local-1", "east-1"}
    assert len(local_registry.get_json("apps/ORDERS")["application"]["instance"]) == 1
    assert local_registry.get_json("apps/BILLING")["application"]["name"] == "BILLING"
    assert local_registry.get_json("instances/west-1")["instance"]["app"] == "BILLING"
    assert local_registry.send_heartbeat(id="east-1") == 404

    east_registry.cancel_instance(id="east-1")
    wait_until(lambda: "east-1" not in local_registry.get_instances())
    assert local_registry.get_instances("apps/delta")["east-1"]["actionType"] == "DELETED"
    hashes = {
        local_registry.get_json(path)["applications"]["apps__hashcode"]
        for path in ("apps", "apps/delta")
    }
    assert hashes == {"UP_2_"}

    west_registry.kill()
    wait_until(lambda: "cannot fetch region west" in local_registry.read_log())
    assert "west-1" in local_registry.get_instances()


def test_without_fallback_region_is_listed_only_on_request_after_first_fetch(start_registry):
    port = find_free_port()
    local_registry = start_registry(
        *make_region_settings(east=port),
        f"{SETTING_PREFIX}disable-transparent-fallback-to-other-region=true",
    )
    assert local_registry.send_request("GET", "apps?regions=east").status_code == 403
    start_registry(port=port).register_instance()
    wait_until(lambda: local_registry.get_instances("apps?regions=east"))
    assert local_registry.get_instances() == {}


def test_cancellation_propagates_between_mutually_configured_regions(start_registry):
    ports = find_free_port(), find_free_port()
    east_registry = start_registry(*make_region_settings(west=ports[1]), port=ports[0])
    west_registry = start_registry(*make_region_settings(east=ports[0]), port=ports[1])
    east_registry.register_instance(id="east-1")
    wait_until(lambda: "east-1" in west_registry.get_instances())
    west_registry.register_instance(id="west-1")
    wait_until(lambda: "west-1" in east_registry.get_instances())
    east_registry.cancel_instance(id="east-1")
    wait_until(
        lambda: (
            list(east_registry.get_instances()) == list(west_registry.get_instances()) == ["west-1"]
        )
    )


def test_blocked_name_resolution_delays_neither_replication_nor_shutdown(start_registry, tmp_path):
    # glibc reads HOSTALIASES before it resolves a name without dots, and blocks on the FIFO. No DNS
    # query is sent.
    os.mkfifo(aliases_fifo := tmp_path / "aliases")
    port = find_free_port()
    local_registry = start_registry(
        f"{SETTING_PREFIX}remote-region-urls-with-name.east=http://hangs/eureka/",
        *(make_peers_setting(port), NO_PEER_WAIT, "--eurekapeer.peers.repair-interval=100ms"),
        env={"HOSTALIASES": str(aliases_fifo)},
    )
    writer_descriptor = wait_until(lambda: os.open(aliases_fifo, os.O_WRONLY | os.O_NONBLOCK))
    try:
        peer = start_registry(port=port)
        local_registry.register_instance()
        wait_until(peer.get_instances)
        assert local_registry.stop() == 0
    finally:
        local_registry.kill()
        os.close(writer_descriptor)
