"""Generates instances that resemble Spring Boot pods."""

import json
import random
from dataclasses import dataclass, replace
from typing import Any

DIRTY_TIMESTAMP = 1_767_225_600_000
_rng = random.Random(1)


def encode_json(document: object) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()


def generate_suffix(length: int) -> str:
    return "".join(_rng.choices("bcdfghjklmnpqrstvwxz2456789", k=length))


def generate_address() -> str:
    return ".".join(str(octet) for octet in (10, *_rng.randbytes(3)))


@dataclass(frozen=True, slots=True)
class Pod:
    app: str
    name: str
    ip: str
    extra_metadata: str = ""  # The text is split into metadata entries of 100 characters.
    # The default `lease_seconds` exceeds a benchmark's duration, so no lease expires during one.
    lease_seconds: int = 9000

    @property
    def id(self) -> str:
        return f"{self.name}:{self.app.lower()}:8080"

    @property
    def path(self) -> str:
        return f"/eureka/apps/{self.app}/{self.id}"

    @property
    def heartbeat_path(self) -> str:
        return f"{self.path}?status=UP&lastDirtyTimestamp={DIRTY_TIMESTAMP}"

    def make_replacement(self) -> Pod:
        return replace(self, name=self.name[:-5] + generate_suffix(5), ip=generate_address())

    def build_instance(self, **metadata: str) -> dict[str, Any]:
        home_url = f"http://{self.ip}:8080/"
        extra_metadata = {
            f"note-{offset}": self.extra_metadata[offset : offset + 100]
            for offset in range(0, len(self.extra_metadata), 100)
        }
        return {
            "instanceId": self.id,
            "hostName": self.ip,
            "app": self.app,
            "ipAddr": self.ip,
            "status": "UP",
            "overriddenStatus": "UNKNOWN",
            "port": {"$": 8080, "@enabled": "true"},
            "securePort": {"$": 443, "@enabled": "false"},
            "countryId": 1,
            "dataCenterInfo": {
                "@class": "com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo",
                "name": "MyOwn",
            },
            "leaseInfo": {
                "renewalIntervalInSecs": self.lease_seconds // 3,
                "durationInSecs": self.lease_seconds,
            },
            "metadata": {"management.port": "8080", **extra_metadata, **metadata},
            "homePageUrl": home_url,
            "statusPageUrl": f"{home_url}actuator/info",
            "healthCheckUrl": f"{home_url}actuator/health",
            "vipAddress": self.app.lower(),
            "secureVipAddress": self.app.lower(),
            "lastDirtyTimestamp": str(DIRTY_TIMESTAMP),
        }

    def encode_registration(self, **metadata: str) -> bytes:
        return encode_json({"instance": self.build_instance(**metadata)})


def make_fleet(
    instance_count: int,
    instances_per_app: int = 20,
    metadata_bytes: int = 0,
    lease_seconds: int = 9000,
) -> list[Pod]:
    """Returns `instance_count` pods in random order. Separate calls return distinct pods."""
    pods: list[Pod] = []
    for start_index in range(0, instance_count, instances_per_app):
        app, revision, extra_metadata = (
            f"service-{start_index // instances_per_app}",
            generate_suffix(10),
            generate_suffix(metadata_bytes),
        )
        names: dict[str, None] = {}
        while len(names) < min(instances_per_app, instance_count - start_index):
            names[f"{app}-{revision}-{generate_suffix(5 if instances_per_app <= 20 else 9)}"] = None
        pods += (
            Pod(app.upper(), name, generate_address(), extra_metadata, lease_seconds)
            for name in names
        )
    _rng.shuffle(pods)
    return pods


def encode_batch(action: str, pods: list[Pod]) -> bytes:
    """Encodes a replication batch in the format of a Java peer."""
    tasks = [
        {"action": action, "appName": pod.app, "id": pod.id, "lastDirtyTimestamp": DIRTY_TIMESTAMP}
        | {"status": "UP"}
        | ({"instanceInfo": pod.build_instance()} if action == "Register" else {})
        for pod in pods
    ]
    return encode_json({"replicationList": tasks})


def split_into_batches(pods: list[Pod]) -> list[list[Pod]]:
    return [pods[start_index : start_index + 250] for start_index in range(0, len(pods), 250)]
