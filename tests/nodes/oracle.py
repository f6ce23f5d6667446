"""Tracks the expected state of the soak test's instances, and validates lists against it."""

import ipaddress
import itertools
import time

HEARTBEAT_INTERVAL = 30  # All durations in this module are in seconds.

# MAX_FAULT_DURATION bounds how long a write stays unreplicated: the duration of a partition plus
# the delay until the next repair.
MAX_FAULT_DURATION = 40
VISIBILITY_TIMEOUT = MAX_FAULT_DURATION + 20
# A cancel can be lost with the peer that received it, and then the lease must expire. That can span
# two more faults, because a pause delays eviction, as does self-preservation with its grace period.
REMOVAL_TIMEOUT = 3 * HEARTBEAT_INTERVAL + 2 * (MAX_FAULT_DURATION + 2 * HEARTBEAT_INTERVAL)
# While no fault is active, a removal or an override must reach every list within
# FAULT_FREE_TIMEOUT and then persist.
FAULT_FREE_TIMEOUT = 5


class Oracle:
    """Records the start and end time of the instance at each address."""

    def __init__(self):
        self.start_times, self.end_times = {}, {}
        self.overrides = {}  # The last status set by an admin and its time, keyed by address.
        self.fault_free_deadline = 0  # No fault is active or starts before this time.
        self.fault_free_removals = set()
        self.max_stale_duration = 0  # Longest time that an instance stayed listed after it ended.
        self.address_counter = itertools.count(int(ipaddress.ip_address("198.18.0.1")))

    def allocate_address(self):
        return str(ipaddress.ip_address(next(self.address_counter)))

    def record_start(self, address):
        self.start_times[address] = time.monotonic()

    def record_end(self, address):
        del self.start_times[address]
        self.end_times[address] = time.monotonic()
        if self.is_fault_free_for(FAULT_FREE_TIMEOUT):
            self.fault_free_removals.add(address)

    def record_override(self, address, status):
        self.overrides[address] = status, time.monotonic()

    def has_wrong_status(self, address, status, request_time):
        expected_status, override_time = self.overrides.get(address, ("UP", 0))
        return status is None or (
            status != expected_status and request_time - override_time > FAULT_FREE_TIMEOUT
        )

    def is_fault_free_for(self, seconds):
        return time.monotonic() + seconds < self.fault_free_deadline

    def get_removal_timeout(self, address):
        return FAULT_FREE_TIMEOUT if address in self.fault_free_removals else REMOVAL_TIMEOUT

    def find_violations(self, listed_statuses, request_time):
        required_addresses = (
            address
            for address, start_time in self.start_times.copy().items()
            if start_time < request_time - VISIBILITY_TIMEOUT
        )
        mismatches = [
            f"{address}: {listed_statuses.get(address)}"
            for address in required_addresses
            if self.has_wrong_status(address, listed_statuses.get(address), request_time)
        ]
        stale_durations = {
            address: request_time - self.end_times[address]
            for address in listed_statuses
            if address in self.end_times
        }
        self.max_stale_duration = max([self.max_stale_duration, *stale_durations.values()])
        stale_addresses = [
            address
            for address, duration in stale_durations.items()
            if duration > self.get_removal_timeout(address)
        ]
        categories = (
            ("registered instances missing or with an unexpected status", mismatches),
            ("removed instances still listed", stale_addresses),
        )
        return [
            f"{len(examples)} {description}, such as {examples[0]}"
            for description, examples in categories
            if examples
        ]
