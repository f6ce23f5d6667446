"""Generates seeded random requests for every route, in JSON and XML."""

import json
import random
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

STATUSES = ["UP", "UP", "UP", "DOWN", "STARTING", "OUT_OF_SERVICE", "UNKNOWN"]
APPS = ["ORDERS", "BILLING", "SEARCH-API"]
VIPS = ["shop", "Shop", "pay", "shop,pay"]
METADATA_VALUES = ["a", "b c", "<&>\"'", "ünï", "订单", "1", "true", "x=y", ""]
METADATA_KEYS = ["zone", "management.port", "snake_case", "with$dollar", "a/b", "区域"]
ACCEPT_HEADERS = [
    *["application/json", "application/xml"] * 4,
    *(None, "*/*", "application/json, application/*+json", "text/html, */*;q=0.8", "text/xml"),
]
REPLICATION_HEADERS = {"x-netflix-discovery-replication": "true"}


@dataclass
class EurekaRequest:
    route: str
    method: str
    path: str
    query: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    body: bytes | None = None
    key: tuple | None = None  # The (app, instance ID) that the request writes to.
    write: dict = field(default_factory=dict)  # The write, in the form of a batch task.
    is_replication: bool = False

    @property
    def target(self):
        return self.path + ("?" + urlencode(self.query) if self.query else "")


def to_xml(tag, value):
    element = ElementTree.Element(tag.replace("_", "__").replace("$", "_-").replace("/", "_.002f"))
    if not isinstance(value, dict):
        element.text = str(value)
        return element
    for name, child_value in value.items():
        if name == "$":
            element.text = str(child_value)
        elif name.startswith("@"):
            element.set(name[1:], str(child_value).lower() if name == "@enabled" else child_value)
        else:
            element.append(to_xml(name, child_value))
    return element


