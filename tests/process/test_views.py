import itertools

from support.eureka import ACCEPT_JSON, EurekaClient
from support.polling import wait_until

USERS = {
    "admin": {"role": "admin"},
    "vm": {"role": "client", "apps": "VM", "reads": "shop,vm", "network": "outside"},
}
PATHS = [
    *("apps", "apps/delta", "apps/SHOP", "vips/shop", "svips/shop", "status"),
    *(
        "serverinfo/statusoverrides",
        "/",
        "/?q=hidden",
        "/?app=SHOP",
        "/?view=instances",
        "/?view=callers",
        "/lastn",
        "/metrics",
    ),
    *(f"/eurekapeer/v1/{name}" for name in ("status", "callers", "state")),
]


def test_no_route_exposes_instances_outside_view(start_registry):
    settings = [
        f"--eurekapeer.auth.users.{name}.{key}={value}"
        for name, fields in USERS.items()
        for key, value in {"password": name, **fields}.items()
    ]
    admin_client = start_registry(*settings, auth=("admin", "admin"))
    vm_client = EurekaClient(admin_client.root_url, ("vm", "vm"))
    external_fields = {"metadata": {"eurekapeer.network": "outside"}}
    admin_client.register_instance("SHOP", "front", **external_fields)
    hidden_instances = [("SHOP", "the-pod", {}), ("BANK", "vault", external_fields)]
    for app, id, fields in hidden_instances:
        admin_client.register_instance(
            app, id, hostName="hidden.test", vipAddress="shop", secureVipAddress="shop", **fields
        )
        admin_client.set_override("OUT_OF_SERVICE", app, id)
    admin_client.register_instance("BANK", "gone", hostName="hidden.test")
    admin_client.cancel_instance("BANK", "gone")
    vm_client.register_instance("VM", "vm-1")

    assert admin_client.get_instances().keys() == {"the-pod", "vm-1"}
    assert (
        vm_client.get_instances().keys()
        == vm_client.get_instances("apps/delta").keys()
        == {"front", "vm-1"}
    )
    assert vm_client.get_json("apps/delta")["applications"]["apps__hashcode"] == "UP_2_"
    for path, headers in itertools.product(PATHS, ({}, {"X-Eurekapeer-Network": "any"})):
        response = vm_client.send_request("GET", path, headers=ACCEPT_JSON | headers)
        assert response.status_code in (200, 403), path
        assert not [
            hidden_text
            for hidden_text in ("hidden.test", "vault", "BANK", "the-pod")
            if hidden_text in response.text
        ], path
    for app, id, _ in hidden_instances:
        for path in f"apps/{app}/{id}", f"instances/{id}":
            assert (
                vm_client.send_request("GET", path).status_code,
                admin_client.send_request("GET", path).status_code,
            ) == (
                404,
                200,
            )
        assert "hidden.test" not in vm_client.send_request("GET", f"/?app={app}&id={id}").text

    with vm_client.send_request("GET", "/eurekapeer/v1/events", stream=True) as events:
        admin_client.set_override(None, "BANK", "vault")
        admin_client.cancel_instance("SHOP", "the-pod")
        admin_client.cancel_instance("SHOP", "front")
        assert b"front" in next(line for line in events.iter_lines(1) if line.startswith(b"data:"))


def test_open_event_stream_applies_reloaded_view(start_registry, tmp_path):
    def make_config(readable_apps):
        user = f"{{password: a, role: admin, reads: '{readable_apps}'}}"
        return f"eurekapeer.auth.users.me: {user}\n"

    (config_file := tmp_path / "live.yml").write_text(make_config("*"))
    registry = start_registry("--config", config_file, auth=("me", "a"))
    with registry.send_request("GET", "/eurekapeer/v1/events", stream=True) as events:
        config_file.write_text(make_config("SHOP"))
        wait_until(lambda: registry.send_request("GET", "/metrics").status_code == 403)
        registry.register_instance("BANK", "vault")
        registry.register_instance("SHOP", "front")
        assert b"front" in next(line for line in events.iter_lines(1) if line.startswith(b"data:"))
