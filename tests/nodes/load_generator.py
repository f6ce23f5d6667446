"""Simulates thousands of Eureka clients, and checks the responses against an oracle."""

import asyncio
import base64
import gzip
import json
import random
import re
import socket
import struct
import threading
import time
from collections import Counter
from contextlib import contextmanager

from nodes.oracle import FAULT_FREE_TIMEOUT, HEARTBEAT_INTERVAL, VISIBILITY_TIMEOUT, Oracle
from support.eureka import make_instance, make_lease

CONSUMER_COUNT = 5  # Consumers that fetch a delta by cursor every second.
MAX_ATTEMPTS = 3  # Netflix's client also makes 3 attempts per request.


def parse_statuses(document):
    """Returns the statuses in `document`, keyed by address. A deleted instance maps to None."""
    return {
        instance["ipAddr"]: None if instance["actionType"] == "DELETED" else instance["status"]
        for app in document["applications"]["application"]
        for instance in app["instance"]
    }


class Session:
    """An HTTP connection and its cookie. The Service selects a peer for each new connection."""

    def __init__(self, address):
        self.address, self.streams, self.cookie = address, None, ""

    async def open_connection(self):
        """Opens a connection that closes with a TCP reset.

        Otherwise the source address shared by all clients would exhaust its ephemeral ports.
        """
        connection = socket.socket()
        try:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.setblocking(False)
            await asyncio.get_running_loop().sock_connect(connection, (self.address, 8761))
        except BaseException:
            connection.close()
            raise
        return await asyncio.open_connection(sock=connection)

    async def send_request(self, request):
        self.streams = self.streams or await self.open_connection()
        reader, writer = self.streams
        writer.write(request)
        header_text = (await reader.readuntil(b"\r\n\r\n")).decode()
        headers = dict(re.findall(r"\n([\w-]+): ([^;\r]*)", header_text))
        self.cookie = headers.get("Set-Cookie", self.cookie)
        return int(header_text.split()[1]), await reader.readexactly(
            int(headers.get("Content-Length", 0))
        )

    def close(self):
        if self.streams:
            self.streams[1].close()
        self.streams = None


