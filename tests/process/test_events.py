import base64
import hmac
import http.server
import json
import socket
import threading
from urllib.parse import parse_qs, urlsplit

import pytest

from support.eureka import make_lease
from support.polling import wait_until
from support.processes import (
    NO_PEER_WAIT,
    REPOSITORY_ROOT,
    find_free_port,
    make_peers_setting,
    run_registry,
)


class EventStreamClient:
    def __init__(self, registry, query="", last_id=""):
        self.connection = socket.create_connection(("127.0.0.1", registry.port), timeout=20)
        request_headers = (
            f"GET /eurekapeer/v1/events{query} HTTP/1.1\r\nLast-Event-ID: {last_id}\r\n\r\n"
        )
        self.connection.sendall(request_headers.encode())
        self.lines = self.connection.makefile()
        assert "200" in self.lines.readline()

    def read_events(self, event_count):
        events = []
        while len(events) < event_count:
            name, _, value = next(self.lines).rstrip().partition(": ")
            if name == "id":
                self.last_id = value
            if name == "data":
                events.append(json.loads(value))
        return events

    def read_event_types(self, event_count):
        return [event["type"] for event in self.read_events(event_count)]


@pytest.fixture
def webhook_receiver(request):
    """Records each POST in `posts`. Responds with the `status_codes` in order, then with 200."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.posts.append((self.path, body))
            self.send_response(server.status_codes.pop(0) if server.status_codes else 200)
            self.send_header("Content-Length", "0")
            self.end_headers()

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.posts, server.status_codes = [], []
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever).start()
    request.addfinalizer(server.shutdown)
    return server


def make_webhook_settings(url, **settings):
    return [
        f"--eurekapeer.webhooks.h.{key}={value}"
        for key, value in {"url": url, "batch-wait": "100ms", **settings}.items()
    ]


def get_event_texts(webhook_receiver):
    return [event["text"] for _, body in webhook_receiver.posts for event in body["events"]]


def test_event_stream_reports_changes_and_resumes_from_last_id(registry):
    listener, filtered_listener = (
        EventStreamClient(registry),
        EventStreamClient(registry, "?types=evicted&apps=b*"),
    )
    registry.register_instance(lastDirtyTimestamp=1)
    registry.register_instance(lastDirtyTimestamp=1)
    registry.set_override("DOWN")
    assert listener.read_event_types(2) == ["registered", "changed"]
    listener.connection.close()

    registry.cancel_instance()
    registry.register_instance("BRIEF", "brief-1", **make_lease(1, 1))
    resumed_listener = EventStreamClient(registry, last_id=listener.last_id)
    assert resumed_listener.read_event_types(3) == ["cancelled", "registered", "evicted"]
    assert filtered_listener.read_events(1)[0]["text"] == "BRIEF brief-1 evicted"
    assert EventStreamClient(registry, last_id="elsewhere-1").read_event_types(1) == ["gap"]
    assert 'not "died"' in registry.send_request("GET", "/eurekapeer/v1/events?types=died").text


def test_stalled_listener_does_not_block_writes_and_receives_gap_event(start_registry):
    registry = start_registry("--eurekapeer.limits.events=100")
    stalled_listener = EventStreamClient(registry)
    registry.register_instances(5000)
    assert len(registry.get_instances()) == 5000
    # The number of events in the socket buffers before the gap depends on the write rate.
    assert any(stalled_listener.read_event_types(1) == ["gap"] for _ in range(5000))


def test_dingtalk_posts_are_limited_to_twenty_per_minute(start_registry, webhook_receiver):
    settings = {"dingtalk-secret": "hush", "batch-size": 1}
    start_registry(*make_webhook_settings(webhook_receiver.url, **settings)).register_instances(2)
    wait_until(lambda: len(webhook_receiver.posts) == 2, timeout=20)
    first_timestamp, second_timestamp = (
        int(parse_qs(urlsplit(path).query)["timestamp"][0]) for path, _ in webhook_receiver.posts
    )
    assert second_timestamp - first_timestamp > 60_000 / 20


def test_slack_and_dingtalk_examples_post_expected_payloads(start_registry, webhook_receiver):
    env = {
        "SLACK_WEBHOOK_URL": f"{webhook_receiver.url}/services/T0/B0/hush",
        "DINGTALK_WEBHOOK_URL": f"{webhook_receiver.url}/robot/send?access_token=hush",
        "DINGTALK_SECRET": "SEChush",
    }
    example_arguments = "--config", REPOSITORY_ROOT / "docs/examples/webhooks.yml"
    registry = start_registry(*example_arguments, env=env)
    registry.register_instance(id='<!channel> "1"', **make_lease(1, 1))
    wait_until(lambda: len(webhook_receiver.posts) == 2, timeout=20)

    (signed_path, dingtalk_body), slack_post = sorted(
        webhook_receiver.posts, key=lambda post: post[0]
    )
    assert slack_post == ("/services/T0/B0/hush", {"text": 'ORDERS &lt;!channel&gt; "1" evicted'})
    assert dingtalk_body["text"]["content"] == 'Eureka: ORDERS <!channel> "1" evicted'
    query = {name: value for name, (value,) in parse_qs(urlsplit(signed_path).query).items()}
    digest = hmac.digest(b"SEChush", f"{query['timestamp']}\nSEChush".encode(), "sha256")
    assert (query["access_token"], query["sign"]) == ("hush", base64.b64encode(digest).decode())
    assert (
        "hush"
        not in registry.read_log() + run_registry(*example_arguments, "--check", env=env).stdout
    )


def test_webhook_batch_is_dropped_after_max_retries(start_registry, webhook_receiver):
    webhook_receiver.status_codes = [500, 500, 500, 503]
    registry = start_registry(*make_webhook_settings(f"{webhook_receiver.url}/hush", retries=2))
    registry.register_instance(id="lost")
    wait_until(lambda: "webhook h dropped 1 events: HTTP 500" in registry.read_log())
    registry.register_instance(id="kept")
    wait_until(lambda: len(webhook_receiver.posts) == 5)
    assert [text.split()[1] for text in get_event_texts(webhook_receiver)] == ["lost"] * 3 + [
        "kept"
    ] * 2
    assert "eureka_webhook_events_dropped_total 1" in registry.send_request("GET", "/metrics").text


def test_mesh_sends_each_webhook_event_once_across_sender_failure(start_registry, webhook_receiver):
    ports = [find_free_port() for _ in range(3)]
    settings = make_peers_setting(*ports), NO_PEER_WAIT, "--eurekapeer.peers.lost-after=300ms"
    settings += (
        *make_webhook_settings(webhook_receiver.url, events="registered,peer-lost,peer-back"),
    )
    oldest_peer, *other_peers = (start_registry(*settings, port=port) for port in ports)
    wait_until(
        lambda: all(peer.get_peer(port)["reachable"] for peer in other_peers for port in ports)
    )
    other_peers[1].register_instances(150)
    wait_until(lambda: len(get_event_texts(webhook_receiver)) >= 150)
    assert len(get_event_texts(webhook_receiver)) == 150
    oldest_peer.kill()
    wait_until(lambda: any("is unreachable" in text for text in get_event_texts(webhook_receiver)))
    oldest_peer.start()
    wait_until(
        lambda: any("is reachable again" in text for text in get_event_texts(webhook_receiver))
    )
    assert len(set(get_event_texts(webhook_receiver))) == 152
    assert [
        text.split()[3] for text in get_event_texts(webhook_receiver) if text.startswith("peer")
    ] == [
        "unreachable:",
        "reachable",
    ]


@pytest.mark.parametrize(
    ("settings", "expected_error"),
    [
        ({"events": "died"}, "expected one of registered"),
        ({"template": "{{text}}"}, "must be valid JSON"),
    ],
)
def test_invalid_webhook_setting_is_reported(settings, expected_error):
    assert (
        expected_error
        in run_registry("--check", *make_webhook_settings("http://127.0.0.1:1/", **settings)).stderr
    )
