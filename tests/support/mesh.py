"""Assertions that span several registries."""

import threading
from contextlib import contextmanager

import requests

from support.eureka import EurekaClient
from support.polling import wait_until


def wait_until_converged(registries):
    wait_until(lambda: len({registry.get_status()["digest"] for registry in registries}) == 1, 30)
    first_statuses, *other_statuses = [registry.get_statuses() for registry in registries]
    assert all(statuses == first_statuses for statuses in other_statuses)
    return first_statuses


@contextmanager
def assert_lists_complete(registries, keys):
    """Polls the lists of `registries`, and asserts that every 200 response contains all `keys`."""
    stop_event, complete_list_urls, partial_list_urls = threading.Event(), [], []

    def poll_list(server):
        for _ in range(100_000):
            try:
                missing_ids = {id for _, id in keys} - server.get_instances().keys()
                (partial_list_urls if missing_ids else complete_list_urls).append(server.url)
                poll_interval = 0.2
            except AssertionError, requests.RequestException:
                poll_interval = 0.002
            if stop_event.wait(poll_interval):
                return

    threads = [
        threading.Thread(target=poll_list, args=[EurekaClient(registry.root_url)])
        for registry in registries
    ]
    for thread in threads:
        thread.start()
    try:
        yield
        response_count = len(complete_list_urls)
        wait_until(lambda: len(set(complete_list_urls[response_count:])) == len(registries), 30)
    finally:
        stop_event.set()
        for thread in threads:
            thread.join()
    assert partial_list_urls == []
