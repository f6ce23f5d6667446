"""Tests links from staging and laptop registries to a shared registry, with Spring clients."""

import requests

from support.eureka import EurekaClient, make_lease
from support.polling import wait_until
from support.processes import make_service_url

NO_CACHE = "--spring.cloud.loadbalancer.cache.enabled=false"


def call_app(service, app):
    return requests.get(f"http://127.0.0.1:{service.port}/call/{app}", timeout=10).text


def assert_routes_to(service, app, expected_host):
    wait_until(lambda: call_app(service, app) == f"hello from {expected_host}", 120, interval=0.3)
    assert {call_app(service, app) for _ in range(10)} == {f"hello from {expected_host}"}


def make_endpoint_fields(service):
    return {
        "hostName": "127.0.0.1",
        "port": {"$": service.port, "@enabled": "true"},
        **make_lease(30, 600),
    }


def test_linked_registries_fall_back_to_shared_registry(start_registry, start_spring):
    users_prefix = "--eurekapeer.auth.users"
    shared_registry = start_registry(
        *(f"{users_prefix}.own.password=a", f"{users_prefix}.own.role=client"),
        *(f"{users_prefix}.guest.password=b", f"{users_prefix}.guest.role=reader"),
    )
    link_setting = (
        f"--eurekapeer.links.shared.url={make_service_url(shared_registry.port, 'guest:b')}"
    )
    staging_registry, laptop_registry = start_registry(link_setting), start_registry(link_setting)

    def start_service(app, host_name, url):
        return start_spring(app, url, NO_CACHE, env={"HOSTNAME": host_name})

    shared_orders = start_service(
        "orders", "shared", make_service_url(shared_registry.port, "own:a")
    )
    staging_orders = start_service("orders", "staging", staging_registry.url)
    laptop_shop = start_service("shop", "laptop", laptop_registry.url)
    EurekaClient(shared_registry.root_url, ("own", "a")).register_instance(
        "STOCK", "stock-1", **make_endpoint_fields(shared_orders)
    )

    assert_routes_to(staging_orders, "stock", "shared")
    assert_routes_to(staging_orders, "orders", "staging")
    assert_routes_to(laptop_shop, "orders", "shared")

    # A local `orders` instance takes precedence over the linked one until it is cancelled.
    laptop_registry.register_instance("ORDERS", "laptop-1", **make_endpoint_fields(laptop_shop))
    assert_routes_to(laptop_shop, "orders", "laptop")
    assert_routes_to(shared_orders, "orders", "shared")
    assert shared_orders.get_discovered_services().keys() == {"orders", "stock"}
    laptop_registry.cancel_instance("ORDERS", "laptop-1")
    assert_routes_to(laptop_shop, "orders", "shared")


def test_link_imports_from_stock_server(shared_stock, start_registry):
    shared_stock.register_instance("LINKED", "linked-1")
    local_registry = start_registry(
        f"--eurekapeer.links.java.url={shared_stock.url}", "--eurekapeer.links.java.apps=linked"
    )
    wait_until(lambda: list(local_registry.get_instances()) == ["linked-1"], 20)
    shared_stock.cancel_instance("LINKED", "linked-1")
    wait_until(lambda: not local_registry.get_instances(), 20)
