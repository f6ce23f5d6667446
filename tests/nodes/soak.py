"""Soak test of three peers and the bridge under load and sequential faults, run by hack/soak."""

import os
import random
import re
import time
from collections import Counter

import pytest

from cluster.fixtures import run_cluster
from cluster.kubernetes import NODE_IP
from cluster.objects import build_opted_in_secret, export_addresses, wait_for_reason
from cluster.release import send_request
from nodes.faults import LONG_LIVED_PEER, FaultInjector
from nodes.load_generator import CONSUMER_COUNT, LoadGenerator
from nodes.oracle import VISIBILITY_TIMEOUT
from support.eureka import make_lease
from support.polling import wait_until
from support.processes import BUILD_DIRECTORY

DURATION_MINUTES = float(os.environ.get("MINUTES", "30"))
SEED = int(os.environ.get("SEED", time.time()))
FAULT_FREE_DURATION = 10  # Fault-free seconds before each fault.


@pytest.fixture(scope="module")
def cluster():
    with run_cluster([str(BUILD_DIRECTORY / "soak-image.tar")], worker_count=2):
        yield


class InstanceGroup:
    """Ten apps of twenty instances with no Eureka client, registered by `publish_addresses`."""

    def __init__(self, prefix, oracle, publish_addresses):
        self.oracle, self.publish_addresses = oracle, publish_addresses
        self.apps = {f"{prefix}-{index}": [] for index in range(10)}
        for name in self.apps:
            self.replace_instances(name, 20)

    def replace_instances(self, name, count):
        removed_addresses, added_addresses = (
            self.apps[name][:count],
            [self.oracle.allocate_address() for _ in range(count)],
        )
        self.apps[name] = self.apps[name][count:] + added_addresses
        for address in removed_addresses:
            self.oracle.record_end(address)
        self.publish_addresses(name, self.apps[name], removed_addresses)
        for address in added_addresses:
            self.oracle.record_start(address)


def make_bridged_group(namespace, oracle):
    return InstanceGroup(
        "bridged",
        oracle,
        lambda name, current_addresses, _: export_addresses(namespace, name, *current_addresses),
    )


def make_linked_group(namespace, release, oracle, start_registry):
    settings = "--spring.security.user.password=far", f"--server.address={NODE_IP}"
    remote_registry = start_registry(
        *settings, port=8700, root_url=f"http://{NODE_IP}:8700", auth=("user", "far")
    )
    namespace.apply_manifests(
        build_opted_in_secret("far", uri=remote_registry.url.replace("//", "//user:far@"))
    )
    namespace.patch_object(
        release.resource, {"spec": {"links": [{"name": "far", "secretName": "far"}]}}
    )
    wait_for_reason(namespace, release.resource, "Linked", "LinksAnswer")

    def publish_addresses(name, current_addresses, removed_addresses):
        for address in current_addresses:
            remote_registry.register_instance(
                name, address, ipAddr=address, **make_lease(10_000, 86_400)
            )
        for address in removed_addresses:
            remote_registry.cancel_instance(name, address)

    return InstanceGroup("linked", oracle, publish_addresses)


def get_resident_megabytes(namespace, release):
    address = namespace.get_object(f"pod/{LONG_LIVED_PEER}")["status"]["podIP"]
    metrics = send_request("GET", f"http://{address}:8761/metrics", auth=release.login).text
    return float(re.search(r"\nprocess_resident_memory_bytes (\S+)", metrics)[1]) / 1e6


def test_invariants_hold_under_load_and_faults(namespace, release, start_registry):
    release.wait_until_converged()
    load_generator = LoadGenerator(
        namespace.get_service_ip("eureka"), release.login, instance_count=10_000
    )
    fault_injector = FaultInjector(namespace, release, rng := random.Random(SEED))
    groups = (
        make_bridged_group(namespace, load_generator.oracle),
        make_linked_group(namespace, release, load_generator.oracle, start_registry),
    )

    def replace_random_instances():
        for group in groups:
            group.replace_instances(rng.choice(list(group.apps)), 3)

    fault_counts, memory_samples, violations = Counter(), [], []
    print(f"\nSEED={SEED}")
    end_time = time.monotonic() + 60 * DURATION_MINUTES
    with load_generator.run_in_background():
        time.sleep(VISIBILITY_TIMEOUT)
        for inject_fault in fault_injector.generate_faults():
            print(time.strftime("%X"), inject_fault.__name__, end=": ", flush=True)
            load_generator.oracle.fault_free_deadline = time.monotonic() + FAULT_FREE_DURATION
            replace_random_instances()
            time.sleep(FAULT_FREE_DURATION)
            replace_random_instances()
            initial_counters = load_generator.counters.copy()
            inject_fault()
            time.sleep(10)
            release.wait_until_converged()
            fault_counts[inject_fault.__name__] += 1
            memory_samples.append(wait_until(lambda: get_resident_megabytes(namespace, release)))
            violations += (
                new_violations := [
                    *load_generator.pop_violations(),
                    *fault_injector.find_crashed_pods(),
                ]
            )
            counter_deltas = load_generator.counters - initial_counters
            print(
                *new_violations[:5] or ["0 invariant violations"],
                f"{counter_deltas['calls failed']} calls failed",
                f"{counter_deltas['attempts without response']} attempts without response",
                f"{LONG_LIVED_PEER} has {memory_samples[-1]:.1f} MB",
                sep="; ",
                flush=True,
            )
            if time.monotonic() > end_time:
                break

    print(
        *(
            f"{count:>9,} {counter_name}"
            for counter_name, count in (fault_counts + load_generator.counters).items()
        ),
        sep="\n",
    )
    print(
        f"{load_generator.oracle.max_stale_duration:>9.0f} s maximum removal delay of an instance"
    )
    assert violations[:10] == []
    assert load_generator.counters["full lists checked"] > 5 * DURATION_MINUTES
    assert load_generator.counters["delta caches checked"] > 20 * CONSUMER_COUNT * DURATION_MINUTES
    assert load_generator.counters["overrides set or removed"] > 2 * DURATION_MINUTES
    assert load_generator.oracle.fault_free_removals
    assert load_generator.counters["calls failed"] < 0.005 * load_generator.counters["calls"]
    assert max(memory_samples) < 1.1 * max(memory_samples[: len(memory_samples) // 2 + 1])
