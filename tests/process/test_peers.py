from support.eureka import register_expiring_instances
from support.polling import wait_until
from support.processes import NO_PEER_WAIT, find_free_port, make_peers_setting, make_service_url
from support.tcp_proxy import TcpProxy

MESH_SECRET_SETTING = "--eurekapeer.mesh.secret=hush"


def wait_for_statuses(registries, expected):
    wait_until(lambda: all(registry.get_statuses() == expected for registry in registries))


def test_each_write_type_replicates_to_every_peer(start_registry):
    ports = [find_free_port() for _ in range(3)]
    peer_a, peer_b, peer_c = mesh = [
        start_registry(make_peers_setting(*ports), NO_PEER_WAIT, port=port) for port in ports
    ]
    peer_a.register_instance()
    wait_for_statuses(mesh, {"orders-1": "UP"})
    peer_b.set_override("OUT_OF_SERVICE")
    wait_for_statuses(mesh, {"orders-1": "OUT_OF_SERVICE"})
    peer_c.set_override(None)
    wait_for_statuses(mesh, {"orders-1": "UP"})
    peer_a.send_instance_request("PUT", "ORDERS", "orders-1", "/metadata?weight=3")
    wait_until(lambda: peer_c.get_instances()["orders-1"]["metadata"] == {"weight": "3"})
    peer_b.cancel_instance()
    wait_for_statuses(mesh, {})
    assert peer_a.get_peer(peer_a.port)["kind"] == "self"


def test_new_peer_serves_complete_list_and_delta_history(start_registry):
    first_peer = start_registry()
    first_peer.register_instances(5000)
    first_peer.register_instance(status="DOWN")
    first_peer.register_instance(id="overridden")
    first_peer.set_override("OUT_OF_SERVICE", id="overridden")
    first_peer.register_instance(id="gone")
    first_peer.cancel_instance(id="gone")

    second_peer = start_registry(make_peers_setting(first_peer.port), should_wait=False)
    assert wait_until(second_peer.get_statuses, interval=0) == first_peer.get_statuses()
    assert second_peer.get_instances("apps/delta")["gone"]["actionType"] == "DELETED"
    assert second_peer.get_status()["digest"] == first_peer.get_status()["digest"]


def test_peers_are_added_and_removed_on_config_reload(start_registry, tmp_path):
    config_file = tmp_path / "peers.yml"
    config_file.write_text("")
    peer_a, peer_b = (
        start_registry("--config", config_file, MESH_SECRET_SETTING),
        start_registry(MESH_SECRET_SETTING),
    )
    peer_a.register_instance(id="from-a")
    peer_b.register_instance(id="from-b")

    aliases = [make_service_url(peer_b.port), f"http://localhost:{peer_b.port}/eureka/v2"]
    config_file.write_text(f"eurekapeer.mesh.urls: {aliases}\n")
    wait_for_statuses([peer_a, peer_b], {"from-a": "UP", "from-b": "UP"})
    wait_until(
        lambda: {peer["kind"] for peer in peer_a.get_status()["peers"]} == {"eurekapeer", "alias"}
    )

    config_file.write_text("")
    wait_until(lambda: peer_a.get_status()["peers"] == [])


def test_wrong_peer_password_is_reported_and_blocks_readiness(start_registry):
    security_settings = ["--spring.security.user.password=right", "--server.address=127.0.0.1"]
    first_peer = start_registry(*security_settings, auth=("user", "right"))
    second_peer = start_registry(
        make_peers_setting(first_peer.port, login="user:wrong"), should_wait=False
    )
    wait_until(lambda: "password" in second_peer.get_peer(first_peer.port)["error"])
    assert not second_peer.is_probe_passing("readiness") and second_peer.is_probe_passing(
        "liveness"
    )
    assert second_peer.send_request("GET", "apps").status_code == 503
    assert (
        "wrong"
        not in second_peer.read_log()
        + str(second_peer.get_status())
        + second_peer.send_request("GET", "status").text
    )


