import re

import pytest

from support.eureka import make_instance
from support.processes import REPOSITORY_ROOT, run_registry

USERS = {"reader": "reader", "client": "client", "peer": "peer", "admin": "admin"}
REPLICATION_HEADERS = {"x-netflix-discovery-replication": "true"}
INVALID_SIGNATURE_HEADERS = {"x-eurekapeer-signature": "0" * 64}
ALL_CALLERS = {"anonymous", "wrong-password", *USERS}
READERS = set(USERS)
WRITERS = {"client", "peer", "admin"}
PEERS = {"peer", "admin"}

# Each entry is (method, path, request options, allowed callers, status for an allowed caller).
# The instance "a" is never registered, so its routes return 404 after authorization.
ROUTES = [
    *[
        ("GET", f"/actuator/{endpoint}", {}, ALL_CALLERS, 200)
        for endpoint in ("health", "health/liveness", "health/readiness", "info")
    ],
    *[
        ("GET", path, {}, READERS, 200)
        for path in (
            *("apps", "apps/delta", "vips/v", "svips/v", "status", "serverinfo/statusoverrides"),
            *("/", "/lastn", "/metrics", "/actuator/prometheus", "/eurekapeer/v1/status"),
            *("/eurekapeer/v1/callers", "/eurekapeer/v1/client-properties", "/eurekapeer/v1/state"),
            "/eurekapeer/v1/callers/summary",
        )
    ],
    *[
        ("GET", path, {}, READERS, 404)
        for path in ("apps/SHOP-A", "apps/SHOP-A/a", "instances/a", "apps/SHOP-A/a/override")
    ],
    # `types=none` is invalid, because a valid filter opens a stream that never ends.
    ("GET", "/eurekapeer/v1/events?types=none", {}, READERS, 400),
    *[
        (
            method,
            f"apps/{app}{suffix}",
            {"json": {"instance": make_instance(app)}, **options},
            allowed_callers,
            204 if method == "POST" else 404,
        )
        for method, suffix in (
            *(("POST", ""), ("PUT", "/a"), ("DELETE", "/a"), ("PUT", "/a/metadata?k=v")),
            *(("PUT", "/a/status?value=DOWN"), ("DELETE", "/a/status")),
            ("PUT", "/a/hold?address=192.0.2.1&seconds=0"),
        )
        for app, options, allowed_callers in (
            ("shop-a", {}, WRITERS),
            ("BANK", {}, PEERS),
            ("SHOP-A", {"headers": REPLICATION_HEADERS}, PEERS),
        )
    ],
    ("POST", "peerreplication/batch", {"json": {"replicationList": []}}, PEERS, 200),
    # The peerreplication/mesh requests omit the content type of mesh messages, so they return 415.
    ("POST", "peerreplication/mesh/1", {"headers": INVALID_SIGNATURE_HEADERS}, PEERS, 415),
    ("POST", "peerreplication/mesh/1/callers", {}, PEERS, 415),
    *[("POST", path, {}, {"admin"}, 400) for path in ("/", "/lastn")],
    ("PUT", "asg/a/status", {}, {"admin"}, 400),
    ("DELETE", "/eurekapeer/v1/self-preservation", {}, {"admin"}, 204),
]


def make_user_settings():
    yield "--server.address=127.0.0.1"
    yield "--eurekapeer.auth.users.client.apps=shop-*, other"
    for name, role in USERS.items():
        yield f"--eurekapeer.auth.users.{name}.password=pass:{name}"
        yield f"--eurekapeer.auth.users.{name}.role={role}"


def test_every_route_allows_exactly_its_roles(start_registry):
    registry = start_registry(
        *make_user_settings(),
        "--eurekapeer.mesh.secret=hush",
        "--management.endpoints.web.exposure.include=*",
    )
    logins = {name: (name, f"pass:{name}") for name in USERS}
    logins |= {"anonymous": None, "wrong-password": ("admin", "")}
    for method, path, options, allowed_callers, allowed_status in ROUTES:
        for caller, login in logins.items():
            status_code = registry.send_request(method, path, auth=login, **options).status_code
            rejection_status = 403 if caller in USERS else 401
            expected_status = allowed_status if caller in allowed_callers else rejection_status
            assert status_code == expected_status, (caller, method, path)
    assert "pass:" not in registry.read_log()

    metrics = registry.send_request("GET", "/metrics", auth=logins["reader"]).text
    router_source = (REPOSITORY_ROOT / "registry/http/router.cpp").read_text()
    routes = re.findall(r'^ +{"(?:GET|PUT|POST|DELETE)", ', router_source, re.MULTILINE)
    requested_routes = set(re.findall('route="(.*?)"', metrics))
    assert len(requested_routes) == len(routes), (
        f"ROUTES covers {len(requested_routes)} routes, but router.cpp defines {len(routes)}"
    )


@pytest.mark.parametrize(
    ("anonymous_access", "read_status", "write_status"),
    [("none", 401, 401), ("read", 200, 401), ("write", 200, 404)],
)
def test_anonymous_access_follows_setting(
    start_registry, anonymous_access, read_status, write_status
):
    registry = start_registry(
        *make_user_settings(), f"--eurekapeer.auth.anonymous={anonymous_access}"
    )
    assert (registry.send_request("GET", "apps").status_code, registry.cancel_instance()) == (
        read_status,
        write_status,
    )


def test_unsecured_server_rejects_non_loopback_address():
    result = run_registry("--server.address=0.0.0.0")
    assert result.returncode == 2
    assert "spring.security.user.password" in result.stderr
    assert "eurekapeer.auth.anonymous=write" in result.stderr


def test_client_cannot_register_vip_of_another_app(start_registry):
    registry = start_registry(*make_user_settings(), auth=("client", "pass:client"))
    registry.register_instance("SHOP-A", vipAddress="shop-a,other")
    body = {"instance": make_instance("SHOP-A", secureVipAddress="shop-a,bank")}
    response = registry.send_request("POST", "apps/SHOP-A", json=body)
    assert (response.status_code, '"bank"' in response.text) == (403, True)


def test_confined_login_modifies_only_own_instances(start_registry):
    users = [f"--eurekapeer.auth.users.{name}.password=p" for name in ("team-a", "team-b", "ops")]
    confined_setting = "--eurekapeer.auth.confined=team-*"
    registry = start_registry(
        "--server.address=127.0.0.1", confined_setting, *users, auth=("team-a", "p")
    )
    registry.register_instance(id="foreign", ipAddr="192.0.2.1")
    registry.register_instance(
        id="delegated", ipAddr="192.0.2.1", metadata={"eurekapeer.owner": "team-b"}
    )
    registry.register_instance(id="same-address", ipAddr="127.0.0.1")

    def get_write_statuses(login, id):
        write_requests = [
            ("PUT", f"/{id}{suffix}") for suffix in ("", "/status?value=DOWN", "/metadata?a=b")
        ]
        write_requests += [("DELETE", f"/{id}/status"), ("POST", ""), ("DELETE", f"/{id}")]
        options = {
            "auth": (login, "p"),
            "json": {"instance": make_instance(id=id, ipAddr="192.0.2.1")},
        }
        return [
            registry.send_request(method, f"apps/ORDERS{path}", **options).status_code
            for method, path in write_requests
        ]

    assert get_write_statuses("team-b", "foreign") == [404, 403, 403, 403, 403, 403]
    for login, id in ("team-b", "delegated"), ("team-b", "same-address"), ("ops", "foreign"):
        assert get_write_statuses(login, id) == [200, 200, 200, 200, 204, 200]