class RequestGenerator:
    def __init__(self, seed):
        self.random_source = random.Random(seed)
        self.choose_item = self.random_source.choice

    def generate_request(self):
        factories = [
            *[self.make_registration] * 6,
            *[self.make_heartbeat, self.make_list_read, self.make_instance_read] * 4,
            *[self.make_override_update, self.make_override_removal, self.make_batch] * 2,
            *(
                self.make_cancellation,
                self.make_metadata_edit,
                self.make_invalid_registration,
                self.make_miscellaneous_request,
            ),
        ]
        request = self.choose_item(factories)()
        request.path = (
            self.choose_item(["", "", "v2/"]) + request.path + self.choose_item(["", "", "/"])
        )
        request.headers.setdefault("Accept", "application/json")
        return request

    def draw_boolean(self, probability=0.5):
        return self.random_source.random() < probability

    def sample_fields(self, **fields):
        return {name: value for name, value in fields.items() if self.draw_boolean()}

    def choose_key(self):
        app = self.choose_item(APPS)
        return app, f"host-{self.random_source.randrange(4)}:{app.lower()}:80"

    def make_instance_path(self, key):
        app, id = key
        return f"apps/{self.choose_item([app, app.lower()])}/{self.choose_item([id, quote(id)])}"

    def make_dirty_timestamp(self):
        return 1_700_000_000_000 + self.random_source.randrange(4)

    def make_metadata(self):
        return {
            key: self.choose_item(METADATA_VALUES)
            for key in self.random_source.sample(METADATA_KEYS, self.random_source.randrange(3))
        }

    def make_port(self):
        port_number = self.choose_item([80, "8443"])
        return {"$": port_number, "@enabled": self.choose_item([True, False, "true", "false"])}

    def make_data_center(self):
        if self.draw_boolean(0.8):
            class_name = "com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo"
            return {"@class": class_name, "name": self.choose_item(["MyOwn", "Netflix"])}
        metadata = {
            "ami-id": "ami-1",
            **self.sample_fields(**{"instance-id": "i-1", "local-ipv4": "x"}),
        }
        return {"@class": "com.netflix.appinfo.AmazonInfo", "name": "Amazon", "metadata": metadata}

    def make_instance(self, key):
        fields = {
            "instanceId": key[1],
            "app": self.choose_item([key[0], key[0].lower()]),
            "hostName": self.choose_item(["a.test", "b.test"]),
            "ipAddr": "192.0.2.2" if self.draw_boolean(0.05) else "192.0.2.1",
            "status": self.choose_item(STATUSES),
            "dataCenterInfo": self.make_data_center(),
            "lastDirtyTimestamp": self.choose_item([int, str])(self.make_dirty_timestamp()),
            **self.sample_fields(
                port=self.make_port(),
                securePort=self.make_port(),
                countryId=self.choose_item([1, 44]),
                sid=self.choose_item(["na", "s1"]),
                overriddenStatus="OUT_OF_SERVICE" if self.draw_boolean(0.1) else "UNKNOWN",
                leaseInfo={"durationInSecs": 900, **self.sample_fields(renewalIntervalInSecs=20)},
                metadata=self.make_metadata(),
                appGroupName="Retail",
                homePageUrl="http://a.test/?a=1&b=2",
                statusPageUrl="http://a.test/info",
                healthCheckUrl="http://a.test/health",
                secureHealthCheckUrl="https://a.test/health",
                vipAddress=self.choose_item(VIPS),
                secureVipAddress=self.choose_item(VIPS),
                asgName="group-1",
                unheardOf="dropped",
            ),
        }
        return dict(self.random_source.sample(sorted(fields.items()), len(fields)))

    def make_post_request(self, route, app, fields):
        if self.draw_boolean():
            content_type, body = "application/json", json.dumps({"instance": fields}).encode()
        else:
            content_type, body = (
                "application/xml",
                ElementTree.tostring(to_xml("instance", fields), "utf-8"),
            )
        return EurekaRequest(
            route, "POST", f"apps/{app}", headers={"Content-Type": content_type}, body=body
        )

    def mark_as_write(self, request, key, action, **write):
        request.key, request.write = key, {"action": action, **write}
        request.is_replication = self.draw_boolean(0.15)
        request.headers |= REPLICATION_HEADERS if request.is_replication else {}
        return request

    def make_registration(self):
        key = self.choose_key()
        fields = self.make_instance(key)
        request = self.make_post_request("register", key[0], fields)
        return self.mark_as_write(request, key, "Register", instanceInfo=fields)

    def make_invalid_registration(self):
        key = self.choose_key()
        fields = self.make_instance(key)
        missing_field = self.choose_item(["hostName", "ipAddr", "dataCenterInfo", "app", None])
        fields.pop(missing_field, None)
        return self.make_post_request(
            "bad registration", key[0] if missing_field else "OTHER", fields
        )

    def make_instance_write(self, route, method, suffix, query, action):
        key = self.choose_key()
        request = EurekaRequest(route, method, self.make_instance_path(key) + suffix, query)
        return self.mark_as_write(request, key, action, status=query.get("value"))

    def make_heartbeat(self):
        query = self.sample_fields(
            status=self.choose_item(STATUSES), lastDirtyTimestamp=self.make_dirty_timestamp()
        )
        return self.make_instance_write("heartbeat", "PUT", "", query, "Heartbeat")

    def make_cancellation(self):
        return self.make_instance_write("cancel", "DELETE", "", {}, "Cancel")

    def make_override_update(self):
        value = "SLEEPY" if self.draw_boolean(0.05) else self.choose_item(STATUSES)
        query = {
            "value": value,
            **self.sample_fields(lastDirtyTimestamp=self.make_dirty_timestamp()),
        }
        return self.make_instance_write("set override", "PUT", "/status", query, "StatusUpdate")

    def make_override_removal(self):
        query = {} if self.draw_boolean(0.2) else {"value": self.choose_item(STATUSES[:-1])}
        query |= self.sample_fields(lastDirtyTimestamp=self.make_dirty_timestamp())
        return self.make_instance_write(
            "remove override", "DELETE", "/status", query, "DeleteStatusOverride"
        )

    def make_metadata_edit(self):
        return self.make_instance_write(
            "metadata", "PUT", "/metadata", self.make_metadata(), "Metadata"
        )

    def make_batch(self):
        key = self.choose_key()
        action = self.choose_item(
            ["Register", "Heartbeat", "Cancel", "StatusUpdate", "DeleteStatusOverride"]
        )
        task = {"action": action, "appName": key[0], "id": key[1]}
        if action != "Cancel":
            task |= {
                "lastDirtyTimestamp": self.make_dirty_timestamp(),
                "status": self.choose_item(STATUSES),
            }
        if action == "Register":
            task["instanceInfo"] = self.make_instance(key)
        body = json.dumps({"replicationList": [task]}).encode()
        headers = {"Content-Type": "application/json"}
        return EurekaRequest(
            "batch", "POST", "peerreplication/batch", {}, headers, body, key, task, True
        )

    def make_list_read(self):
        route, path = self.choose_item(
            [
                ("all", "apps"),
                ("delta", "apps/delta"),
                ("app", f"apps/{self.choose_item([*APPS, 'orders', 'NOBODY'])}"),
                ("vip", f"vips/{self.choose_item(VIPS)}"),
                ("secure vip", f"svips/{self.choose_item(VIPS)}"),
            ]
        )
        headers = {
            "Accept": self.choose_item(ACCEPT_HEADERS),
            "Accept-Encoding": self.choose_item(["gzip", "identity"]),
            "X-Eureka-Accept": self.choose_item([None, None, "full", "compact"]),
        }
        return EurekaRequest(route, "GET", path, headers=headers)

    def make_instance_read(self):
        key = self.choose_key()
        route, path = self.choose_item(
            [("instance", self.make_instance_path(key)), ("by id", f"instances/{key[1]}")]
        )
        return EurekaRequest(
            route, "GET", path, headers={"Accept": self.choose_item(ACCEPT_HEADERS)}
        )

    def make_miscellaneous_request(self):
        return self.choose_item(
            [
                EurekaRequest("wrong version", "GET", "v1/apps"),
                EurekaRequest("wrong method", "DELETE", "apps"),
                EurekaRequest(
                    "wrong type", "POST", "apps/A", {}, {"Content-Type": "text/plain"}, b"x"
                ),
                EurekaRequest(
                    "not JSON", "POST", "apps/A", {}, {"Content-Type": "application/json"}, b"{"
                ),
                EurekaRequest("asg", "PUT", "asg/group-1/status", {"value": "DISABLED"}),
                EurekaRequest("status", "GET", "status", headers={"Accept": "application/xml"}),
                EurekaRequest("overrides", "GET", "serverinfo/statusoverrides"),
            ]
        )