class LoadGenerator:
    def __init__(self, address, login, instance_count):
        self.address, self.instance_count = address, instance_count
        self.login = base64.b64encode(":".join(login).encode()).decode()
        self.oracle, self.counters, self.violations = Oracle(), Counter(), []
        self.app_by_address = {}  # App names, keyed by instance address.

    def pop_violations(self):
        violations, self.violations = self.violations, []
        return violations

    async def call_registry(self, method, path, document=None, persistent_session=None):
        """Sends a request, with at most MAX_ATTEMPTS attempts.

        Without `persistent_session`, each attempt opens a new connection.
        """
        body = json.dumps(document) if document else ""
        session = persistent_session or Session(self.address)
        request = (
            f"{method} /eureka/{path} HTTP/1.1\r\nAuthorization: Basic {self.login}\r\n"
            f"Accept: application/json\r\nAccept-Encoding: gzip\r\nCookie: {session.cookie}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        )
        self.counters["calls"] += 1
        is_fault_free = self.oracle.is_fault_free_for(3)
        for _ in range(MAX_ATTEMPTS):
            status = 0
            try:
                # Unlike `wait_for`, `timeout` never drops a cancellation.
                async with asyncio.timeout(3):
                    status, response_body = await session.send_request(request.encode())
            except OSError, EOFError:
                self.counters["attempts without response"] += 1
                continue
            finally:
                if not persistent_session or status != 200:
                    session.close()
            if status < 300 or status == 404:
                return status, response_body
            if status == 503 and method == "GET":
                self.counters["lists withheld"] += 1
            else:
                self.violations.append(f"{method} {path} returned status {status}")
        self.counters["calls failed"] += 1
        if is_fault_free:
            self.violations.append(f"{method} {path} failed while no fault was active")
        return 0, b""

    async def simulate_instance(self, app):
        """Simulates one replica of `app`, with a 1% chance of pod replacement per heartbeat."""
        await asyncio.sleep(random.uniform(0, HEARTBEAT_INTERVAL))
        while True:
            address = self.oracle.allocate_address()
            fields = make_instance(
                app,
                address,
                ipAddr=address,
                **make_lease(HEARTBEAT_INTERVAL, 3 * HEARTBEAT_INTERVAL),
            )
            while (await self.call_registry("POST", f"apps/{app}", {"instance": fields}))[0] != 204:
                await asyncio.sleep(1)
            self.app_by_address[address] = app
            self.oracle.record_start(address)
            while True:
                await asyncio.sleep(HEARTBEAT_INTERVAL)
                if random.random() < 0.01:
                    break
                if (await self.call_registry("PUT", f"apps/{app}/{address}"))[0] == 404:
                    self.counters["heartbeats with status 404"] += 1
                    await self.call_registry("POST", f"apps/{app}", {"instance": fields})
            self.oracle.record_end(address)
            del self.app_by_address[address]
            await self.call_registry("DELETE", f"apps/{app}/{address}")

    async def simulate_admin(self):
        """Sets and removes overrides, only if no fault can start within FAULT_FREE_TIMEOUT."""
        while True:
            await asyncio.sleep(0.5)
            if not self.oracle.is_fault_free_for(FAULT_FREE_TIMEOUT):
                continue
            drained_addresses = [
                candidate
                for candidate, (status, _) in self.oracle.overrides.items()
                if status != "UP" and candidate in self.app_by_address
            ]
            should_undrain = drained_addresses and random.random() < 0.4
            address = random.choice(
                drained_addresses if should_undrain else list(self.app_by_address)
            )
            if self.oracle.start_times[address] > time.monotonic() - VISIBILITY_TIMEOUT:
                continue
            self.oracle.record_override(address, "UP" if should_undrain else "OUT_OF_SERVICE")
            path = f"apps/{self.app_by_address[address]}/{address}/status"
            status, _ = await self.call_registry(
                *(("DELETE", path) if should_undrain else ("PUT", f"{path}?value=OUT_OF_SERVICE"))
            )
            self.counters["overrides set or removed"] += status == 200

    async def fetch_document(self, path, session):
        status, response_body = await self.call_registry("GET", path, persistent_session=session)
        return json.loads(gzip.decompress(response_body)) if status == 200 else None

    def check_statuses(self, source, listed_statuses, request_time):
        self.counters[f"{source} checked"] += 1
        violations = self.oracle.find_violations(listed_statuses, request_time)
        self.violations += [
            f"{time.strftime('%X')}: {source}: {violation}" for violation in violations
        ]

    async def fetch_full_list(self, session=None):
        request_time = time.monotonic()
        if not (document := await self.fetch_document("apps", session)):
            return None
        self.check_statuses("full lists", listed_statuses := parse_statuses(document), request_time)
        return listed_statuses

    async def poll_full_list(self):
        while True:
            await self.fetch_full_list()
            await asyncio.sleep(3)

    async def simulate_consumer(self):
        """Maintains a cache from deltas, and fetches the full list only if the hash differs."""
        session = Session(self.address)
        cache = await self.fetch_full_list(session) or {}
        while True:
            await asyncio.sleep(1)
            request_time = time.monotonic()
            if not (delta := await self.fetch_document("apps/delta", session)):
                continue
            cache = {
                address: status
                for address, status in (cache | parse_statuses(delta)).items()
                if status
            }
            cache_hash = "".join(
                f"{status}_{count}_" for status, count in sorted(Counter(cache.values()).items())
            )
            if cache_hash == delta["applications"]["apps__hashcode"]:
                self.check_statuses("delta caches", cache, request_time)
            else:
                self.counters["hash mismatches"] += 1
                cache = await self.fetch_full_list(session) or cache

    async def run_clients(self, stop_event):
        instance_tasks = [
            self.simulate_instance(f"APP-{index // 20}") for index in range(self.instance_count)
        ]
        consumer_tasks = [self.simulate_consumer() for _ in range(CONSUMER_COUNT)]
        all_tasks = asyncio.gather(
            self.poll_full_list(), self.simulate_admin(), *consumer_tasks, *instance_tasks
        )
        while not stop_event.is_set() and not all_tasks.done():
            await asyncio.sleep(0.5)
        if all_tasks.done():
            self.violations.append(f"a simulated client raised: {all_tasks.exception()!r}")
        all_tasks.cancel()
        await asyncio.gather(all_tasks, return_exceptions=True)

    @contextmanager
    def run_in_background(self):
        stop_event = threading.Event()
        thread = threading.Thread(target=lambda: asyncio.run(self.run_clients(stop_event)))
        thread.start()
        try:
            yield self
        finally:
            stop_event.set()
            thread.join()
