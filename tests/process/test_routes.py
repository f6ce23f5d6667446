import zlib
from xml.etree import ElementTree

import pytest

from support.eureka import ACCEPT_JSON, make_instance, make_lease
from support.polling import wait_until


def test_instance_lifecycle_from_registration_to_cancellation(registry):
    assert registry.get_instances() == {}
    registry.register_instance(metadata={"zone": "a"})
    assert registry.get_statuses() == {"orders-1": "UP"}
    assert registry.send_heartbeat() == 200
    assert registry.get_json("apps/orders")["application"]["name"] == "ORDERS"
    assert registry.get_json("instances/orders-1")["instance"]["metadata"] == {"zone": "a"}

    assert registry.set_override("OUT_OF_SERVICE") == 200
    assert registry.get_instances("vips/orders")["orders-1"]["status"] == "OUT_OF_SERVICE"
    assert registry.get_json("serverinfo/statusoverrides") == {"orders-1": "OUT_OF_SERVICE"}
    assert registry.set_override(None) == 200
    assert registry.get_statuses() == {"orders-1": "UP"}

    assert registry.cancel_instance() == 200
    assert registry.get_instances() == {}
    assert registry.get_instances("apps/delta")["orders-1"]["actionType"] == "DELETED"
    assert registry.send_heartbeat() == 404
    assert registry.send_request("GET", "apps/ORDERS").status_code == 404


@pytest.mark.parametrize("media_type", ["application/json", "application/xml"])
def test_gzip_list_is_single_member_equal_to_plain_list(registry, media_type):
    registry.register_instances(1000)
    plain_response = registry.send_request(
        "GET", "apps", headers={"Accept": media_type, "Accept-Encoding": "identity"}
    )
    gzip_response = registry.send_request(
        "GET", "apps", headers={"Accept": media_type}, stream=True
    )
    assert gzip_response.headers["Content-Encoding"] == "gzip"
    decompressor = zlib.decompressobj(wbits=31)
    assert decompressor.decompress(gzip_response.raw.read()) == plain_response.content
    assert decompressor.eof and decompressor.unused_data == b""
    assert plain_response.text.count("bulk-999") == 1


def test_instance_without_heartbeats_is_evicted(registry):
    registry.register_instance(**make_lease(1, 1))
    wait_until(lambda: registry.get_instances() == {})
    assert registry.send_heartbeat() == 404


@pytest.mark.parametrize(
    ("body", "expected_error"),
    [
        ("{", "invalid JSON"),
        ("[]", "root field 'instance' is missing"),
        ({"instance": make_instance(ipAddr="")}, "Missing ip address"),
        ({"instance": make_instance(app="OTHER")}, "expecting ORDERS but was OTHER"),
        ({"instance": make_instance(port={"$": 70000})}, "port must be an integer"),
        ({"instance": make_instance(lastDirtyTimestamp="soon")}, "lastDirtyTimestamp must be"),
    ],
)
def test_invalid_registration_reports_error_and_changes_nothing(registry, body, expected_error):
    registry.register_instance()
    initial_list = registry.get_json("apps")
    body_option = {"data": body} if isinstance(body, str) else {"json": body}
    headers = {"Content-Type": "application/json"}
    response = registry.send_request("POST", "apps/ORDERS", headers=headers, **body_option)
    assert (response.status_code, expected_error in response.text) == (400, True), response.text
    assert registry.get_json("apps") == initial_list


@pytest.mark.parametrize(
    ("id", "path"),
    [
        ("a:b:80", "/eureka/v2/apps/orders/a%3Ab%3A80/"),
        ("a:b:80", "/eureka//apps//ORDERS/a:b:80;jsessionid=1"),
        ("a/b", "/eureka/apps/ORDERS/a%2Fb"),
        ("a/b", "/eureka/apps/ORDERS/a/b"),
        ("a b", "/eureka/apps/ORDERS/a+b"),
        ("a+b", "/eureka/apps/ORDERS/a+b"),
        ("status", "/eureka/apps/ORDERS/status"),
        ("订单-1", "/eureka/apps/ORDERS/%E8%AE%A2%E5%8D%95-1"),
    ],
)
def test_every_path_encoding_resolves_to_instance(registry, id, path):
    registry.register_instance(id=id)
    assert registry.send_request("PUT", path).status_code == 200
    assert (
        registry.send_request("GET", path, headers=ACCEPT_JSON).json()["instance"]["instanceId"]
        == id
    )
    assert registry.send_request("PUT", f"{path}/status?value=DOWN").status_code == 200
    assert registry.get_statuses() == {id: "DOWN"}


