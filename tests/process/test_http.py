import json
import socket
import time

from support.eureka import make_instance
from support.sockets import POST_HEADERS, open_connection, parse_status_codes, read_until_eof

BODY = json.dumps({"instance": make_instance()}).encode()
CLOSING_REQUEST = b"GET /eureka/apps/ORDERS HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n"


def test_pipelined_and_chunked_requests_get_responses_in_order(registry):
    chunked_body = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(BODY), BODY)
    put_request = b"PUT /eureka/apps/ORDERS/orders-1 HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}"
    head_request = b"HEAD /eureka/apps HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"
    with open_connection(registry) as connection:
        connection.sendall(
            POST_HEADERS + chunked_body + put_request + head_request + CLOSING_REQUEST
        )
        responses = read_until_eof(connection)
    assert parse_status_codes(responses) == [204, 200, 200, 200]
    assert b"<applications>" not in responses and b"<application>" in responses


def test_request_sent_byte_by_byte_is_parsed(registry):
    with open_connection(registry) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in (
            POST_HEADERS + b"Content-Length: %d\r\n\r\n%s" % (len(BODY), BODY) + CLOSING_REQUEST
        ):
            connection.sendall(bytes([byte]))
        assert parse_status_codes(read_until_eof(connection)) == [204, 200]


def test_expect_header_gets_100_continue(registry):
    with open_connection(registry) as connection:
        connection.sendall(
            POST_HEADERS + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(BODY)
        )
        assert parse_status_codes(connection.recv(100)) == [100]
        connection.sendall(BODY + CLOSING_REQUEST)
        assert parse_status_codes(read_until_eof(connection)) == [204, 200]


def test_absolute_form_request_target_is_accepted(registry):
    registry.register_instance()
    with open_connection(registry) as connection:
        connection.sendall(CLOSING_REQUEST.replace(b"GET /", b"GET http://x:1/"))
        assert parse_status_codes(read_until_eof(connection)) == [200]


def test_sigterm_fails_readiness_but_serves_during_shutdown_delay(start_registry):
    registry = start_registry("--eurekapeer.shutdown.delay=3s")
    registry.popen.terminate()
    registry.wait_until(lambda: not registry.is_probe_passing("readiness"), 10)
    response = registry.send_request("GET", "apps")
    assert (response.status_code, response.headers["Connection"]) == (200, "close")
    assert registry.popen.wait(timeout=20) == 0


def test_connection_closes_with_first_response_after_its_lifetime(start_registry):
    registry = start_registry("--eurekapeer.limits.connection-lifetime=3s")
    head_request = b"HEAD /eureka/apps HTTP/1.1\r\n\r\n"
    with open_connection(registry) as connection, open_connection(registry) as slow_connection:
        slow_connection.sendall(POST_HEADERS + b"Content-Length: %d\r\n\r\n" % len(BODY))

        def is_response_closing():
            connection.sendall(head_request)
            response = connection.recv(4096)
            assert parse_status_codes(response) == [200]
            return b"Connection: close" in response

        assert not is_response_closing()
        registry.wait_until(is_response_closing, 10)
        assert read_until_eof(connection) == b""
        time.sleep(1)  # `slow_connection` may expire one timeout check (1 s) after `connection`.
        slow_connection.sendall(BODY)
        assert parse_status_codes(read_until_eof(slow_connection)) == [204]
