"""Sends identical requests to eurekapeer and the stock server, and compares the responses."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import replace

from support.eureka import ACCEPT_JSON
from support.processes import REPOSITORY_ROOT

from .calls import RequestGenerator
from .replies import flatten_response
from .tolerated import (
    InstanceHistory,
    classify_field_difference,
    find_deviations,
    get_client_status,
    is_older_from_new_address,
)

SEEDS = range(int(os.environ.get("DIFFERENTIAL_SEEDS", 6)))
REQUESTS_PER_SEED = 500


def send_request(server, request):
    """Sends `request` to `server` and returns the flattened response."""
    options = {"headers": request.headers, "data": request.body}
    return flatten_response(server.send_request(request.method, request.target, **options))


class ServerPair:
    def __init__(self, registry, stock_server):
        self.registry, self.stock_server = self.servers = registry, stock_server
        self.tolerated_counts = Counter()
        self.route_counts = Counter()
        self.histories = defaultdict(InstanceHistory)

    def send_request_to_both_servers(self, request):
        return [send_request(server, request) for server in self.servers]

    def fetch_instance(self, key):
        """Returns the responses of eurekapeer and the stock server for the instance `key`."""
        path = "apps/{}/{}".format(*key)
        return [server.send_request("GET", path, headers=ACCEPT_JSON) for server in self.servers]

    def compare_fields(self, request, actual, expected, rules=()):
        """Returns the differences between two flattened responses that no row tolerates.

        `rules` holds further (row name, predicate) pairs that apply only to this comparison.
        """
        differences = []
        for path in sorted(actual.keys() | expected.keys()):
            if actual.get(path) == expected.get(path):
                continue
            row_name = classify_field_difference(request, path, actual, expected) or next(
                (name for name, is_tolerated in rules if is_tolerated(path, actual, expected)), None
            )
            if row_name:
                self.tolerated_counts[row_name] += 1
            else:
                differences.append(
                    f"{path}: eurekapeer {actual.get(path)!r}, stock {expected.get(path)!r}"
                )
        return differences

    def compare_overrides(self):
        """Compares the override map with the stock list, as the stock server has no such route."""
        apps = self.stock_server.get_json("apps")["applications"]["application"]
        expected = {
            (instance["instanceId"], instance["overriddenStatus"])
            for app in apps
            for instance in app["instance"]
            if instance["overriddenStatus"] != "UNKNOWN"
        }
        response = self.registry.send_request("GET", "serverinfo/statusoverrides")
        actual = set(response.json(object_pairs_hook=list))
        return [f"overrides: eurekapeer {actual}, stock {expected}"] if actual != expected else []

    def compare_request(self, request):
        """Returns the differences, in the response or resulting state, that no row tolerates."""
        self.route_counts[request.route] += 1
        if request.route == "overrides" and (differences := self.compare_overrides()):
            return differences
        if request.key is None:
            return self.compare_fields(request, *self.send_request_to_both_servers(request))
        return self.compare_write(request)

    def compare_write(self, request):
        stock_response = self.fetch_instance(request.key)[1]
        previous_instance = stock_response.json()["instance"] if stock_response.ok else None
        history = self.histories[request.key]
        deviations = list(find_deviations(request, previous_instance, history))

        rules = [(item.row_name, item.is_response_difference_tolerated) for item in deviations]
        differences = self.compare_fields(
            request, *self.send_request_to_both_servers(request), rules
        )
        if is_older_from_new_address(request, previous_instance):
            self.replay_request_on_stock_server(request, previous_instance["lastDirtyTimestamp"])
        rules = [(item.row_name, item.is_instance_difference_tolerated) for item in deviations]
        instances = map(flatten_response, self.fetch_instance(request.key))
        differences += self.compare_fields(request, *instances, rules)

        self.record_write(request, previous_instance)
        if deviations:
            self.reset_instance(request.key)
        return differences + history.request_log[-4:] if differences else []

    def replay_request_on_stock_server(self, request, dirty_timestamp):
        """Repeats a registration that the stock server ignored, with a timestamp that it accepts.

        Both servers then store the registered fields, so that all of them can be compared.
        """
        original_timestamp = str(request.write["instanceInfo"]["lastDirtyTimestamp"])
        body = request.body.replace(original_timestamp.encode(), dirty_timestamp.encode())
        send_request(self.stock_server, replace(request, body=body))

    def record_write(self, request, previous_instance):
        history, action = self.histories[request.key], request.write["action"]
        history.request_log.append(
            f"{request.method} {request.target} peer={request.is_replication} {request.write}"
        )
        if action == "Register":
            history.client_statuses.add(get_client_status(request))
        elif action == "Metadata" and previous_instance:
            history.metadata_edits |= request.query
        elif action == "Cancel":
            self.histories[request.key] = InstanceHistory(is_after_cancellation=True)

    def reset_instance(self, key):
        """Resets the instance `key` on both servers, after a write that may have diverged."""
        for server in self.servers:
            server.cancel_instance(*key)
            server.register_instance(*key, lastDirtyTimestamp=1)
        self.histories[key] = InstanceHistory(client_statuses={"UP"})


def test_responses_differ_from_stock_only_as_documented(start_registry, start_stock):
    # The response cache is disabled, because the stock server serves stale VIP lists from it.
    stock_server = start_stock(
        "--eureka.server.response-cache-auto-expiration-in-seconds=0",
        "--eureka.server.retention-time-in-m-s-in-delta-queue=3600000",
    )
    registry = start_registry(
        "--eureka.server.wait-time-in-ms-when-sync-empty=0",
        "--eureka.server.retention-time-in-m-s-in-delta-queue=3600000",
    )
    pair = ServerPair(registry, stock_server)
    for seed in SEEDS:
        generator = RequestGenerator(seed)
        for index in range(REQUESTS_PER_SEED):
            request = generator.generate_request()
            differences = pair.compare_request(request)
            assert not differences, "\n".join(
                [f"seed {seed}, request {index}: {request}", *differences]
            )

    print(pair.route_counts, pair.tolerated_counts)
    assert min(pair.route_counts.values()) >= 5
    documented_rows = re.findall(
        r"^\| `([a-z-]+)` \|", (REPOSITORY_ROOT / "docs/compatibility.md").read_text(), re.M
    )
    assert set(pair.tolerated_counts) <= set(documented_rows)