def test_vip_address_may_be_url(registry):
    registry.register_instance(vipAddress="http://orders.test:8080")
    assert list(registry.get_instances("vips/http://orders.test:8080")) == ["orders-1"]


def test_special_characters_in_metadata_yield_valid_xml(registry):
    special_metadata = {
        "": "x",
        "a:b": "<&>",
        "1st": "\x01\uffff",
        "a b/c": "\r\n",
        "😀": "😀",
        "ключ": "ü",
    }
    registry.register_instance(metadata=special_metadata)
    assert registry.get_instances()["orders-1"]["metadata"] == special_metadata
    metadata = ElementTree.fromstring(registry.send_request("GET", "apps").content).find(
        ".//metadata"
    )
    assert {child.tag: child.text for child in metadata} == {
        "a_.003ab": "<&>",
        "_.0031st": None,
        "a_.0020b_.002fc": "\r\n",
        "_.d83d_.de00": "😀",
        "ключ": "ü",
    }


def test_context_path_prefixes_every_route(start_registry):
    registry = start_registry("--server.servlet.context-path=discovery/", should_wait=False)
    unprefixed_url = registry.root_url
    registry.root_url += "/discovery"
    registry.url = f"{registry.root_url}/eureka/v2/"
    registry.wait_until_ready().register_instance()
    assert registry.get_statuses() == {"orders-1": "UP"}
    assert registry.session.get(f"{unprefixed_url}/eureka/apps").status_code == 404


@pytest.mark.parametrize("address", ["::1", "localhost"])
def test_server_listens_on_ipv6(start_registry, address):
    registry = start_registry(f"--server.address={address}", should_wait=False)
    registry.root_url = f"http://[::1]:{registry.port}"
    registry.url = f"{registry.root_url}/eureka/"
    registry.wait_until_ready().register_instance(ipAddr="fd00::1")
    assert registry.get_instances()["orders-1"]["ipAddr"] == "fd00::1"


def test_read_only_response_cache_delays_list_updates(start_registry):
    cache_setting = "--eureka.server.use-read-only-response-cache=true"
    slow_refresh_registry = start_registry(
        cache_setting, "--eureka.server.response-cache-update-interval-ms=300d"
    )
    fast_refresh_registry = start_registry(
        cache_setting, "--eureka.server.response-cache-update-interval-ms=300"
    )
    for registry in slow_refresh_registry, fast_refresh_registry:
        assert registry.get_instances() == {}
        registry.register_instance()
    wait_until(fast_refresh_registry.get_instances)
    assert slow_refresh_registry.get_instances() == {}


def test_deltas_can_be_disabled(start_registry):
    response = start_registry("--eureka.server.disable-delta=true").send_request(
        "GET", "apps/delta"
    )
    assert (response.status_code, response.content) == (403, b"")


def test_lists_are_withheld_after_restart_until_clients_register(start_registry):
    registry = start_registry("--eureka.server.expected-client-renewal-interval-seconds=3")
    assert registry.send_heartbeat() == 404
    response = registry.send_request("GET", "apps")
    assert (response.status_code, response.content) == (503, b"")
    assert "Retry-After" not in response.headers
    assert registry.is_probe_passing("readiness")
    registry.register_instance()
    assert wait_until(registry.get_statuses) == {"orders-1": "UP"}


def test_rate_limiter_exempts_privileged_clients(start_registry):
    prefix = "--eureka.server.rate-limiter-"
    registry = start_registry(
        f"{prefix}enabled=true", f"{prefix}burst-size=2", f"{prefix}full-fetch-average-rate=1"
    )
    status_codes = [registry.send_request("GET", "apps").status_code for _ in range(20)]
    assert status_codes[0] == 200 and 503 in status_codes
    privileged_headers = {"DiscoveryIdentity-Name": "DefaultClient"}
    assert registry.send_request("GET", "apps", headers=privileged_headers).status_code == 200


def test_server_registers_itself_when_configured(start_registry):
    registry = start_registry(
        "--eureka.client.register-with-eureka=true",
        "--spring.application.name=discovery",
        "--eureka.instance.instance-id=${spring.application.name}:${server.port}",
    )
    own_instance = wait_until(registry.get_instances)[f"discovery:{registry.port}"]
    assert (own_instance["app"], own_instance["isCoordinatingDiscoveryServer"]) == (
        "DISCOVERY",
        "true",
    )
    assert registry.get_json("status")["instanceInfo"]["instanceId"] == own_instance["instanceId"]
