"""HTTP client for any Eureka server: eurekapeer or the stock server."""

import time
from http.cookiejar import DefaultCookiePolicy
from urllib.parse import quote

import requests

ACCEPT_JSON = {"Accept": "application/json"}


def make_instance(app="ORDERS", id="orders-1", **fields):
    return {
        "instanceId": id,
        "app": app,
        "hostName": "orders.test",
        "ipAddr": "127.0.0.1",
        "status": "UP",
        "port": {"$": 8080, "@enabled": "true"},
        "dataCenterInfo": {
            "@class": "com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo",
            "name": "MyOwn",
        },
        "vipAddress": app.lower(),
        **fields,
    }


def make_lease(interval, duration):
    return {"leaseInfo": {"renewalIntervalInSecs": interval, "durationInSecs": duration}}


def index_instances(document):
    """Returns the instances in the JSON application list `document`, keyed by instance ID."""
    apps = document["applications"]["application"]
    return {instance["instanceId"]: instance for app in apps for instance in app["instance"]}


class EurekaClient:
    def __init__(self, root_url, auth=None, use_cookies=False):
        """With `use_cookies`, the client returns the cursor cookie, so deltas omit old changes."""
        self.root_url = root_url
        self.url = f"{root_url}/eureka/"
        self.session = requests.Session()
        self.session.auth = auth
        self.session.trust_env = False
        if not use_cookies:
            self.session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))

    def send_request(self, method, path, **options):
        """Resolves `path` against `root_url` if it starts with a slash, else against `url`."""
        url = self.root_url + path if path.startswith("/") else self.url + path
        return self.session.request(method, url, **{"timeout": 10, **options})

    def get_json(self, path):
        response = self.send_request("GET", path, headers=ACCEPT_JSON)
        assert response.status_code == 200, f"GET {path}: {response.status_code} {response.text}"
        return response.json()

    def register_instance(self, app="ORDERS", id="orders-1", **fields):
        response = self.send_request(
            "POST", f"apps/{app}", json={"instance": make_instance(app, id, **fields)}
        )
        assert response.status_code == 204, (
            f"POST apps/{app}: {response.status_code} {response.text}"
        )

    def send_instance_request(self, method, app, id, suffix=""):
        return self.send_request(method, f"apps/{app}/{quote(id, safe=':')}{suffix}").status_code

    def send_heartbeat(self, app="ORDERS", id="orders-1"):
        return self.send_instance_request("PUT", app, id)

    def cancel_instance(self, app="ORDERS", id="orders-1"):
        return self.send_instance_request("DELETE", app, id)

    def set_override(self, status, app="ORDERS", id="orders-1"):
        """Sets the status override, or removes it if `status` is None. Returns the HTTP status."""
        if status is None:
            return self.send_instance_request("DELETE", app, id, "/status")
        return self.send_instance_request("PUT", app, id, f"/status?value={status}")

    def get_instances(self, path="apps"):
        return index_instances(self.get_json(path))

    def get_statuses(self):
        return {id: instance["status"] for id, instance in self.get_instances().items()}

    def send_batch(self, action, keys, **fields):
        """Applies `action` to each (app, instance ID) in `keys`, in Java replication batches."""
        for start_index in range(0, len(keys), 1000):
            tasks = [
                {"action": action, "appName": app, "id": id}
                | (
                    {"instanceInfo": make_instance(app, id, **fields)}
                    if action == "Register"
                    else {}
                )
                for app, id in keys[start_index : start_index + 1000]
            ]
            response = self.send_request(
                "POST", "peerreplication/batch", json={"replicationList": tasks}
            )
            assert {instance["statusCode"] for instance in response.json()["responseList"]} == {200}

    def register_instances(self, instance_count, prefix="bulk", **fields):
        """Registers `instance_count` instances and returns their (app, instance ID) keys."""
        keys = [
            (f"{prefix.upper()}-{index // 20}", f"{prefix}-{index}")
            for index in range(instance_count)
        ]
        self.send_batch("Register", keys, **fields)
        return keys


def register_expiring_instances(server, instance_count):
    """Registers instances with 1 s leases and renews them once, so they count as clients."""
    keys = server.register_instances(instance_count, **make_lease(1, 1))
    time.sleep(0.6)
    server.send_batch("Heartbeat", keys)
