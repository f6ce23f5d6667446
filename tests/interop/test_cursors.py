"""Tests the cursors of real Spring callers that move between peers."""

import statistics
import time

from support.eureka import make_lease
from support.mesh import wait_until_converged
from support.nginx import Nginx
from support.polling import wait_until
from support.processes import (
    NO_PEER_WAIT,
    NO_RESTART_WAIT,
    find_free_port,
    make_peers_setting,
    make_service_url,
)
from support.tcp_proxy import TcpProxy

LONG_LEASE = make_lease(3000, 9000)
FETCH_ONLY = "--eureka.client.register-with-eureka=false"


def register_host(registry, host_name):
    registry.register_instance(id=host_name, hostName=host_name, **LONG_LEASE)


def get_cached_hosts(service):
    urls = service.get_discovered_services().get("orders", [])
    return {url.split("/")[2].partition(":")[0] for url in urls}


def test_delta_behind_round_robin_is_at_most_twice_sticky_delta(
    start_registry, start_spring, owned_processes, tmp_path
):
    peer_ports = [find_free_port() for _ in range(3)]
    mesh = [
        start_registry(make_peers_setting(*peer_ports), NO_PEER_WAIT, port=port)
        for port in peer_ports
    ]
    mesh[0].register_instances(1000, **LONG_LEASE)
    proxy_port = find_free_port()
    servers = [f"server 127.0.0.1:{port};" for port in peer_ports]
    http_config = f"""
        log_format sizes '$upstream_addr $uri $body_bytes_sent';
        upstream sticky {{ {servers[0]} }}
        upstream balanced {{ {" ".join(servers)} }}
        proxy_set_header Host 127.0.0.1;
        server {{
          listen 127.0.0.1:{proxy_port};
          location /sticky/ {{ proxy_pass http://sticky/; access_log sticky.log sizes; }}
          location /balanced/ {{ proxy_pass http://balanced/; access_log balanced.log sizes; }}
        }}"""
    owned_processes.append(Nginx(tmp_path, proxy_port, http_config))
    callers = [
        start_spring(name, f"http://127.0.0.1:{proxy_port}/{name}/eureka/", FETCH_ONLY)
        for name in ("sticky", "balanced")
    ]

    def read_fetches(name):
        return [line.split() for line in (tmp_path / f"{name}.log").read_text().splitlines()]

    wait_until(lambda: all(len(read_fetches(name)) > 3 for name in ("sticky", "balanced")), 120)
    start_indexes = {name: len(read_fetches(name)) for name in ("sticky", "balanced")}
    for index in range(1200):
        register_host(mesh[index % 3], f"host-{index}")
        if index > 0:
            mesh[(index - 1) % 3].cancel_instance(id=f"host-{index - 1}")
        if all(len(read_fetches(name)) >= start + 9 for name, start in start_indexes.items()):
            break
        time.sleep(0.05)

    mean_bytes = {}
    for name, start_index in start_indexes.items():
        fetches = read_fetches(name)[start_index:]
        assert len({peer for peer, _, _ in fetches}) == (1 if name == "sticky" else 3)
        mean_bytes[name] = statistics.mean(
            int(size) for _, path, size in fetches if path.endswith("/delta")
        )
    print(mean_bytes)
    assert mean_bytes["balanced"] <= 2 * mean_bytes["sticky"]
    wait_until(
        lambda: all(
            {host for host in get_cached_hosts(caller) if host.startswith("host-")}
            == {f"host-{index}"}
            for caller in callers
        )
    )


def test_callers_fetch_new_instances_after_failover_from_isolated_peer(
    start_registry, start_spring, request
):
    def start_proxy(target_port):
        request.addfinalizer((proxy := TcpProxy(target_port)).close)
        return proxy

    isolated_port, surviving_port = find_free_port(), find_free_port()
    peer_proxies = start_proxy(isolated_port), start_proxy(surviving_port)
    retention_setting = "--eureka.server.retention-time-in-m-s-in-delta-queue=6000"
    settings = NO_PEER_WAIT, NO_RESTART_WAIT, retention_setting
    isolated_peer = start_registry(
        make_peers_setting(peer_proxies[1].port), *settings, port=isolated_port
    )
    surviving_peer = start_registry(
        make_peers_setting(peer_proxies[0].port), *settings, port=surviving_port
    )
    old_hosts, new_hosts = ({f"{age}-{index}" for index in range(3)} for age in ("old", "new"))
    for host_name in old_hosts:
        register_host(isolated_peer, host_name)
    wait_until_converged([isolated_peer, surviving_peer])

    # The second URL fails until the first peer stops. Its host name differs, so the client stores a
    # separate cookie for it.
    failover_proxy = start_proxy(find_free_port())
    urls = f"{make_service_url(isolated_port)},http://localhost:{failover_proxy.port}/eureka/"
    spring_caller = start_spring("caller", urls, FETCH_ONLY)
    linked_registry = start_registry(f"--eurekapeer.links.main.url={urls}")
    wait_until(lambda: get_cached_hosts(spring_caller) == old_hosts, 120)
    wait_until(lambda: linked_registry.get_instances().keys() == old_hosts)

    for proxy in peer_proxies:
        proxy.is_partitioned = True
    for old_host, new_host in zip(old_hosts, new_hosts, strict=True):
        register_host(surviving_peer, new_host)
        surviving_peer.cancel_instance(id=old_host)
    wait_until(lambda: not surviving_peer.get_instances("apps/delta"), 20)
    assert get_cached_hosts(spring_caller) == old_hosts

    failover_proxy.target_port = surviving_port
    isolated_peer.kill()
    wait_until(lambda: get_cached_hosts(spring_caller) == new_hosts, 30)
    wait_until(lambda: linked_registry.get_instances().keys() == new_hosts, 30)