def test_non_member_at_mesh_url_exchanges_no_instances(start_registry):
    non_member = start_registry()
    non_member.register_instance(id="non-member-1")
    member = start_registry(
        MESH_SECRET_SETTING, f"--eurekapeer.mesh.urls={non_member.url}", NO_PEER_WAIT
    )
    member.register_instance()
    wait_until(lambda: "not a mesh member" in member.get_peer(non_member.port)["error"])
    assert list(non_member.get_instances()) == ["non-member-1"]
    assert list(member.get_instances()) == ["orders-1"]


def test_mesh_members_need_only_one_shared_secret(start_registry):
    security_settings = ["--spring.security.user.password=right", "--server.address=127.0.0.1"]
    old_secret_peer = start_registry(
        MESH_SECRET_SETTING, *security_settings, auth=("user", "right")
    )
    old_secret_peer.register_instance()
    rotated_settings = ["--eurekapeer.mesh.secret=new", "--eurekapeer.mesh.previous-secret=hush"]
    new_secret_peer = start_registry(
        *rotated_settings, f"--eurekapeer.mesh.urls={old_secret_peer.url}"
    )
    assert new_secret_peer.get_statuses() == {"orders-1": "UP"}


def test_stopping_peer_flushes_pending_writes(start_registry):
    remaining_peer = start_registry()
    stopping_peer = start_registry(make_peers_setting(remaining_peer.port))
    stopping_peer.register_instances(3000)
    assert stopping_peer.stop() == 0
    assert len(remaining_peer.get_instances()) == 3000


def test_status_reports_why_peer_is_unreachable(start_registry):
    other_peer, closed_port = start_registry(), find_free_port()
    urls = [other_peer.url, make_service_url(closed_port), "http://no..such..name:1/eureka/"]
    registry = start_registry(f"--eureka.client.service-url.defaultZone={','.join(urls)}")
    wait_until(lambda: registry.get_peer(other_peer.port)["agreedAgoMs"] is not None)
    wait_until(lambda: "refused" in registry.get_peer(closed_port)["error"])
    wait_until(lambda: "does not resolve" in registry.get_peer(1)["error"])
    replicas = registry.get_json("status")["applicationStats"]
    assert replicas["available-replicas"] == f"{other_peer.url},"
    assert replicas["unavailable-replicas"].count("http") == 2


def test_peer_with_other_protocol_version_gets_eureka_batches(start_registry, request):
    other_peer = start_registry()
    other_peer.register_instance(id="before")
    proxy = TcpProxy(
        other_peer.port, replacement=(b"peerreplication/mesh/1", b"peerreplication/mesh/0")
    )
    request.addfinalizer(proxy.close)
    registry = start_registry(make_peers_setting(proxy.port))
    assert registry.get_peer(proxy.port)["kind"] == "eureka"
    registry.register_instance()
    registry.set_override("DOWN", id="before")
    wait_for_statuses([registry, other_peer], {"before": "DOWN", "orders-1": "UP"})


def test_admin_ends_self_preservation_on_every_peer(start_registry):
    first_peer = start_registry("--eureka.server.renewal-percent-threshold=0.01")
    second_peer = start_registry(
        "--eureka.server.renewal-percent-threshold=0.01", make_peers_setting(first_peer.port)
    )
    register_expiring_instances(first_peer, 3)
    wait_until(
        lambda: all(
            peer.get_status()["selfPreservation"]["active"] for peer in (first_peer, second_peer)
        )
    )
    assert first_peer.send_request("DELETE", "/eurekapeer/v1/self-preservation").status_code == 204
    wait_for_statuses([first_peer, second_peer], {})


def test_write_rejected_by_java_peer_is_logged_and_does_not_block_others(start_registry, request):
    other_peer = start_registry("--eurekapeer.limits.body-bytes=4000")
    proxy = TcpProxy(
        other_peer.port, replacement=(b"peerreplication/mesh/1", b"peerreplication/mesh/0")
    )
    request.addfinalizer(proxy.close)
    registry = start_registry(make_peers_setting(proxy.port))
    registry.register_instance(id="too-large", metadata={"blob": "x" * 5000})
    registry.register_instance(id="small")
    wait_for_statuses([other_peer], {"small": "UP"})
    wait_until(lambda: '"too-large" of "ORDERS": HTTP 413' in registry.read_log())
    assert registry.get_peer(proxy.port)["failedTasks"] == 1
